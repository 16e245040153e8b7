import { MusterError } from "../../model/errors.ts";
import { quote, suggest } from "../../model/wording.ts";
import { type Clock, sleep } from "../../runtime/clock.ts";
import type { StoredJob } from "../../store/records.ts";
import { type Jobs, type LiveTask, taskName } from "../jobs/index.ts";

/** A placed task is about to start, so exec waits this long for it, and can follow `run --detach` at once. */
const START_WITHIN_MS = 10_000;
const POLL_EVERY_MS = 25;

/** Finds the running task of that name, or with no name the job's first. */
export async function findRunningTask(
  { clock, jobs }: { clock: Clock; jobs: Jobs },
  job: StoredJob,
  name?: string,
): Promise<LiveTask> {
  const { record } = job;
  // Groups that share a name, as a swarm's templates do, count as one.
  const groupOf = (task: LiveTask): number => task.job.spec.groups.findIndex(({ name }) => name === task.record.group);
  const untilMs = clock.now() + START_WITHIN_MS;
  for (;;) {
    const placed = [...(jobs.get(record.id)?.tasks ?? [])].filter(({ allocation }) => allocation);
    const wanted = placed.filter((task) => name === undefined || taskName(task.record) === name);
    const [task] = wanted.sort((a, b) => groupOf(a) - groupOf(b) || a.record.index - b.record.index);
    if (!task) {
      const hint = name && suggest(name, new Set(placed.map((each) => taskName(each.record))));
      const which = name === undefined ? "" : ` ${quote(name)}`;
      const state = `; it is ${record.state}${record.message ? `: ${record.message}` : ""}`;
      throw (
        jobs.workloads.of(job).whyNoTask?.(job, name) ??
        new MusterError("Conflict", `job ${record.name} has no running task${which}${hint || state}`)
      );
    }
    const { startedAtMs, stuckSinceMs, message } = task.record;
    if (startedAtMs !== undefined) return task;
    if (stuckSinceMs !== undefined || clock.now() >= untilMs) {
      const other = wanted.find((each) => each.record.startedAtMs !== undefined);
      if (other) return other;
      const why = message ? `: ${message}` : "";
      throw new MusterError("Conflict", `${taskName(task.record)} of job ${record.name} has not started${why}`);
    }
    await sleep(clock, POLL_EVERY_MS);
  }
}
