// What a person can do to a job that exists. Asking for the state that it is in already changes nothing.
import { MusterError } from "../../model/errors.ts";
import type { JobEvent } from "../../model/lifecycles/job.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import { type LiveJob, type LiveTask, taskName } from "../jobs/live-job.ts";
import { accepts, moveJob } from "../jobs/moves.ts";
import { killJob, stopTask, stopTasks } from "../jobs/stopping.ts";
import { abandonTask } from "../jobs/task-end.ts";
import type { Actor, World } from "../world.ts";

export function cancel(world: World, actor: Actor, stored: StoredJob, force: boolean): void {
  if (stored.record.state === "Killed") return;
  const job = liveFor(world, stored, "Kill", "cancelled");
  killJob(world, job, { reason: "Cancelled", message: `cancelled by ${actor.user}` });
  if (force) for (const task of [...job.tasks]) if (!isReachable(world, task)) abandonTask(world, task);
}

export function suspend(world: World, actor: Actor, stored: StoredJob): void {
  if (stored.record.state === "Suspended") return;
  refuseIfObserved(stored, "suspended");
  const job = liveFor(world, stored, "Suspend", "suspended");
  moveJob(world, job, "Suspend", { reason: "Suspended", message: `suspended by ${actor.user}` });
  // An array's tasks that wait keep their place and their count of retries.
  if (job.isArray) for (const task of job.tasks) task.hold && stopTask(world, task, "Suspended");
  else stopTasks(world, job, "Suspended");
}

export function resume(world: World, actor: Actor, stored: StoredJob): void {
  const { name, state, acceptedAtMs } = stored.record;
  if (state !== "Suspended") throw new MusterError("Conflict", `job ${name} is ${state}, not Suspended`);
  const why = { reason: "Resumed", message: `resumed by ${actor.user}` };
  const job = liveFor(world, stored, "Resume", "resumed");
  moveJob(world, job, "Resume", why, acceptedAtMs === undefined ? "New" : "Resuming");
}

/** Counts as a failure of the task. */
export function kill(world: World, actor: Actor, { record }: StoredJob, name: string): void {
  const running = [...(world.jobs.get(record.id)?.tasks ?? [])].filter((task) =>
    ["Bound", "Killing"].includes(task.record.state),
  );
  const task = running.find((each) => taskName(each.record) === name);
  if (task) return stopTask(world, task, "Requested", `killed by ${actor.user}`);
  const hint =
    suggest(
      name,
      running.map((each) => taskName(each.record)),
    ) || `; it is ${record.state}`;
  throw new MusterError("Conflict", `job ${record.name} has no running task ${quote(name)}${hint}`);
}

export function refuseIfObserved({ record, definition: { source } }: StoredJob, participle: string): void {
  if (!source) return;
  const why = `Muster does not make its pods; change the ${source.kind} in namespace ${source.namespace}`;
  throw new MusterError("Unsupported", `job ${record.name} cannot be ${participle}: ${why}`);
}

function liveFor(world: World, { record }: StoredJob, event: JobEvent, participle: string): LiveJob {
  const job = world.jobs.get(record.id);
  if (job && accepts(job, event)) return job;
  throw new MusterError("Conflict", `job ${record.name} is ${record.state}, and cannot be ${participle}`);
}

function isReachable(world: World, { record: { cluster, node } }: LiveTask): boolean {
  const link = world.clusters.link(cluster);
  if (link?.state !== "Running") return false;
  const known = link.nodes.known.get(node ?? "");
  return node === undefined || (known !== undefined && !known.description.unreachable);
}
