// What a person can do to a job that exists. Asking for the state that it is in already changes nothing.

import { MusterError } from "../../model/errors.ts";
import type { JobEvent } from "../../model/lifecycles/job.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import { checkMayDrive } from "../access/powers.ts";
import { type LiveJob, type LiveTask, taskName } from "../jobs/live-job.ts";
import { accepts } from "../jobs/moves.ts";
import { killJob, resumeJob, stopTask, suspendJob } from "../jobs/stopping.ts";
import { checkMayRelease, releaseJob } from "../workloads/batch/restored.ts";
import { abandonTask } from "../workloads/batch/retries.ts";
import { changeHost } from "../workloads/joint/attempts.ts";
import { refuseIfElsewhere, refuseIfSuspendedElsewhere } from "../workloads/joint/definition.ts";
import { askOwners, giveUpOnOwners } from "../workloads/pods/owners/commands.ts";
import { giveUpOn } from "../workloads/swarm/member-tasks.ts";
import { memberAbsence } from "../workloads/swarm/requests/absence.ts";
import type { Actor, World } from "../world.ts";

export function cancel(world: World, actor: Actor, stored: StoredJob, force: boolean): void {
  if (stored.record.state === "Killed") return;
  const job = liveFor(world, stored, "Kill", "cancelled");
  killJob(world, job, { reason: "Cancelled", message: `cancelled by ${actor.user}` });
  if (!force) return;
  if (job.record.joint) changeHost(world, job, { forcedAtMs: job.record.joint.forcedAtMs ?? world.clock.now() });
  for (const task of [...job.tasks]) if (!isReachable(world, task)) abandonTask(world, task);
  giveUpOnOwners(world, job);
}

export function suspend(world: World, actor: Actor, stored: StoredJob): void {
  if (stored.record.state === "Suspended") return;
  const job = liveFor(world, stored, "Suspend", "suspended");
  askOwners(job, "suspend");
  suspendJob(world, job, `suspended by ${actor.user}`);
}

export function resume(world: World, actor: Actor, stored: StoredJob): void {
  const { id, name, state, restored } = stored.record;
  const held = restored && world.jobs.get(id);
  if (held) {
    checkMayDrive(world.clusters.catalog, actor, held);
    checkMayRelease(world, held);
    return releaseJob(world, held, `resumed by ${actor.user}`);
  }
  if (state !== "Suspended") throw new MusterError("Conflict", `job ${name} is ${state}, not Suspended`);
  const job = liveFor(world, stored, "Resume", "resumed");
  refuseIfSuspendedElsewhere(job);
  checkMayDrive(world.clusters.catalog, actor, job);
  askOwners(job, "resume");
  resumeJob(world, job, `resumed by ${actor.user}`);
}

/** Counts as a failure of the task. `force` gives up on a swarm's member that cannot be reached. */
export function kill(world: World, actor: Actor, { record, definition }: StoredJob, name: string, force = false): void {
  refuseIfElsewhere({ record, definition }, name);
  if (force && !definition.swarm) {
    throw new MusterError(
      "Unsupported",
      "force is for a swarm's member; to give up on a job's tasks, use cancel --force",
    );
  }
  const running = [...(world.jobs.get(record.id)?.tasks ?? [])].filter((task) =>
    force ? task.hold : ["Bound", "Killing"].includes(task.record.state),
  );
  const task = running.find((each) => taskName(each.record) === name);
  if (task && force && !isReachable(world, task)) {
    return giveUpOn(world, task, `it could not be reached, and ${actor.user} gave it up`);
  }
  if (task) return stopTask(world, task, "Requested", `killed by ${actor.user}`);
  const hint =
    suggest(
      name,
      running.map((each) => taskName(each.record)),
    ) || `; it is ${record.state}`;
  throw (
    memberAbsence(world, { record, definition }, name) ??
    new MusterError("Conflict", `job ${record.name} has no running task ${quote(name)}${hint}`)
  );
}

export function refuseIfObserved({ record, definition: { source } }: StoredJob, participle: string): void {
  if (!source || source.submitted) return;
  const why = `Muster does not make its pods; change the ${source.kind} in namespace ${source.namespace}`;
  throw new MusterError("Unsupported", `job ${record.name} cannot be ${participle}: ${why}`);
}

/** A swarm's job answers to its name, for the sake of logs, exec and kill. Its life is the swarm's. */
export function refuseIfSwarm({ definition: { swarm } }: StoredJob): void {
  if (!swarm) return;
  throw new MusterError("Unsupported", `${swarm.name} is a swarm, not a job; use apply, scale swarm or delete swarm`);
}

function liveFor(world: World, { record }: StoredJob, event: JobEvent, participle: string): LiveJob {
  const job = world.jobs.get(record.id);
  if (job && accepts(job, event)) return job;
  throw new MusterError("Conflict", `job ${record.name} is ${record.state}, and cannot be ${participle}`);
}

export function isReachable(world: World, { record: { cluster, node } }: LiveTask): boolean {
  const link = world.clusters.link(cluster);
  if (link?.state !== "Running") return false;
  const known = link.nodes.known.get(node ?? "");
  return node === undefined || (known !== undefined && !known.description.unreachable);
}
