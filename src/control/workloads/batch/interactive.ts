// An interactive job's task only keeps its allocation. The job's command runs beside it when a client attaches, and the
// job ends with that command, or when it has no client.

import { formatDuration } from "../../../model/duration.ts";
import { MusterError, messageOf } from "../../../model/errors.ts";
import type { StoredJob } from "../../../store/records.ts";
import { type IsDue, killJob, type LiveJob, type LiveTask } from "../../jobs/index.ts";

const ATTACH_WITHIN_MS = 60_000;
/** A command may be cut off by its task's end, which is the better reason and is about to be reported. */
const END_REPORTED_WITHIN_MS = 2_000;

interface Absence {
  readonly untilMs: number;
  readonly message: string;
}

/** No connection outlives the server, so this is not stored: after a restart, every wait begins anew. */
const clients = new WeakMap<LiveJob, "attached" | Absence>();
const attended = new WeakSet<StoredJob>();

export function checkAttachable(job: StoredJob): void {
  const { record, definition } = job;
  if (!definition.spec.interactive) throw new MusterError("Conflict", `job ${record.name} is not interactive`);
  if (attended.has(job)) throw new MusterError("Conflict", `job ${record.name} has been attached to already`);
}

/** Runs the job's command, and ends the job when the command ends. */
export async function attend(task: LiveTask, hungUp: AbortSignal, run: () => Promise<number>): Promise<number> {
  const { job, record } = task;
  checkAttachable(job);
  attended.add(job);
  clients.set(job, "attached");
  const leave = (message: string, graceMs = 0): void => {
    if (task.state === "Bound") clients.set(job, { untilMs: job.nowMs + graceMs, message });
    else clients.set(job, { untilMs: job.nowMs, message: `its task was stopped: ${record.message ?? record.reason}` });
    job.touch();
  };
  try {
    const exitCode = await run();
    leave("its command ended");
    if (task.state === "Bound") {
      task.update({ commandExitCode: exitCode });
      task.dispatch();
    }
    return exitCode;
  } catch (error) {
    if (hungUp.aborted) leave("its client left");
    else leave(messageOf(error), END_REPORTED_WITHIN_MS);
    throw error;
  }
}

/** Cancels an interactive job that nobody is using. */
export function checkAttendance(job: LiveJob, isDue: IsDue): void {
  const [task] = job.tasks;
  const isEnding = job.state === "Failing" || !job.accepts("Kill") || task?.record.commandExitCode !== undefined;
  if (isEnding || (job.state === "Running" && !task)) return;
  if (!attended.has(job)) {
    // A client can attach only to a task that has started and can be reached.
    if (job.state !== "Running" || task?.record.startedAtMs === undefined) return void clients.delete(job);
    const message = `no client attached within ${formatDuration(ATTACH_WITHIN_MS)} of its start`;
    if (!clients.has(job)) clients.set(job, { untilMs: job.nowMs + ATTACH_WITHIN_MS, message });
  }
  const client = clients.get(job);
  if (typeof client !== "object" || !isDue(client.untilMs)) return;
  killJob(job, { reason: "Unattended", message: client.message });
}
