import { type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import { list } from "../../model/wording.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { JobRecord } from "../../store/records.ts";
import type { Jobs } from "./jobs.ts";
import type { LiveJob } from "./live-job.ts";

/** A Skipped job has not failed, or else a handler of a handler would run when all went well. */
const MET_BY: Readonly<Record<Dependency["condition"], readonly JobState[]>> = {
  succeeded: ["Completed"],
  failed: ["Failed", "Killed", "Rejected"],
  finished: jobLifecycle.final,
  started: jobLifecycle.final,
  ready: [],
};

const VERBS = {
  succeeded: "succeed",
  failed: "fail",
  finished: "finish",
  started: "start",
  ready: "be ready",
} as const;

export function isMet({ condition }: Dependency, { state, mayHaveEnded }: JobRecord): boolean {
  return MET_BY[condition].includes(state) && !(mayHaveEnded && condition === "failed");
}

/** Tells a job that one of those in its `after` has ended. */
export function dependencyEnded(job: LiveJob, ended: JobRecord): void {
  if (!job.accepts("Skip")) return;
  const { record } = job;
  job.update({ awaiting: record.awaiting.filter((entry) => entry.job !== ended.id || !isMet(entry, ended)) });
  const unmet = record.awaiting.find((entry) => entry.job === ended.id);
  if (!unmet) return;
  const fate = ended.mayHaveEnded && ended.state === "Killed" ? "was given up after a restore" : `is ${ended.state}`;
  const outcome = unmet.condition === "ready" ? "that swarm was deleted" : `that job ${fate}`;
  const message = `it needed ${ended.name} (${ended.id}) to ${VERBS[unmet.condition]}, and ${outcome}`;
  const why = { reason: "DependencyUnmet", message };
  if (job.workload.dependencyFailed) return job.workload.dependencyFailed(job, why);
  job.update({ skippedBy: ended.id });
  job.transition("Skip", why);
}

/** Tells the jobs that wait for this one to start that it has. */
export function* dependencyStarted(jobs: Jobs, { id }: LiveJob): Steps {
  for (const job of jobs.takeAwaitingStartOf(id)) {
    const awaiting = job.record.awaiting.filter((entry) => entry.job !== id || entry.condition !== "started");
    job.update({ awaiting });
    yield;
  }
}

export function whyAwaiting(jobs: Jobs, { awaiting }: JobRecord): Reason {
  const waits = awaiting.map(({ job, condition }) => `${jobs.get(job)?.record.name ?? job} to ${VERBS[condition]}`);
  return { reason: "Dependency", message: `waits for ${list(waits, "and", 4)}` };
}
