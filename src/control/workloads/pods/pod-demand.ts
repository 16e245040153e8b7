// Turns waiting pods into a demand, and the allocations for it back into pods.

import type { Needs } from "../../../model/needs.ts";
import { amountsKey } from "../../../model/resources.ts";
import type { Portion } from "../../../scheduler/slices.ts";
import type { Allocation, Demand } from "../../../scheduler/types.ts";
import { keptNear, type LiveTask } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Binder } from "./binder.ts";
import type { ObservedJob } from "./observed-job.ts";
import { keepUnclaimed } from "./placeholder/keeping.ts";
import { podSetsOf } from "./placeholder/owners.ts";
import { confinementOf, inRankOrder, nearSet, podOfHeldUnit, type SetTerms, termsOfSets } from "./topology.ts";

interface PodClass {
  readonly shape: Needs;
  readonly tasks: LiveTask[];
  readonly set?: SetTerms;
}

export type PodDemandDeps = Pick<Kernel, "scheduler"> & { readonly binder: Binder };

/** Makes a demand, and notes which tasks it is for. With `step`, all of it is placed at once. */
export function demandFor(
  job: ObservedJob,
  key: string,
  classes: readonly PodClass[],
  step?: { readonly isRepair: boolean; readonly unclaimed?: readonly Portion[] },
): Demand {
  // A step with a placeholder replaces the one that the job holds, and may move it to another domain.
  const confined = classes.map(({ tasks: [task] }) => confinementOf(job, task && job.pods.get(task), !step?.unclaimed));
  const rest = step?.unclaimed ? confinementOf(job, podOfHeldUnit(job), false) : undefined;
  const parts = [
    ...classes.map(({ shape, tasks, set }, at) => ({
      shape: keptNear(shape, [...(confined[at]?.near ?? []), ...(set?.near ?? [])]),
      count: tasks.length,
      topology: set?.topology,
    })),
    ...(step?.unclaimed ?? []).map((part) => ({
      ...part,
      shape: keptNear(part.shape, [...(rest?.near ?? []), ...nearSet(job, part.topology)]),
    })),
  ];
  const byGroup = classes.map(({ tasks }) => tasks);
  job.demands.set(key, byGroup);
  const { terms } = job;
  const topology = confined.find((each) => each.topology)?.topology ?? rest?.topology;
  return Object.assign(terms, {
    // The first pod chooses the domain, and the owner may not have made the others yet.
    topology: topology && { ...topology, tasks: podSetsOf(job).reduce((sum, { replicas }) => sum + replicas, 0) },
    job: key,
    partOf: job.id,
    clusters: [job.source.cluster],
    groups: parts.map(({ shape, count, topology }) => ({
      shape,
      topology,
      waiting: count,
      together: step ? count : 0,
    })),
    isRepair: step?.isRepair,
    neverPreempts:
      terms.neverPreempts ||
      (step?.unclaimed && job.objects?.owningJob?.neverPreempts) ||
      byGroup.some(([task]) => task && job.pods.get(task)?.neverPreempts),
  });
}

/** Binds the pods that each step's allocations are for, and keeps the rest unclaimed in the job's placeholder. */
export function useAllocations(
  binder: Binder,
  job: ObservedJob,
  steps: readonly (readonly Allocation[])[],
  isProgress: boolean,
): void {
  const { cluster } = job.source;
  const key = job.wantedUnclaimed;
  const unclaimed: Allocation[] = [];
  const take = (allocation: Allocation): LiveTask[] => {
    const tasks = job.demands.get(allocation.job)?.[allocation.group];
    const task = tasks?.pop();
    if (task) task.allocate(allocation);
    else if (!tasks && key) unclaimed.push(allocation);
    else throw new Error(`${allocation.job} was granted room for more pods than wait`);
    return task ? [task] : [];
  };
  const tasksByStep = steps.map((allocations) => allocations.flatMap(take));
  if (key !== undefined) keepUnclaimed(job, { allocations: unclaimed, key }, isProgress);
  job.wantedUnclaimed = undefined;
  const why =
    unclaimed.length === steps.flat().length
      ? { reason: "AwaitingPods", message: `room is held for its pods on ${cluster}` }
      : { reason: "Binding", message: `its pods are being bound on ${cluster}` };
  if (job.state === "Accepted") job.transition("TryReserve", why);
  for (const tasks of tasksByStep) binder.bind(tasks);
}

const keys = new WeakMap<Needs, string>();

/**
 * Within each class the first to be taken is last: the oldest of single pods, and the lowest rank of those that are
 * placed together.
 */
export function classify(job: ObservedJob, tasks: readonly LiveTask[], areTogether: boolean): PodClass[] {
  const classes = new Map<string, PodClass>();
  const sets = termsOfSets(job, tasks, areTogether);
  const isRanked =
    areTogether && (job.hasTopology || job.spec.topology || sets.size > 0 || job.cluster?.record.spec.topology);
  let [last, runs] = ["", 0];
  for (const task of (isRanked ? inRankOrder(job, tasks) : tasks).toReversed()) {
    const { needs: shape, neverPreempts, topology } = job.pods.get(task) ?? {};
    if (!shape) continue;
    const set = sets.get(task);
    const ofShape = keys.get(shape) ?? `${amountsKey(shape.resources)} ${JSON.stringify(shape.rules)}`;
    keys.set(shape, ofShape);
    const ofUnit = topology?.unit === undefined ? ofShape : `${ofShape} ${topology.unit}`;
    const kind = `${ofUnit}${neverPreempts ? " never" : ""}${set ? JSON.stringify(set) : ""}`;
    // Sub-groups are cut from the classes in their order, so unlike pods that alternate in rank cannot be gathered.
    if (set?.topology.subGroups && kind !== last) [last, runs] = [kind, runs + 1];
    const key = set?.topology.subGroups ? `${kind} ${runs}` : kind;
    classes.get(key)?.tasks.push(task) ?? classes.set(key, { shape, tasks: [task], set });
  }
  return isRanked ? [...classes.values()].reverse() : [...classes.values()];
}
