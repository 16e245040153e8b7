import type { Grant } from "../../scheduler/types.ts";
import { evict } from "../jobs/eviction.ts";
import { useGrants } from "../workloads/batch/starting.ts";
import { reconcile } from "../workloads/batch/steps.ts";
import { beginObject } from "../workloads/object/phases.ts";
import { bindGranted } from "../workloads/pods/demands.ts";
import { ObservedJob } from "../workloads/pods/observed-job.ts";
import { giveRoom } from "../workloads/swarm/allocations.ts";
import type { World } from "../world.ts";

/** How many tasks one turn places, so that requests are answered in between. */
const PASS_BUDGET = 100;

/** One turn: every job that was touched takes its steps, and free room is given out. Says whether more is to do. */
export function decide(world: World): boolean {
  const { jobs, scheduler } = world;
  const startedAt = performance.now();
  for (const job of jobs.takeTouched()) reconcile(world, job);
  // No room is given out until every job asks for what it now may.
  if (jobs.touchMore()) return true;
  const { grants, evictions, done, wakeAtMs } = scheduler.pass(PASS_BUDGET);
  const byJob = new Map<string, Grant[]>();
  for (const grant of grants) {
    // An observed job may have several demands, called JOB/N.
    const [id = ""] = grant.job.split("/");
    byJob.get(id)?.push(grant) ?? byJob.set(id, [grant]);
  }
  for (const [id, granted] of byJob) {
    const job = jobs.get(id);
    if (!job) throw new Error(`room was granted to ${id}, which is not a live job`);
    world.scaleUp.end(job);
    job.record.displaced = undefined;
    const swarm = world.swarms.of(job);
    if (swarm) giveRoom(world, swarm, granted);
    else if (job instanceof ObservedJob) bindGranted(world, job, granted);
    else if (job.spec.object) beginObject(world, job, granted);
    else useGrants(world, job, granted);
  }
  for (const eviction of evictions) evict(world, eviction);
  for (const job of jobs.takeTouched()) reconcile(world, job);
  world.nextPass.set("pass", wakeAtMs);
  world.pastUsage.saveIfDue();
  world.meters?.pass(performance.now() - startedAt);
  // A gang that has been granted may now ask for the rest of its pods.
  return !done || [...byJob.keys()].some((id) => jobs.get(id) instanceof ObservedJob);
}
