import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import { TASK_STATE_GROUPS, TASK_STATES } from "../../model/lifecycles/task.ts";
import { parseStates } from "../../model/paging.ts";
import type { Page, TaskQuery } from "../../model/schemas/requests.ts";
import type { Task } from "../../model/schemas/task.ts";
import { parseSince } from "../../model/time.ts";
import { type Entry, fillPage, sliceFor, withPosition } from "../../store/pages.ts";
import type { Reading } from "../../store/readers.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import type { TaskFilter } from "../../store/task-queries.ts";
import type { Kernel } from "../kernel/index.ts";
import { viewTask } from "./job-views.ts";
import { type RedactionDeps, tasksFor } from "./redaction.ts";
import {
  firstCursor,
  hasUnmadeTasks,
  storedJob,
  type UnmadeCursor,
  unmadePlaces,
  unmadeTasks,
} from "./unmade-tasks.ts";

const UNMADE_CURSOR = /^(\d{1,16})-(\d{1,2})-(\d{1,10})$/;
const CURSORS_AT_ONCE = 1000;

type TaskListDeps = RedactionDeps & Reading & Pick<Kernel, "clock">;

interface Listing {
  readonly filter: TaskFilter;
  readonly job: StoredJob | undefined;
  /** The job, if the tasks that it has no record of are listed too. */
  readonly unmadeOf: StoredJob | undefined;
  /** Where the listing goes on, if it is past the tasks that have records. */
  readonly resumed: UnmadeCursor | undefined;
}

/** Lists the attempts that have records, oldest first, and after them the tasks of one job that have none. */
export async function listTasks(deps: TaskListDeps, actor: Actor, query: TaskQuery): Promise<Page<Task>> {
  const listing = await listingFor(deps, query);
  const page = await fillPage(deps.pace, query.limit, entriesOf(deps, actor, listing));
  return withPosition(page, query, cursorsOf(deps, listing), (cursor) => isBeforePage(listing, cursor));
}

async function listingFor(deps: TaskListDeps, query: TaskQuery): Promise<Listing> {
  const { node, name } = query;
  if (name !== undefined && query.job === undefined) throw new MusterError("Invalid", "a task's name needs its job");
  const states = parseStates(query.state, TASK_STATES, TASK_STATE_GROUPS);
  const [sinceMs, endedSinceMs] = [query.since, query.endedSince].map((text) => parseSince(text, deps.clock.now()));
  // The job is read first, so a task that is placed in between is not missed.
  const job = query.job === undefined ? undefined : await storedJob(deps, query.job);
  const resumed = parseCursor(query.cursor);
  // A query for tasks that did not complete does not mean the attempts that were tried again.
  const { allAttempts = states?.includes("Completed") ?? true } = query;
  const filter: TaskFilter = {
    ...sliceFor(resumed ? { limit: query.limit } : query),
    ...{ job: query.job, continues: job?.record.continues, name, node, states, sinceMs, endedSinceMs },
    unlessFollowedBy: allAttempts ? undefined : "any",
  };
  const wantsUnmade = (node ?? name ?? endedSinceMs) === undefined;
  const hasUnmade = job && hasUnmadeTasks(job) && job.record.createdAtMs >= (sinceMs ?? 0);
  return { filter, job, resumed, unmadeOf: wantsUnmade && hasUnmade ? job : undefined };
}

async function* entriesOf(deps: TaskListDeps, actor: Actor, listing: Listing): AsyncGenerator<Entry<Task>> {
  const { history } = deps;
  const { filter, job, unmadeOf, resumed } = listing;
  const listed: TaskRecord[] = [];
  for await (const batch of resumed ? [] : history.scanTasks(filter)) {
    listed.push(...batch);
    for (const task of await tasksFor(deps, actor, batch, job?.record)) {
      yield { cursor: `${task.arrival}`, view: () => viewTask(task) };
    }
  }
  if (!unmadeOf) return;
  const from = resumed ?? firstCursor(unmadeOf, listed);
  for await (const { task, next } of unmadeTasks(history, unmadeOf, from, filter.states)) {
    const [shown = task] = await tasksFor(deps, actor, [task], unmadeOf.record);
    yield { cursor: formatCursor(next), view: () => viewTask(shown) };
  }
}

/** Yields the cursor of every task of the list: a number for one that has a record, and else a text. */
async function* cursorsOf({ history, pace }: TaskListDeps, listing: Listing): AsyncGenerator<(number | string)[]> {
  const { filter, unmadeOf } = listing;
  yield* history.taskKeys(filter);
  const batch: string[] = [];
  for (const { next } of unmadeOf ? unmadePlaces(unmadeOf, firstCursor(unmadeOf, []), filter.states) : []) {
    if (batch.push(formatCursor(next)) < CURSORS_AT_ONCE) continue;
    yield batch.splice(0);
    await pace.pause();
  }
  yield batch;
}

function isBeforePage({ filter, resumed }: Listing, cursor: number | string): boolean {
  if (typeof cursor === "number") return resumed !== undefined || cursor <= (filter.cursor ?? 0);
  const place = parseCursor(cursor);
  return !!resumed && !!place && (place.group - resumed.group || place.index - resumed.index) <= 0;
}

function formatCursor({ waitingFrom, group, index }: UnmadeCursor): string {
  return `${waitingFrom}-${group}-${index}`;
}

function parseCursor(text = ""): UnmadeCursor | undefined {
  const [, waitingFrom, group, index] = UNMADE_CURSOR.exec(text) ?? [];
  if (index === undefined) return undefined;
  return { waitingFrom: Number(waitingFrom), group: Number(group), index: Number(index) };
}
