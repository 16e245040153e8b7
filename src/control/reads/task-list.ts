import type { Actor } from "../../auth/actor.ts";
import { TASK_STATE_GROUPS, TASK_STATES } from "../../model/lifecycles/task.ts";
import { parseStates } from "../../model/paging.ts";
import type { Page, TaskQuery } from "../../model/schemas/requests.ts";
import type { Task } from "../../model/schemas/task.ts";
import { parseSince } from "../../model/time.ts";
import { type Entry, fillPage, sliceFor } from "../../store/pages.ts";
import type { Reading } from "../../store/readers.ts";
import type { TaskRecord } from "../../store/records.ts";
import type { TaskFilter } from "../../store/task-queries.ts";
import type { Kernel } from "../kernel/index.ts";
import { viewTask } from "./job-views.ts";
import { type RedactionDeps, tasksFor } from "./redaction.ts";
import { firstCursor, hasUnmadeTasks, storedJob, type UnmadeCursor, unmadeTasks } from "./unmade-tasks.ts";

const UNMADE_CURSOR = /^(\d{1,16})-(\d{1,2})-(\d{1,10})$/;

type TaskListDeps = RedactionDeps & Reading & Pick<Kernel, "clock">;

/** Lists the attempts that have records, oldest first, and after them the tasks of one job that have none. */
export function listTasks(deps: TaskListDeps, actor: Actor, query: TaskQuery): Promise<Page<Task>> {
  return fillPage(deps.pace, query.limit, entriesFor(deps, actor, query));
}

async function* entriesFor(deps: TaskListDeps, actor: Actor, query: TaskQuery): AsyncGenerator<Entry<Task>> {
  const { history, clock } = deps;
  const states = parseStates(query.state, TASK_STATES, TASK_STATE_GROUPS);
  const [sinceMs, endedSinceMs] = [query.since, query.endedSince].map((text) => parseSince(text, clock.now()));
  const { node } = query;
  // The job is read first, so a task that is placed in between is not missed.
  const job = query.job === undefined ? undefined : await storedJob(deps, query.job);
  const resumed = cursorOf(query.cursor);
  const listed: TaskRecord[] = [];
  if (!resumed) {
    // A query for tasks that did not complete does not mean the attempts that were tried again.
    const isOfLastAttempts = states !== undefined && !states.includes("Completed") && !query.allAttempts;
    const filter: TaskFilter = {
      ...sliceFor(query),
      ...{ job: query.job, continues: job?.record.continues, node, states, sinceMs, endedSinceMs },
      unlessFollowedBy: isOfLastAttempts ? "any" : undefined,
    };
    for await (const batch of history.scanTasks(filter)) {
      listed.push(...batch);
      for (const task of await tasksFor(deps, actor, batch, job?.record)) {
        yield { cursor: `${task.arrival}`, view: () => viewTask(task) };
      }
    }
  }
  const wantsUnmade = node === undefined && endedSinceMs === undefined;
  if (!job || !wantsUnmade || !hasUnmadeTasks(job) || job.record.createdAtMs < (sinceMs ?? 0)) return;
  for await (const { task, next } of unmadeTasks(history, job, resumed ?? firstCursor(job, listed), states)) {
    const [shown = task] = await tasksFor(deps, actor, [task], job.record);
    yield { cursor: `${next.waitingFrom}-${next.group}-${next.index}`, view: () => viewTask(shown) };
  }
}

function cursorOf(text = ""): UnmadeCursor | undefined {
  const [, waitingFrom, group, index] = UNMADE_CURSOR.exec(text) ?? [];
  if (index === undefined) return undefined;
  return { waitingFrom: Number(waitingFrom), group: Number(group), index: Number(index) };
}
