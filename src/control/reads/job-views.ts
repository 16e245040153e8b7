import type { Event } from "../../model/schemas/event.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { Task } from "../../model/schemas/task.ts";
import { plural } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { EventRecord, JobRecord, StoredJob, TaskRecord } from "../../store/records.ts";
import { sightOf, specFor, statusFor } from "../access/discretion.ts";
import { whyAwaiting } from "../jobs/dependencies.ts";
import { type LiveJob, taskName } from "../jobs/live-job.ts";
import { wholeSpec } from "../workloads/joint/definition.ts";
import { viewParties } from "../workloads/joint/waiting.ts";
import { ObservedJob } from "../workloads/pods/observed-job.ts";
import { whyHeldUp, whyWaiting } from "../workloads/pods/waiting.ts";
import type { Actor, World } from "../world.ts";

export function viewJob(world: World, actor: Actor, { record, definition }: StoredJob): Job {
  const { id, name, owner, retryOf, state, cluster, attempt, tasks, failure } = record;
  const { source, part } = definition;
  const spec = wholeSpec(definition);
  const sight = part && actor.isAdmin ? "owner" : sightOf(world, actor, record);
  const current = currentReason(world, record);
  const { reason, message } = current ?? record;
  const isAboutWaiting = state === "New" || state === "Submitted" || (state === "Accepted" && current !== undefined);
  return {
    apiVersion: API_VERSION,
    kind: "Job",
    metadata: {
      name,
      labels: definition.labels,
      id,
      owner,
      createdAt: toTime(record.createdAtMs),
      retryOf,
      parent: record.parent,
      joint: part && { host: part.host, job: part.job },
      source: source && { cluster: source.cluster, namespace: source.namespace, kind: source.kind, name: source.name },
    },
    spec: specFor(sight, spec),
    status: {
      state,
      reason,
      message: sight === "other" && !isAboutWaiting ? undefined : message,
      cluster,
      attempt,
      tasks,
      parties: viewParties(world, record)?.map((party) => statusFor(sight, party)),
      exitCode: state === "Failed" || state === "Failing" ? failure?.exitCode : undefined,
      rawStatus: record.rawStatus,
      roles: record.roles,
      children: record.children,
      retriedBy: record.retriedBy,
      estimatedStartAt: state === "Accepted" ? toTime(world.scheduler.estimate(id)?.atMs) : undefined,
      startedAt: toTime(record.startedAtMs),
      finishedAt: toTime(record.finishedAtMs),
    },
  };
}

/** Numbers change all the time, so they are worked out when someone asks. */
function currentReason(world: World, record: JobRecord): Partial<Reason> | undefined {
  const { id, state, tasks } = record;
  if (record.restored) return undefined;
  if (state === "New" && record.awaiting.length > 0) return whyAwaiting(world, record);
  const job = world.jobs.get(id);
  if (job instanceof ObservedJob && state === "Reserving") return whyHeldUp(job);
  if (!job || (state !== "Accepted" && state !== "Running")) return undefined;
  const waits = afterPreemption(record, whyNoRoom(world, job));
  if (state === "Accepted") return waits;
  for (const { record: task } of job.tasks) {
    if (task.state === "Bound" && task.reason)
      return { reason: task.reason, message: `${taskName(task)}: ${task.message}` };
  }
  const { Scheduling = 0, Pending = 0 } = tasks;
  if (waits)
    return { reason: waits.reason, message: `${plural(Scheduling + Pending, "more task")} to start: ${waits.message}` };
  if (record.notBeforeMs !== undefined) return undefined;
  return Pending > 0 ? { reason: "Backoff", message: `${plural(Pending, "task")} to be tried again` } : undefined;
}

function afterPreemption({ displaced }: JobRecord, why: Reason | undefined): Reason | undefined {
  return why && displaced ? { reason: "Preempted", message: `${displaced}; now ${why.message}` } : why;
}

function whyNoRoom(world: World, job: LiveJob): Reason | undefined {
  if (job instanceof ObservedJob) return whyWaiting(world, job);
  const why = world.scheduler.explain(job.id);
  const asked = world.scaleUp.askedFor(job);
  return why && asked ? { reason: "ScaleUp", message: `${why.message}; ${asked} has been asked for nodes` } : why;
}

export function viewTask(record: TaskRecord): Task {
  const { id, job, group, index, state, reason, message, attempt, cluster, node, gpus, exitCode } = record;
  return {
    apiVersion: API_VERSION,
    kind: "Task",
    metadata: { name: taskName(record), id, job, group, index, createdAt: toTime(record.createdAtMs) },
    status: {
      state,
      reason,
      message,
      attempt,
      party: record.party,
      cluster,
      node,
      role: record.role ?? group,
      pod: record.pod?.name,
      rawStatus: record.rawStatus,
      gpus: gpus && [...gpus],
      exitCode,
      startedAt: toTime(record.startedAtMs),
      finishedAt: toTime(record.finishedAtMs),
    },
  };
}

export function viewEvent({ id, atMs, ...rest }: EventRecord): Event {
  return { id, at: toTime(atMs), ...rest };
}

export function toTime(ms: number): string;
export function toTime(ms: number | undefined): string | undefined;
export function toTime(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
