// Turns waiting pods into a demand, and the allocations for it back into pods.

import type { Needs } from "../../../model/needs.ts";
import { amountsKey } from "../../../model/resources.ts";
import type { Portion } from "../../../scheduler/slices.ts";
import type { Allocation, Demand } from "../../../scheduler/types.ts";
import type { LiveTask } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Binder } from "./binder.ts";
import type { ObservedJob } from "./observed-job.ts";
import { keepUnclaimed } from "./placeholder/keeping.ts";
import { confinementOf, podOfHeldUnit, within } from "./topology.ts";

interface PodClass {
  readonly shape: Needs;
  readonly tasks: LiveTask[];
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
    ...classes.map(({ shape, tasks }, at) => ({ shape: within(confined[at]?.domain, shape), count: tasks.length })),
    ...(step?.unclaimed ?? []).map(({ shape, count }) => ({ shape: within(rest?.domain, shape), count })),
  ];
  const byGroup = classes.map(({ tasks }) => tasks);
  job.demands.set(key, byGroup);
  const { terms } = job;
  return Object.assign(terms, {
    topology: confined.find(({ topology }) => topology)?.topology ?? rest?.topology,
    job: key,
    partOf: job.id,
    clusters: [job.source.cluster],
    groups: parts.map(({ shape, count }) => ({ shape, waiting: count, together: step ? count : 0 })),
    isRepair: step?.isRepair,
    neverPreempts:
      terms.neverPreempts ||
      (step?.unclaimed && job.objects?.owningJob?.neverPreempts) ||
      byGroup.some(([task]) => task && job.pods.get(task)?.neverPreempts),
  });
}

/** Binds the pods that the allocations are for, and keeps the rest unclaimed in the job's placeholder. */
export function useAllocations(
  binder: Binder,
  job: ObservedJob,
  allocations: readonly Allocation[],
  isProgress: boolean,
): void {
  const { cluster } = job.source;
  const key = job.wantedUnclaimed;
  const unclaimed: Allocation[] = [];
  for (const allocation of allocations) {
    const tasks = job.demands.get(allocation.job)?.[allocation.group];
    const task = tasks?.pop();
    if (task) {
      task.allocate(allocation);
      binder.bind(task);
    } else if (!tasks && key) unclaimed.push(allocation);
    else throw new Error(`${allocation.job} was granted room for more pods than wait`);
  }
  if (key !== undefined) keepUnclaimed(job, { allocations: unclaimed, key }, isProgress);
  job.wantedUnclaimed = undefined;
  if (job.state !== "Accepted") return;
  const why =
    unclaimed.length === allocations.length
      ? { reason: "AwaitingPods", message: `room is held for its pods on ${cluster}` }
      : { reason: "Binding", message: `its pods are being bound on ${cluster}` };
  job.transition("TryReserve", why);
}

const keys = new WeakMap<Needs, string>();

/** Within each class the oldest task is last, to be taken first. */
export function classify(job: ObservedJob, tasks: readonly LiveTask[]): PodClass[] {
  const classes = new Map<string, PodClass>();
  for (const task of tasks.toReversed()) {
    const { needs: shape, neverPreempts, topology } = job.pods.get(task) ?? {};
    if (!shape) continue;
    const ofShape = keys.get(shape) ?? `${amountsKey(shape.resources)} ${JSON.stringify(shape.rules)}`;
    keys.set(shape, ofShape);
    const ofUnit = topology?.unit === undefined ? ofShape : `${ofShape} ${topology.unit}`;
    const key = neverPreempts ? `${ofUnit} never` : ofUnit;
    classes.get(key)?.tasks.push(task) ?? classes.set(key, { shape, tasks: [task] });
  }
  return [...classes.values()];
}
