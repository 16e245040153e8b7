import type { Needs } from "../../../model/needs.ts";
import { isBytes } from "../../../model/quantity.ts";
import { type Amounts, amountsKey } from "../../../model/resources.ts";
import { quote } from "../../../model/wording.ts";
import type { Portion } from "../../../scheduler/slices.ts";
import type { Allocation, Demand } from "../../../scheduler/types.ts";
import type { LiveTask } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Binder } from "./binder.ts";
import { isReady, type ShortGang, shortGangs } from "./gangs.ts";
import type { ObservedJob } from "./observed-job.ts";
import { awaitsTurn } from "./owners/requeue.ts";
import { hasPlaceholder, keepUnclaimed, losePlaceholder, releaseUnclaimed } from "./placeholder/keeping.ts";
import { hasBegun, isLoose, type JobPlaceholder, placeholderOf, remainderOf } from "./placeholder/plan.ts";
import { type Remainder, totalOfParts } from "./placeholder/remainder.ts";
import { confinementOf, followTopology, podOfHeldUnit, within } from "./topology.ts";

interface PodClass {
  readonly shape: Needs;
  readonly tasks: LiveTask[];
}

/** The pods that could be placed now. */
interface Ready {
  readonly gangs: readonly { readonly tasks: readonly LiveTask[]; readonly isRepair: boolean }[];
  readonly singles: readonly LiveTask[];
  /** The gangs of which too few pods exist. Those can be placed only along with a placeholder for the rest. */
  readonly incomplete: readonly Pick<ShortGang, "ready" | "lacks">[];
}

export type PodDemandDeps = Pick<Kernel, "scheduler"> & { readonly binder: Binder };

const NO_PODS: Ready = { gangs: [], singles: [], incomplete: [] };

/**
 * Tells the scheduler what the job's waiting pods need: the rest of each gang in one step, and one demand for each
 * class of like pods, so that a thousand different ones cost no more than a thousand jobs.
 */
export function updateDemands(deps: PodDemandDeps, job: ObservedJob): void {
  const { scheduler } = deps;
  const old = job.demands;
  job.demands = new Map();
  job.obstacle = job.wantedUnclaimed = undefined;
  const { state } = job;
  if (state === "Accepted" || state === "Running" || (state === "Reserving" && hasPlaceholder(job))) {
    const ready = awaitsTurn(job) ? NO_PODS : readyPods(job);
    const isConnected = job.cluster?.executor !== undefined;
    const placeholder = isConnected ? placeholderOf(job) : undefined;
    if (isConnected && !placeholder && hasPlaceholder(job)) losePlaceholder(scheduler, job, true);
    const { gangs, singles } = placeholder
      ? requestPlaceholder(deps, job, placeholder, inTurn(ready, placeholder))
      : ready;
    // The first demand to be placed chooses the job's domain, so the others wait for it.
    const mayAsk = (): boolean => job.demands.size === 0 || !confinementOf(job, undefined, true).topology?.required;
    for (const { tasks, isRepair } of gangs) {
      if (!mayAsk()) break;
      const key = job.demands.has(job.id) ? `${job.id}/${tasks[0]?.record.arrival}` : job.id;
      scheduler.setDemand(demandFor(job, key, classify(job, tasks), { isRepair }));
    }
    for (const each of classify(job, singles)) {
      if (!mayAsk()) break;
      scheduler.setDemand(demandFor(job, `${job.id}/${each.tasks[0]?.record.arrival}`, [each]));
    }
  } else if (hasPlaceholder(job) && state !== "Recovering" && state !== "New" && state !== "Submitted") {
    losePlaceholder(scheduler, job, false);
  }
  for (const key of old.keys()) if (!job.demands.has(key)) scheduler.withdraw(key);
}

function readyPods(job: ObservedJob): Ready {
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

/** Leaves out the pods of units whose turn has not come. */
function inTurn(ready: Ready, placeholder: JobPlaceholder): Ready {
  const isBlocked = placeholder.type === "members" ? placeholder.unit?.isBlocked : undefined;
  if (!isBlocked) return ready;
  return {
    gangs: ready.gangs.filter(({ tasks }) => !tasks.some(isBlocked)),
    singles: ready.singles.filter((task) => !isBlocked(task)),
    incomplete: ready.incomplete.filter((gang) => !gang.ready.some(isBlocked)),
  };
}

/**
 * Requests in one step the pods that the placeholder is for and what they leave unclaimed. A job whose turn has come
 * swaps its unclaimed allocations for that, so nobody can get in between. Returns the pods that request on their own.
 */
function requestPlaceholder(
  { scheduler, binder }: PodDemandDeps,
  job: ObservedJob,
  placeholder: JobPlaceholder,
  ready: Ready,
): Ready {
  const { record } = job;
  const remainder = remainderOf(job, placeholder);
  const isGrown = noteGrowth(job, placeholder);
  const covered = placeholder.type === "members" && placeholder.of ? coveredBy(remainder, ready) : [];
  const hasPods = ready.gangs.length + ready.singles.length + covered.length > 0;
  const mayAskAgain = hasPods && !job.isArray && !hasBegun(job, placeholder);
  if (isLoose(job, placeholder) || (record.placeholder?.hasLapsed && !mayAskAgain)) return ready;
  if (remainder.key() === "") {
    releaseUnclaimed(scheduler, job);
    return ready;
  }
  if (record.notBeforeMs !== undefined || (!hasPlaceholder(job) && job.tasksIn("Killing").length > 0)) return NO_PODS;
  // A pod that cannot be placed as it is should not get a placeholder meanwhile.
  if (!hasPlaceholder(job) && job.tasks.size > 0 && !hasPods && !job.obstacle && !record.requeue) return NO_PODS;

  const declared = remainder.total();
  const claimants = [...ready.gangs.flatMap(({ tasks }) => tasks), ...covered];
  for (const task of claimants) remainder.take(task);
  const others: LiveTask[] = [];
  for (const task of ready.singles) (remainder.take(task) ? claimants : others).push(task);
  const key = remainder.key();
  if (claimants.length === 0 && job.unclaimed?.key === key) return { ...NO_PODS, singles: others };

  job.wantedUnclaimed = key;
  const step = { unclaimed: remainder.parts(), isRepair: hasBegun(job, placeholder) };
  const demand = demandFor(job, job.id, classify(job, claimants), step);
  if (hasPlaceholder(job)) {
    releaseUnclaimed(scheduler, job);
    const allocations = scheduler.reallocate(demand, isGrown || exceeds(declared, totalOf(demand)));
    if (allocations) useAllocations(binder, job, allocations, claimants.length > 0);
    // A total was only a guess at where pods would fit, so the pods of a job that runs go on without it.
    else losePlaceholder(scheduler, job, placeholder.type === "total" && job.isPlaced);
    job.demands.delete(job.id);
  } else {
    scheduler.setDemand(demand);
  }
  return NO_PODS;
}

/** The pods of the incomplete gangs that the placeholder has enough left for. */
function coveredBy(remainder: Remainder, { incomplete }: Ready): LiveTask[] {
  const left = remainder.parts().reduce((sum, { count }) => sum + count, 0);
  return incomplete.flatMap(({ ready, lacks }) => (lacks <= left ? ready.slice(0, lacks) : []));
}

/** Whether the placeholder is for more than it was, since its owner has been edited or another unit's turn has come. */
function noteGrowth(job: ObservedJob, placeholder: JobPlaceholder): boolean {
  const before = job.heldFor;
  const now =
    placeholder.type === "total"
      ? { total: placeholder.total, unit: undefined }
      : {
          total: totalOfParts(placeholder.members.map(({ needs, count }) => ({ shape: needs, count }))),
          unit: placeholder.unit?.name,
        };
  job.heldFor = now;
  return before !== undefined && (exceeds(before.total, now.total) || (before.unit ?? now.unit) !== now.unit);
}

function totalOf({ groups }: Demand): Amounts {
  return totalOfParts(groups.map(({ shape, waiting }) => ({ shape, count: waiting })));
}

/** Unchecked, a job could declare next to nothing and then pass all that wait. Many declare cpu and no memory. */
function exceeds(declared: Amounts, requested: Amounts): boolean {
  return [...requested].some(
    ([resource, amount]) => amount > (declared.get(resource) ?? (isBytes(resource) ? amount : 0n)),
  );
}

/** Makes a demand, and notes which tasks it is for. With `step`, all of it is placed at once. */
function demandFor(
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
function classify(job: ObservedJob, tasks: readonly LiveTask[]): PodClass[] {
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
