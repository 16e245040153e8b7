import { MusterError } from "../../model/errors.ts";
import { quote, suggest } from "../../model/wording.ts";
import { sleep } from "../../runtime/clock.ts";
import type { StoredJob } from "../../store/records.ts";
import { type LiveTask, taskName } from "../jobs/live-job.ts";
import { memberAbsence } from "../workloads/swarm/requests/absence.ts";
import type { World } from "../world.ts";

/** A task that has its room is about to start, so `run --detach` can be followed by `exec` at once. */
const START_WITHIN_MS = 10_000;
const LOOK_EVERY_MS = 25;

/** The running task of that name, or else the job's first. */
export async function findRunningTask(world: World, job: StoredJob, name?: string): Promise<LiveTask> {
  const { record, definition } = job;
  // A swarm's groups are its templates, which say nothing of who is first.
  const groupOf = ({ group }: LiveTask): number => (definition.swarm ? 0 : group);
  const untilMs = world.clock.now() + START_WITHIN_MS;
  for (;;) {
    const placed = [...(world.jobs.get(record.id)?.tasks ?? [])].filter(({ hold }) => hold);
    const wanted = placed.filter((task) => name === undefined || taskName(task.record) === name);
    const [task] = wanted.sort((a, b) => groupOf(a) - groupOf(b) || a.record.index - b.record.index);
    if (!task) {
      const hint = name && suggest(name, new Set(placed.map((each) => taskName(each.record))));
      const which = name === undefined ? "" : ` ${quote(name)}`;
      const state = `; it is ${record.state}${record.message ? `: ${record.message}` : ""}`;
      throw (
        memberAbsence(world, job, name) ??
        new MusterError("Conflict", `job ${record.name} has no running task${which}${hint || state}`)
      );
    }
    const { startedAtMs, stuckSinceMs, message } = task.record;
    if (startedAtMs !== undefined) return task;
    if (stuckSinceMs !== undefined || world.clock.now() >= untilMs) {
      const other = wanted.find((each) => each.record.startedAtMs !== undefined);
      if (other) return other;
      const why = message ? `: ${message}` : "";
      throw new MusterError("Conflict", `${taskName(task.record)} of job ${record.name} has not started${why}`);
    }
    await sleep(world.clock, LOOK_EVERY_MS);
  }
}
