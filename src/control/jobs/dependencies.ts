import { type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import { list } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { JobRecord } from "../../store/records.ts";
import type { World } from "../world.ts";
import type { LiveJob } from "./live-job.ts";
import { accepts, moveJob } from "./moves.ts";

/** A Skipped job has not failed, or else a handler of a handler would run when all went well. */
const MET_BY: Readonly<Record<Dependency["condition"], readonly JobState[]>> = {
  succeeded: ["Completed"],
  failed: ["Failed", "Killed", "Rejected"],
  finished: jobLifecycle.final,
};

const VERBS = { succeeded: "succeed", failed: "fail", finished: "finish" } as const;

export function isMet({ condition }: Dependency, { state }: JobRecord): boolean {
  return MET_BY[condition].includes(state);
}

/** Tells a job that one of those in its `after` has ended. */
export function noticeEnd(world: World, job: LiveJob, ended: JobRecord): void {
  if (!accepts(job, "Skip")) return;
  const { record } = job;
  record.awaiting = record.awaiting.filter((entry) => entry.job !== ended.id || !isMet(entry, ended));
  world.jobs.save(job);
  const unmet = record.awaiting.find((entry) => entry.job === ended.id);
  if (!unmet) return;
  record.skippedBy = ended.id;
  const message = `it needed ${ended.name} (${ended.id}) to ${VERBS[unmet.condition]}, and that job is ${ended.state}`;
  moveJob(world, job, "Skip", { reason: "DependencyUnmet", message });
}

export function whyAwaiting(world: World, { awaiting }: JobRecord): Reason {
  const waits = awaiting.map(
    ({ job, condition }) => `${world.jobs.get(job)?.record.name ?? job} to ${VERBS[condition]}`,
  );
  return { reason: "Dependency", message: `waits for ${list(waits, "and", 4)}` };
}
