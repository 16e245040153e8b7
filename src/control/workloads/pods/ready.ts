import { quote } from "../../../model/wording.ts";
import type { LiveTask } from "../../jobs/index.ts";
import { isReady, type ShortGang, shortGangs } from "./gangs.ts";
import type { ObservedJob } from "./observed-job.ts";
import { followTopology } from "./topology.ts";

/** The pods that could be placed now. */
export interface Ready {
  readonly gangs: readonly { readonly tasks: readonly LiveTask[]; readonly isRepair: boolean }[];
  readonly singles: readonly LiveTask[];
  /** The gangs of which too few pods exist. Those can be placed only along with a placeholder for the rest. */
  readonly incomplete: readonly Pick<ShortGang, "ready" | "lacks">[];
}

export const NO_PODS: Ready = { gangs: [], singles: [], incomplete: [] };

export function readyPods(job: ObservedJob): Ready {
  if (job.record.notBeforeMs !== undefined) {
    job.obstacle = { reason: "ClusterRefused", message: job.record.message ?? "", lacksNodes: false };
    return NO_PODS;
  }
  job.obstacle = followTopology(job);
  if (job.obstacle) return NO_PODS;
  const short = shortGangs(job);
  const gangs = short.flatMap(({ step, hasBegun: isRepair }) => {
    if (typeof step !== "string") return [{ tasks: step, isRepair }];
    job.obstacle = { reason: "GangIncomplete", message: step, lacksNodes: false };
    return [];
  });
  const blocked = new Set(short.flatMap(({ ready }) => ready));
  for (const [task, { member, isInTaskGroup }] of job.declaredPlaceholder || job.record.placeholder ? [] : job.pods) {
    if (!isInTaskGroup) continue;
    const message = `no pod of its application declares its task group, ${quote(member ?? "")}`;
    job.obstacle = { reason: "GangIncomplete", message, lacksNodes: false };
    blocked.add(task);
  }
  // Only a leader itself says where it and its followers may go, so a placeholder cannot stand in for one.
  const incomplete = short.filter(
    ({ step, ready }) => typeof step === "string" && !ready.some((task) => job.pods.get(task)?.domain),
  );
  return { gangs, incomplete, singles: [...job.tasks].filter((task) => isReady(job, task) && !blocked.has(task)) };
}
