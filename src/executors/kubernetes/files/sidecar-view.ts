import type { ContainerStatus, Pod } from "../../../kube/index.ts";
import { OUTPUTS_ANNOTATION, SPARE_IMAGE_ANNOTATION } from "../marks.ts";
import { SIDECAR } from "./sidecar.ts";

/** What is kept of the sidecar of a pod that has files or outputs. */
export interface SidecarView {
  /** "lacksTools" means that it could not run in the task's own image. */
  readonly state: "absent" | "lacksTools" | "awaitsFiles" | "running";
  readonly holdsOutputs: boolean;
  /** True if it has the cluster's `sidecarImage` in place of the task's. */
  readonly hasSpareImage: boolean;
}

const FAILED_STARTS = ["RunContainerError", "CrashLoopBackOff"];
/** By this restart the sidecar has failed in the spare image too. */
const RESTARTS_FOR_A_CHANGE = 3;

export function sidecarOf({ metadata: { annotations = {} }, spec, status }: Pod): SidecarView | undefined {
  if (!spec.initContainers?.some(({ name }) => name === SIDECAR)) return undefined;
  const own = status?.initContainerStatuses?.find(({ name }) => name === SIDECAR);
  const hasSpareImage = SPARE_IMAGE_ANNOTATION in annotations;
  const facts = { holdsOutputs: OUTPUTS_ANNOTATION in annotations, hasSpareImage };
  if (own?.state?.running) return { ...facts, state: own.started ? "running" : "awaitsFiles" };
  const exitCode = (own?.state?.terminated ?? own?.lastState?.terminated)?.exitCode ?? 0;
  // A shell gives 126 or 127 for a program that it cannot run, and a runtime 128.
  const hasFailed = (exitCode >= 126 && exitCode <= 128) || own?.state?.waiting?.reason === "CreateContainerError";
  return { ...facts, state: hasFailed && !hasSpareImage ? "lacksTools" : "absent" };
}

/** Whether the container is a sidecar that could not start, which is no fault while another image may yet mend it. */
export function isChangingImage({ name, state, restartCount }: ContainerStatus): boolean {
  return (
    name === SIDECAR && FAILED_STARTS.includes(state?.waiting?.reason ?? "") && restartCount < RESTARTS_FOR_A_CHANGE
  );
}
