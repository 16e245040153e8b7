import type { Event } from "../../model/schemas/event.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Job, JobSpec } from "../../model/schemas/job.ts";
import type { Task } from "../../model/schemas/task.ts";
import { plural } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { EventRecord, JobRecord, StoredJob, TaskRecord } from "../../store/records.ts";
import { whyAwaiting } from "../jobs/dependencies.ts";
import { type LiveJob, taskName } from "../jobs/live-job.ts";
import { waitingTasks } from "../observed/demands.ts";
import { ObservedJob } from "../observed/observed-job.ts";
import type { Actor, World } from "../world.ts";

export const HIDDEN = "(hidden)";

export function viewJob(world: World, actor: Actor, { record, definition }: StoredJob): Job {
  const { id, name, owner, retryOf, state, cluster, attempt, tasks, failure } = record;
  const { source } = definition;
  const { reason, message } = currentReason(world, record) ?? record;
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
      source: source && { cluster: source.cluster, namespace: source.namespace, kind: source.kind },
    },
    spec: owner === actor.user ? definition.spec : hideEnvironment(definition.spec),
    status: {
      state,
      reason,
      message,
      cluster,
      attempt,
      tasks,
      exitCode: state === "Failed" || state === "Failing" ? failure?.exitCode : undefined,
      estimatedStartAt: state === "Accepted" ? toTime(world.scheduler.estimate(id)?.atMs) : undefined,
      startedAt: toTime(record.startedAtMs),
      finishedAt: toTime(record.finishedAtMs),
    },
  };
}

/** Numbers change all the time, so they are worked out when someone asks. */
function currentReason(world: World, record: JobRecord): Partial<Reason> | undefined {
  const { id, state, tasks } = record;
  if (state === "New" && record.awaiting.length > 0) return whyAwaiting(world, record);
  const job = world.jobs.get(id);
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
  if (job instanceof ObservedJob) {
    const all = [...waitingTasks(world, job)].map(([, why]) => why);
    // A pod's own obstacle says more than that its gang is short of it.
    return all.find(({ reason }) => reason !== "GangIncomplete") ?? all[0];
  }
  const why = world.scheduler.explain(job.id);
  const asked = world.scaleUp.askedFor(job);
  return why && asked ? { reason: "ScaleUp", message: `${why.message}; ${asked} has been asked for nodes` } : why;
}

/** A template may hold variables too. */
function hideEnvironment(spec: JobSpec): JobSpec {
  const hide = (env: object): Record<string, string> =>
    Object.fromEntries(Object.keys(env).map((key) => [key, HIDDEN]));
  return {
    ...spec,
    groups: spec.groups.map((group) => ({ ...group, env: group.env && hide(group.env), podTemplate: undefined })),
  };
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
