import type { Condition, Pod } from "../../../kube/index.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { DEMAND_LABEL, INSTALLATION_LABEL } from "../marks.ts";
import { type Declaration, declarationOf } from "../observed/workload.ts";
import type { Session } from "../session.ts";
import type { Assessment, Assessor } from "./assessor.ts";
import { type Progress, progressOf } from "./progress.ts";

/** Whose a pod is, which decides what Muster may do with it. */
export type Origin =
  | { readonly type: "task"; readonly taskId: string; readonly jobId: string }
  | { readonly type: "demand"; readonly jobId: string }
  | { readonly type: "observed"; readonly declaration: Declaration }
  | { readonly type: "other" };

/** What is kept of a pod. */
export interface PodView {
  readonly uid: string;
  readonly name: string;
  readonly namespace: string;
  readonly version: string;
  readonly origin: Origin;
  readonly node: string | undefined;
  /** Their names, the main one first. Only of pods whose logs Muster shows. */
  readonly containers: readonly string[];
  readonly isTerminating: boolean;
  readonly progress: Progress;
  /** Its PodScheduled condition, while it has no node. */
  readonly scheduled: Condition | undefined;
  /** It is made again when a claim or the like changes, which leaves the pod itself as it was. */
  assessment: Assessment;
}

const OTHER: Origin = { type: "other" };

export function viewOf(pod: Pod, session: Session, assessor: Assessor, before?: PodView): PodView {
  const { metadata, spec, status } = pod;
  // Labels can be edited, but a pod stays the sort of thing that it was first reported as.
  const claimed = originOf(pod, session);
  const origin =
    before && !(before.origin.type === "observed" && claimed.type === "observed") ? before.origin : claimed;
  const node = spec.nodeName || undefined;
  return {
    uid: metadata.uid,
    name: metadata.name,
    namespace: metadata.namespace ?? "",
    version: metadata.resourceVersion,
    origin,
    node,
    containers: origin === OTHER ? [] : containersOf(pod, origin),
    isTerminating: metadata.deletionTimestamp !== undefined,
    progress: progressOf(pod, origin.type === "task" ? MAIN_CONTAINER : undefined, before?.progress),
    scheduled: node ? undefined : status?.conditions?.find(({ type }) => type === "PodScheduled"),
    assessment: assessor.assess(pod, before?.assessment),
  };
}

function originOf(pod: Pod, { marks, options }: Session): Origin {
  const { metadata, spec } = pod;
  if (metadata.labels?.[INSTALLATION_LABEL] === undefined) {
    const namesMuster = options.schedulerNames.includes(spec.schedulerName ?? "");
    return namesMuster ? { type: "observed", declaration: declarationOf(pod) } : OTHER;
  }
  const jobId = marks.jobOf(metadata);
  if (jobId === undefined) return OTHER;
  if (DEMAND_LABEL in metadata.labels) return { type: "demand", jobId };
  const taskId = marks.taskOf(metadata);
  return taskId === undefined ? OTHER : { type: "task", taskId, jobId };
}

function containersOf({ metadata, spec }: Pod, { type }: Origin): string[] {
  const main = type === "task" ? MAIN_CONTAINER : metadata.annotations?.["kubectl.kubernetes.io/default-container"];
  const names = [...spec.containers, ...(spec.initContainers ?? [])].map(({ name }) => name);
  return names.sort((a, b) => Number(b === main) - Number(a === main));
}
