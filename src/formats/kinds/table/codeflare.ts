import type { JobKind } from "../job-kind.ts";
import { COMMON } from "./common.ts";

export const APP_WRAPPER: JobKind = {
  group: "workload.codeflare.dev",
  versions: ["v1beta2"],
  kind: "AppWrapper",
  plural: "appwrappers",
  status: {
    phase: ["status", "phase"],
    states: {
      Resuming: "pending",
      Running: "running",
      Resetting: "running",
      Suspending: "running",
      Terminating: "running",
      Suspended: "suspended",
      Succeeded: "succeeded",
      Failed: "failed",
    },
  },
  roles: [],
  roleLabels: [],
  ownerLabel: "workload.codeflare.dev/appwrapper",
  // Its controller makes whatever it wraps, with the rights of whoever made it, and for a submission that is Muster.
  ownPodSpecs: true,
  components: ["spec", "components"],
  suspend: COMMON.suspend,
  managedBy: COMMON.managedBy,
};
