import type { ObservedJob } from "./observed-job.ts";
import { awaitsTurn } from "./owners/requeue.ts";
import { hasPlaceholder, losePlaceholder } from "./placeholder/keeping.ts";
import { placeholderOf } from "./placeholder/plan.ts";
import { requestPlaceholder } from "./placeholder/request.ts";
import { classify, demandFor, type PodDemandDeps } from "./pod-demand.ts";
import { NO_PODS, readyPods } from "./ready.ts";
import { confinementOf } from "./topology.ts";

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
    const { gangs, singles } = placeholder ? requestPlaceholder(deps, job, placeholder, ready) : ready;
    // The first demand to be placed chooses the job's domain, so the others wait for it.
    const mayAsk = (): boolean => job.demands.size === 0 || !confinementOf(job, undefined, true).topology?.required;
    for (const { tasks, isRepair } of gangs) {
      if (!mayAsk()) break;
      const key = job.demands.has(job.id) ? `${job.id}/${tasks[0]?.record.arrival}` : job.id;
      scheduler.setDemand(demandFor(job, key, classify(job, tasks, true), { isRepair }));
    }
    const choosing = new Set<string | undefined>();
    for (const each of classify(job, singles, false)) {
      if (!mayAsk()) break;
      // The same goes for the domain of a set.
      const { name, required } = each.set?.topology ?? {};
      if (required && choosing.size === choosing.add(name).size) continue;
      scheduler.setDemand(demandFor(job, `${job.id}/${each.tasks[0]?.record.arrival}`, [each]));
    }
  } else if (hasPlaceholder(job) && state !== "Recovering" && state !== "New" && state !== "Submitted") {
    losePlaceholder(scheduler, job, false);
  }
  for (const key of old.keys()) if (!job.demands.has(key)) scheduler.withdraw(key);
}
