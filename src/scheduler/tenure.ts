import type { Demands } from "./demands.ts";
import type { State } from "./state.ts";

/**
 * A job has tenure while a pass would give whatever one of its tasks releases straight to its next: no other job waits,
 * and no limit is in the way. That holds from a pass that has placed the job, for as long as this returns the same
 * number. It is for a job whose tasks all have one shape and are on one node.
 */
export function tenureOf({ backlog, running, generations }: State, demands: Demands, id: string): number | undefined {
  const waiting = demands.waiting.get(id);
  const [run] = running.jobs.get(id)?.runs ?? [];
  if (!waiting || !run || backlog.size > waiting.entries.length) return undefined;
  const isLimited = demands.spentFor(waiting.demand).length > 0 || run.job.account.blocker(run.needs, run.needs, false);
  return isLimited ? undefined : generations.tenures;
}
