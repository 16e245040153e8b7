import type { Actor } from "../../auth/actor.ts";
import { briefSpec } from "../../model/brief-spec.ts";
import { type IndexRange, merged, showRange } from "../../model/indexes.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { Event } from "../../model/schemas/event.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { Task } from "../../model/schemas/task.ts";
import { toTime } from "../../model/time.ts";
import { plural } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { FoundJob } from "../../store/job-rows.ts";
import type { EventRecord, FailedTask, JobRecord, StoredJob, TaskRecord } from "../../store/records.ts";
import { specFor, visibilityOf } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import type { Sampler } from "../health/index.ts";
import { type Jobs, type LiveJob, type ScaleUp, taskName, unmadeIndexes, whyAwaiting } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Forecaster } from "./forecaster.ts";
import { viewUsage } from "./usage-view.ts";

export interface ViewDeps extends Pick<Kernel, "scheduler"> {
  readonly catalog: Catalog;
  readonly jobs: Jobs;
  readonly scaleUp: ScaleUp;
  readonly sampler: Sampler;
  readonly forecaster: Forecaster;
}

/** What each reader is shown of a definition, beyond its outline. */
const SHOWN = { owner: "whole", manager: ["variables", "commands"], other: ["variables"] } as const;

export function viewJob(deps: ViewDeps, actor: Actor, job: StoredJob): Job {
  const { jobs, forecaster } = deps;
  const { record, definition } = job;
  const { id, number, name, owner, retryOf, state, cluster, attempt, tasks, failure, failedTask } = record;
  const workload = jobs.workloads.of(job);
  const visibility = visibilityOf(deps.catalog, actor, job.record);
  const { parent, joint, source, parties, rawStatus, roles, children } = workload.view?.(job, visibility) ?? {};
  const current = currentReason(deps, record);
  const { reason, message } =
    current ?? withFault(record, record.finishedAtMs === undefined ? undefined : record.outputFault);
  const isAboutWaiting = state === "New" || state === "Submitted" || (state === "Accepted" && current !== undefined);
  const estimate = state === "Accepted" ? forecaster.estimate(id) : undefined;
  const createdAt = toTime(record.createdAtMs);
  const { labels, annotations } = definition;
  return {
    apiVersion: API_VERSION,
    kind: "Job",
    metadata: { name, labels, annotations, id, number, owner, createdAt, retryOf, parent, joint, source },
    spec: specFor(visibility, jobs.workloads.wholeSpec(job)),
    status: {
      state,
      reason,
      message: visibility === "other" && !isAboutWaiting ? undefined : message,
      cluster,
      held: isHeld(record) || undefined,
      attempt,
      tasks,
      ...unplacedIndexes(job),
      parties,
      exitCode: state === "Failed" || state === "Failing" ? failure?.exitCode : undefined,
      failedTask: failedTask && state !== "Completed" ? viewFailedTask(failedTask) : undefined,
      requeues: record.requeues,
      rawStatus,
      roles,
      children,
      retriedBy: record.retriedBy,
      estimatedStartAt: toTime(estimate?.atMs),
      likelyStartAt: toTime(estimate?.likelyMs),
      startedAt: toTime(record.startedAtMs),
      finishedAt: toTime(record.finishedAtMs),
    },
  };
}

export function briefly(job: Job): Job {
  return { ...job, spec: briefSpec(job.spec) };
}

/** Views a job that may be an outline, and reads no more of its definition than the actor is shown. */
export async function viewFound(deps: ViewDeps & Pick<Kernel, "history">, actor: Actor, job: FoundJob): Promise<Job> {
  return viewJob(deps, actor, await deps.history.fill(job, SHOWN[visibilityOf(deps.catalog, actor, job.record)]));
}

/** The tasks of a job with `indexes` that have never been placed. There may be a million, so they are given as ranges. */
function unplacedIndexes(job: StoredJob): Pick<Job["status"], "waitingIndexes" | "cancelledIndexes"> {
  const { spec, cancelled: [cancelled = []] = [] } = job.definition;
  if (spec.indexes === undefined) return {};
  const show = (set: readonly IndexRange[]): string | undefined => set.map(showRange).join() || undefined;
  const unmade = unmadeIndexes(job, 0);
  return isEndingState(job.record.state)
    ? { cancelledIndexes: show(merged([...cancelled, ...unmade])) }
    : { waitingIndexes: show(unmade), cancelledIndexes: show(cancelled) };
}

function viewFailedTask({ name, attempt, node, exitCode }: FailedTask): Job["status"]["failedTask"] {
  return { name, attempt, node, exitCode };
}

function isHeld({ heldBy, state }: JobRecord): boolean {
  return heldBy !== undefined && !isEndingState(state);
}

/** The figures in a waiting job's reason change all the time, so it is worked out on request and not stored. */
function currentReason(deps: ViewDeps, record: JobRecord): Partial<Reason> | undefined {
  const { id, state, tasks } = record;
  if (record.restored) return undefined;
  if (isHeld(record) && state !== "Suspended" && state !== "Recovering") {
    return {
      reason: "Held",
      message: `${record.heldBy} has held it; to let its tasks start: muster release ${id}`,
    };
  }
  if (state === "New" && record.awaiting.length > 0) return whyAwaiting(deps.jobs, record);
  const job = deps.jobs.get(id);
  if (record.saving && (record.savingFault || job?.isEmpty || (isEndingState(state) && job?.tasks.size === 0))) {
    const saving = `the outputs of ${plural(Object.keys(record.saving).length, "task")} are being saved`;
    return { reason: "SavingOutputs", message: record.savingFault ? `${saving}: ${record.savingFault}` : saving };
  }
  if (state === "Reserving") return job?.workload.whyWaiting?.(job);
  if (!job || (state !== "Accepted" && state !== "Running")) return undefined;
  const waits = afterPreemption(record, whyNotPlaced(deps, job));
  if (state === "Accepted") return waits;
  for (const { record: task } of job.tasks) {
    if (task.state === "Bound" && task.reason)
      return { reason: task.reason, message: `${taskName(task)}: ${task.message}` };
  }
  const idle = deps.sampler.idleGpus.warningFor(job);
  if (idle) return idle;
  const { Scheduling = 0, Pending = 0 } = tasks;
  if (waits)
    return { reason: waits.reason, message: `${plural(Scheduling + Pending, "more task")} to start: ${waits.message}` };
  if (record.notBeforeMs !== undefined) return undefined;
  return Pending > 0 ? { reason: "Backoff", message: `${plural(Pending, "task")} to be tried again` } : undefined;
}

function afterPreemption({ displaced }: JobRecord, why: Reason | undefined): Reason | undefined {
  return why && displaced ? { reason: "Preempted", message: `${displaced}; now ${why.message}` } : why;
}

function whyNotPlaced({ scheduler, scaleUp }: ViewDeps, job: LiveJob): Reason | undefined {
  if (job.workload.whyWaiting) return job.workload.whyWaiting(job);
  const why = scheduler.explain(job.id);
  const asked = scaleUp.askedFor(job);
  return why && asked ? { reason: "ScaleUp", message: `${why.message}; ${asked} has been asked for nodes` } : why;
}

/** What is missing from the outputs is told after whatever else there is to say. */
function withFault({ reason, message }: Partial<Reason>, fault: string | undefined): Partial<Reason> {
  if (!fault) return { reason, message };
  return { reason: reason ?? "OutputsIncomplete", message: message ? `${message}; ${fault}` : fault };
}

export function viewTask(record: TaskRecord): Task {
  const { outputs, usage } = record;
  const { reason, message } = withFault(record, outputs?.fault);
  const { id, job, group, index, number, state, attempt, cluster, node, gpus, exitCode, parameters } = record;
  const createdAt = toTime(record.createdAtMs);
  return {
    apiVersion: API_VERSION,
    kind: "Task",
    metadata: { name: taskName(record), id, job, group, index, number, parameters, createdAt },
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
      devices: record.devices && [...new Set(record.devices.map((use) => use.id))],
      exitCode,
      outputs: outputs && { files: outputs.files, bytes: outputs.bytes },
      usage: usage && viewUsage(usage),
      startedAt: toTime(record.startedAtMs),
      finishedAt: toTime(record.finishedAtMs),
    },
  };
}

export function viewEvent({ id, atMs, ...rest }: EventRecord): Event {
  return { id, at: toTime(atMs), ...rest };
}
