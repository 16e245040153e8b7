// An interactive job's task only keeps its room. Its command runs beside it when a client attaches, and the job ends
// with that command, or when it has no client.
import type { TaskEnd } from "../../../executors/contract.ts";
import { formatDuration } from "../../../model/duration.ts";
import { MusterError, messageOf } from "../../../model/errors.ts";
import type { StoredJob } from "../../../store/records.ts";
import type { IsDue } from "../../jobs/deadlines.ts";
import type { LiveJob, LiveTask } from "../../jobs/live-job.ts";
import { accepts, saveTask } from "../../jobs/moves.ts";
import { killJob } from "../../jobs/stopping.ts";
import type { World } from "../../world.ts";

/** What the task itself runs. A container's first process ignores a signal that it has no trap for. */
export const KEEP_ROOM = ["/bin/sh", "-c", "trap 'exit 0' TERM; while sleep 86400 & wait $!; do :; done; exit 1"];

const ATTACH_WITHIN_MS = 60_000;
/** When a command is cut off, the cause may be its task's end, which is the better reason and is about to be reported. */
const END_REPORTED_WITHIN_MS = 2_000;

interface Absence {
  readonly untilMs: number;
  readonly message: string;
}

/** No connection outlives the server, so this is not stored: after a restart, every wait begins anew. */
const clients = new WeakMap<LiveJob, "attached" | Absence>();
const attended = new WeakSet<LiveJob>();

export function checkAttachable(world: World, { record, definition }: StoredJob): void {
  if (!definition.spec.interactive) throw new MusterError("Conflict", `job ${record.name} is not interactive`);
  const job = world.jobs.get(record.id);
  if (job && attended.has(job)) throw new MusterError("Conflict", `job ${record.name} has been attached to already`);
}

/** Runs the job's command, and ends the job as that ends. */
export async function attend(
  world: World,
  task: LiveTask,
  hungUp: AbortSignal,
  run: () => Promise<number>,
): Promise<number> {
  const { job, record } = task;
  checkAttachable(world, job);
  attended.add(job);
  clients.set(job, "attached");
  const leave = (message: string, graceMs = 0): void => {
    const now = world.clock.now();
    if (record.state === "Bound") clients.set(job, { untilMs: now + graceMs, message });
    else clients.set(job, { untilMs: now, message: `its task was stopped: ${record.message ?? record.reason}` });
    world.jobs.touch(job);
  };
  try {
    const exitCode = await run();
    leave("its command ended");
    if (record.state === "Bound") {
      record.commandExitCode = exitCode;
      saveTask(world, task);
      world.ledger.afterCommit(() => world.clusters.dispatch(task));
    }
    return exitCode;
  } catch (error) {
    if (hungUp.aborted) leave("its client left");
    else leave(messageOf(error), END_REPORTED_WITHIN_MS);
    throw error;
  }
}

/** Cancels an interactive job that nobody is using. */
export function checkAttendance(world: World, job: LiveJob, isDue: IsDue): void {
  const [task] = job.tasks;
  const isEnding = job.state === "Failing" || !accepts(job, "Kill") || task?.record.commandExitCode !== undefined;
  if (isEnding || (job.state === "Running" && !task)) return;
  if (!attended.has(job)) {
    // A client can attach only to a task that has started and can be reached.
    if (job.state !== "Running" || task?.record.startedAtMs === undefined) return void clients.delete(job);
    const message = `no client attached within ${formatDuration(ATTACH_WITHIN_MS)} of its start`;
    if (!clients.has(job)) clients.set(job, { untilMs: world.clock.now() + ATTACH_WITHIN_MS, message });
  }
  const client = clients.get(job);
  if (typeof client !== "object" || !isDue(client.untilMs)) return;
  killJob(world, job, { reason: "Unattended", message: client.message });
}

/** The end of an interactive task is that of its command, and not that of what kept its room. */
export function withCommandEnd({ record: { commandExitCode } }: LiveTask, end: TaskEnd): TaskEnd {
  if (commandExitCode === undefined || end.reason === "OOMKilled") return end;
  return { exitCode: commandExitCode, rawStatus: end.rawStatus };
}
