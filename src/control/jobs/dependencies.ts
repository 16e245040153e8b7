import { type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import { list } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { JobRecord } from "../../store/records.ts";
import type { World } from "../world.ts";
import type { LiveJob } from "./live-job.ts";
import { accepts, moveJob, noteJob } from "./moves.ts";

/** A Skipped job has not failed, or else a handler of a handler would run when all went well. */
const MET_BY: Readonly<Record<Dependency["condition"], readonly JobState[]>> = {
  succeeded: ["Completed"],
  failed: ["Failed", "Killed", "Rejected"],
  finished: jobLifecycle.final,
  ready: [],
};

const VERBS = { succeeded: "succeed", failed: "fail", finished: "finish", ready: "be ready" } as const;

export function isMet({ condition }: Dependency, { state, mayHaveEnded }: JobRecord): boolean {
  return MET_BY[condition].includes(state) && !(mayHaveEnded && condition === "failed");
}

/** Tells a job that one of those in its `after` has ended. */
export function noticeEnd(world: World, job: LiveJob, ended: JobRecord): void {
  if (!accepts(job, "Skip")) return;
  const { record } = job;
  record.awaiting = record.awaiting.filter((entry) => entry.job !== ended.id || !isMet(entry, ended));
  world.jobs.save(job);
  const unmet = record.awaiting.find((entry) => entry.job === ended.id);
  if (!unmet) return;
  const fate = ended.mayHaveEnded && ended.state === "Killed" ? "was given up after a restore" : `is ${ended.state}`;
  const outcome = unmet.condition === "ready" ? "that swarm was deleted" : `that job ${fate}`;
  const message = `it needed ${ended.name} (${ended.id}) to ${VERBS[unmet.condition]}, and ${outcome}`;
  const why = { reason: "DependencyUnmet", message };
  // A swarm stays until it is deleted.
  if (job.definition.swarm) {
    noteJob(world, job, "Waiting", { ...why, message: `${message}; delete the swarm, and apply it again` });
    return;
  }
  record.skippedBy = ended.id;
  moveJob(world, job, "Skip", why);
}

/** Tells the jobs that wait for a swarm that it is ready. */
export function noticeReady(world: World, swarm: LiveJob): void {
  for (const job of world.jobs.takeDependentsOf(swarm.id)) {
    job.record.awaiting = job.record.awaiting.filter((entry) => entry.job !== swarm.id);
    world.jobs.save(job);
    // A pass may be over already for this turn.
    world.ledger.afterCommit(() => world.ledger.wake());
  }
}

export function whyAwaiting(world: World, { awaiting }: JobRecord): Reason {
  const waits = awaiting.map(
    ({ job, condition }) => `${world.jobs.get(job)?.record.name ?? job} to ${VERBS[condition]}`,
  );
  return { reason: "Dependency", message: `waits for ${list(waits, "and", 4)}` };
}
