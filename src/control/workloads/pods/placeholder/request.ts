import { isBytes } from "../../../../model/quantity.ts";
import type { Amounts } from "../../../../model/resources.ts";
import type { Demand } from "../../../../scheduler/types.ts";
import type { LiveTask } from "../../../jobs/index.ts";
import type { ObservedJob } from "../observed-job.ts";
import { classify, demandFor, type PodDemandDeps, useAllocations } from "../pod-demand.ts";
import { NO_PODS, type Ready } from "../ready.ts";
import { setOfPod } from "../topology.ts";
import { hasPlaceholder, losePlaceholder, releaseUnclaimed } from "./keeping.ts";
import { hasBegun, isLoose, type JobPlaceholder, remainderOf } from "./plan.ts";
import { type Remainder, totalOfParts } from "./remainder.ts";

/**
 * Requests in one step the pods that the placeholder is for and what they leave unclaimed. A job whose turn has come
 * swaps its unclaimed allocations for that, so nobody can get in between. Returns the pods that request on their own.
 */
export function requestPlaceholder(
  { scheduler, binder }: PodDemandDeps,
  job: ObservedJob,
  placeholder: JobPlaceholder,
  all: Ready,
): Ready {
  const { record } = job;
  const ready = inTurn(all, placeholder);
  const remainder = remainderOf(job, placeholder);
  const isGrown = noteGrowth(job, placeholder);
  // Pods come in any order, and sub-groups go by rank, so a gang that has those is bound only once it is complete.
  const hasSubGroups = ready.incomplete.some((gang) => gang.ready.some((task) => setOfPod(job, task)?.subGroups));
  const covered = placeholder.type === "members" && placeholder.of && !hasSubGroups ? coveredBy(remainder, ready) : [];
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
  const demand = demandFor(job, job.id, classify(job, claimants, true), step);
  if (hasPlaceholder(job)) {
    releaseUnclaimed(scheduler, job);
    const allocations = scheduler.reallocate(demand, isGrown || exceeds(declared, totalOf(demand)));
    if (allocations) useAllocations(binder, job, [allocations], claimants.length > 0);
    // A total was only a guess at where pods would fit, so the pods of a job that runs go on without it.
    else losePlaceholder(scheduler, job, placeholder.type === "total" && job.isPlaced);
    job.demands.delete(job.id);
  } else {
    scheduler.setDemand(demand);
  }
  return NO_PODS;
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
