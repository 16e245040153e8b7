import type { Actor } from "../../auth/actor.ts";
import { TASK_STATE_GROUPS, TASK_STATES } from "../../model/lifecycles/task.ts";
import { parseStates, storedPage } from "../../model/paging.ts";
import type { Page, TaskQuery } from "../../model/schemas/requests.ts";
import type { Task } from "../../model/schemas/task.ts";
import { parseSince } from "../../model/time.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import { viewTask } from "./job-views.ts";
import { type RedactionDeps, tasksFor } from "./redaction.ts";
import { firstCursor, hasUnmadeTasks, type UnmadeCursor, unmadeTasks } from "./unmade-tasks.ts";

const UNMADE_CURSOR = /^(\d{1,16})-(\d{1,2})-(\d{1,9})$/;

/** Lists the attempts that have records, oldest first, and after them the tasks of one job that have none. */
export async function listTasks(
  deps: RedactionDeps & Pick<Kernel, "clock">,
  actor: Actor,
  query: TaskQuery,
): Promise<Page<Task>> {
  const { history } = deps;
  const { limit, node } = query;
  const states = parseStates(query.state, TASK_STATES, TASK_STATE_GROUPS);
  const sinceMs = parseSince(query.since, deps.clock.now());
  // The job is read first, so a task that is placed in between is not missed.
  const [stored] = query.job === undefined ? [] : await history.jobsById([query.job]);
  const job: StoredJob | undefined = stored && { ...stored, rows: deps.jobs.get(stored.record.id)?.rows };
  const shown = async (tasks: TaskRecord[], next: string | undefined): Promise<Page<Task>> => ({
    items: (await tasksFor(deps, actor, tasks, job?.record)).map(viewTask),
    next,
  });
  const filter = {
    job: query.job,
    continues: job?.record.continues,
    // A query for tasks that did not complete does not mean the attempts that were tried again.
    onlyLastAttempts: states !== undefined && !states.includes("Completed") && !query.allAttempts,
    node,
    states,
    sinceMs,
  };
  const resumed = cursorOf(query.cursor);
  const read = (slice: { limit: number }): Promise<TaskRecord[]> => history.tasks({ ...filter, ...slice });
  const { items, next } = resumed
    ? { items: [], next: undefined }
    : await storedPage(
        query,
        read,
        ({ arrival }) => arrival,
        (task) => task,
      );
  const hasMore = job && hasUnmadeTasks(job) && node === undefined && job.record.createdAtMs >= (sinceMs ?? 0);
  if (next !== undefined || !hasMore) return shown(items, next);
  const room = limit - items.length;
  const more = await unmadeTasks(history, job, resumed ?? firstCursor(job, items), { limit: room + 1, states });
  const { cursor } = more[room] ?? {};
  const tasks = [...items, ...more.slice(0, room).map(({ task }) => task)];
  return shown(tasks, cursor && `${cursor.waitingFrom}-${cursor.group}-${cursor.index}`);
}

function cursorOf(text = ""): UnmadeCursor | undefined {
  const [, waitingFrom, group, index] = UNMADE_CURSOR.exec(text) ?? [];
  if (index === undefined) return undefined;
  return { waitingFrom: Number(waitingFrom), group: Number(group), index: Number(index) };
}
