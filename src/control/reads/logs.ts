import { setMaxListeners } from "node:events";
import type { Actor } from "../../auth/actor.ts";
import type { Executor, LogOptions, Output } from "../../executors/contract.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { allIndexes, includes } from "../../model/indexes.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import { TASK_STATE_GROUPS, TASK_STATES } from "../../model/lifecycles/task.ts";
import { parseStates } from "../../model/paging.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import type { LogChunk, LogQuery } from "../../model/schemas/requests.ts";
import { quote } from "../../model/wording.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import type { TaskFilter } from "../../store/task-queries.ts";
import type { Clusters } from "../clusters/index.ts";
import { type Attachments, describeTasks, type Jobs, taskName } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { readTaskLog, tailOf } from "./task-log.ts";
import type { EventFeed } from "./watches/event-feed.ts";

/** An array may have a million tasks, so they are read as their logs are sent. */
const TASKS_AT_ONCE = 1000;

/** Sends output through `write`. A slow `write` slows the reading of the tasks' logs to match. */
export type LogStream = (write: (chunk: LogChunk) => Promise<void>, signal: AbortSignal) => Promise<void>;

export interface LogDeps extends Pick<Kernel, "committer" | "history" | "readers"> {
  readonly feed: EventFeed;
  readonly jobs: Jobs;
  readonly clusters: Clusters;
  readonly attachments: Attachments;
}

/** Checks the request, so that a wrong one is refused before anything is sent. */
export async function openLogs(deps: LogDeps, actor: Actor, job: StoredJob, query: LogQuery): Promise<LogStream> {
  const { committer, readers, jobs, clusters, attachments } = deps;
  const { record } = job;
  const workload = jobs.workloads.of(job);
  const { task: wanted, attempt, tailBytes, follow = false } = query;
  // A job that has shrunk has logs of tasks that its spec no longer has.
  const hasRun = (name: string): Promise<unknown> =>
    readers.read({ user: actor.user }, ({ history }) => history.lastAttempt(record.id, name));
  if (wanted !== undefined && !(await hasRun(wanted))) checkTaskName(jobs.workloads.wholeSpec(job), wanted);
  const states = parseStates(query.state, TASK_STATES, TASK_STATE_GROUPS);
  if (states && follow)
    throw new MusterError("Invalid", "a task's state changes as it runs, so state cannot be followed");
  if (tailBytes !== undefined && follow) throw new MusterError("Invalid", "tailBytes cannot be combined with follow");
  const lastAttempt = workload.lastAttempt?.(job) ?? record.lastAttempt;
  if (attempt !== undefined && !follow && !record.continues && attempt > lastAttempt) {
    throw new MusterError("NotFound", `job ${record.name} has had no attempt ${attempt}`);
  }
  const isWanted = (name: string, number = 0): boolean => (wanted ?? name) === name && (attempt ?? number) === number;
  // The cursor is taken before the tasks are listed, so a task that starts in between is seen twice and not missed.
  const cursor = committer.storedEventId;
  const hasEnded = !jobs.get(record.id);
  const isOfLastAttempts = attempt === undefined && !query.allAttempts;
  const filter: TaskFilter = {
    ...{ job: record.id, continues: record.continues, name: wanted, states, limit: TASKS_AT_ONCE },
    // A later attempt decides whether the task is in those states, even one that has no log.
    unlessFollowedBy: isOfLastAttempts ? "bound" : undefined,
  };
  const readPage = (after?: number, signal?: AbortSignal): Promise<TaskRecord[]> =>
    readers.read({ user: actor.user, signal }, ({ history }) => history.tasks({ ...filter, cursor: after }));
  const withLogs = (page: readonly TaskRecord[]): TaskRecord[] => {
    const tasks = page.filter((task) => task.boundAtMs !== undefined && isWanted(taskName(task), task.attempt));
    for (const cluster of new Set(tasks.flatMap((task) => (task.party ? [] : [task.cluster])))) {
      readerOf(clusters, cluster);
      if (query.container === undefined || clusters.catalog.capabilities(cluster ?? "").includes("images")) continue;
      throw new MusterError("Unsupported", `tasks on ${cluster} have no containers`);
    }
    return tasks;
  };
  const firstPage = await readPage();
  withLogs(firstPage);

  const stream: LogStream = async (write, closed) => {
    const failed = new AbortController();
    const signal = AbortSignal.any([closed, failed.signal]);
    setMaxListeners(0, signal);
    const following = new Map<string, Promise<void>>();
    const send = async (task: TaskRecord): Promise<void> => {
      if (task.isSilent) return;
      // Tasks that run one after another are shown in that order, however short they are.
      for (const [id, copying] of following.size === 1 ? following : []) if (!jobs.tasks.has(id)) await copying;
      const isRunning = follow && (task.party ? task.finishedAtMs === undefined : jobs.tasks.has(task.id));
      const options = { follow: isRunning, container: query.container, signal };
      const remote = task.party && workload.remoteLog?.(job, task, { ...options, isAskedFor: wanted !== undefined });
      const log = remote || ownLog(deps, task, options);
      const copying = copy(task, tailBytes ? tailOf(log, tailBytes) : log, write).catch((error) => failed.abort(error));
      // Ended tasks are read one after another, so a long array does not open all of its logs at once.
      if (!isRunning) return copying;
      following.set(task.id, copying);
      void copying.then(() => following.delete(task.id));
    };
    const goesOn = follow && !hasEnded;
    const sent = new Set<number>();
    for (let page = firstPage; !signal.aborted; page = await readPage(page.at(-1)?.arrival, closed)) {
      for (const task of withLogs(page)) {
        if (goesOn) sent.add(task.arrival);
        if (!signal.aborted) await send(task);
      }
      if (page.length < TASKS_AT_ONCE) break;
    }
    if (goesOn) {
      for await (const task of tasksToCome(deps, actor, record.id, cursor, signal)) {
        if (!sent.has(task.arrival) && isWanted(taskName(task), task.attempt)) await send(task);
      }
    }
    await Promise.all(following.values());
    if (!closed.aborted) failed.signal.throwIfAborted();
  };
  return query.attached ? (write, closed) => stream(write, closed).finally(attachments.openStream(record.id)) : stream;
}

/** Yields the job's tasks as they are bound, until the job has ended. */
async function* tasksToCome(
  deps: LogDeps,
  actor: Actor,
  job: string,
  cursor: number,
  signal: AbortSignal,
): AsyncGenerator<TaskRecord> {
  for await (const read of deps.feed.follow({ actor, topic: { job }, after: cursor, signal })) {
    const events = (await read()).map(({ record }) => record);
    const bound = events.filter(({ kind, event }) => kind === "Task" && event === "Bound");
    yield* await deps.history.tasksById(bound.map(({ name, attempt }) => `${job}-${name}-${attempt}`));
    const states = events.flatMap(({ kind, state }) => (kind === "Job" ? [state] : []));
    // A job that was deleted has no state.
    if (states.some((state) => state === undefined || jobLifecycle.final.some((final) => final === state))) return;
  }
}

async function copy(task: TaskRecord, log: AsyncIterable<Output>, write: Parameters<LogStream>[0]): Promise<void> {
  const { attempt, parameters } = task;
  for await (const output of log)
    await write({ task: taskName(task), attempt, ...(parameters && { parameters }), ...output });
}

async function* ownLog(deps: LogDeps, task: TaskRecord, options: LogOptions): AsyncGenerator<Output> {
  const { clusters } = deps;
  const executor = clusters.get(task.cluster)?.executor;
  try {
    yield* readTaskLog(deps, readerOf(clusters, task.cluster), task, options);
    // An executor that is closed may end its readers quietly, and that must not pass for the end of the log.
    if (clusters.get(task.cluster)?.executor !== executor) throw new Error(`contact with ${task.cluster} was lost`);
  } catch (error) {
    if (error instanceof MusterError) throw error;
    throw new MusterError("Unavailable", `cannot read the log of ${taskName(task)}: ${messageOf(error)}`);
  }
}

function readerOf(clusters: Clusters, cluster = ""): NonNullable<Executor["logs"]> {
  const live = clusters.get(cluster);
  if (!live) throw new MusterError("NotFound", `the logs are on ${cluster}, which was deleted`);
  const { executor } = live;
  if (!executor) throw new MusterError("Unavailable", `the logs are on ${cluster}, which cannot be reached`);
  if (executor.logs && clusters.catalog.capabilities(cluster).includes("logs")) return executor.logs.bind(executor);
  throw new MusterError("Unsupported", `${cluster} cannot ${CAPABILITIES.logs}`);
}

function checkTaskName(spec: JobSpec, name: string): void {
  const [, group, index] = /^(.*)-(0|[1-9]\d*)$/.exec(name) ?? [];
  if (spec.groups.some((each, at) => each.name === group && includes(allIndexes(spec, at), Number(index)))) return;
  throw new MusterError("NotFound", `the job has no task ${quote(name)}, only ${describeTasks(spec)}`);
}
