import { EACH } from "../../tree.ts";
import type { JobKind } from "../job-kind.ts";
import { COMMON, cronOf } from "./common.ts";

export const WORKFLOW: JobKind = {
  group: "argoproj.io",
  versions: ["v1alpha1"],
  kind: "Workflow",
  plural: "workflows",
  status: {
    phase: ["status", "phase"],
    states: { Pending: "pending", Running: "running", Succeeded: "succeeded", Failed: "failed", Error: "failed" },
    message: ["status", "message"],
  },
  // Which steps run, and how often, is known only as the Workflow runs.
  roles: [],
  roleLabels: [],
  pods: [{ at: ["spec"], metadata: ["podMetadata"], schedulerName: ["schedulerName"] }],
  podMetadata: [["spec", "templates", EACH, "metadata"]],
  overrides: [
    ["spec", "templates", EACH, "schedulerName"],
    ["spec", "templateDefaults", "schedulerName"],
  ],
  ownPodSpecs: true,
  hasChildren: true,
  suspend: COMMON.suspend,
  stop: { field: ["spec", "shutdown"], value: "Terminate" },
  priorityClass: ["spec", "podPriorityClassName"],
  ttlSeconds: ["spec", "ttlStrategy", "secondsAfterCompletion"],
};

export const CRON_WORKFLOW = cronOf(
  "CronWorkflow",
  { kind: WORKFLOW, metadata: ["spec", "workflowMetadata"], spec: ["spec", "workflowSpec"] },
  { phase: ["status", "phase"], states: { Active: "running", Stopped: "succeeded" }, started: ["metadata", "uid"] },
);
