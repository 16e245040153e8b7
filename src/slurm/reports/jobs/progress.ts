// Reads jobs' tasks, in few requests whether there are many jobs or one array of a million elements.

import type { MusterClient } from "../../../client/client.ts";
import { unlessNotFound } from "../../../model/errors.ts";
import { sizeOf } from "../../../model/indexes.ts";
import { jobLifecycle } from "../../../model/lifecycles/job.ts";
import { LIMITS } from "../../../model/limits.ts";
import type { Job } from "../../../model/schemas/job.ts";
import type { TaskQuery } from "../../../model/schemas/requests.ts";
import type { Task } from "../../../model/schemas/task.ts";
import { toTime } from "../../../model/time.ts";
import { groupBy } from "../group-by.ts";
import { forEachAtOnce } from "../requests.ts";
import type { Target } from "./finding.ts";
import { compareIds, earlierRecords, type JobRecord, narrowed, recordsOf } from "./record.ts";
import { hasEnded } from "./states.ts";
import type { Terms } from "./terms.ts";

/** `unfinished` spares reading what has ended, and `attempts` adds a record for each earlier attempt. */
export type Depth = "unfinished" | "all" | "attempts";

const UNFINISHED = "queued,active";
const SHORT_PAGE = 500;
/** A small request takes about as long as this many tasks in a listing. */
const TASKS_PER_REQUEST = 50;
const REQUESTS_PER_PAGE = LIMITS.pageSize / TASKS_PER_REQUEST;

/** Gives the targets' records in the order of their ids. Elements that ended before `endedSinceMs` may be left out. */
export async function readRecords(
  client: MusterClient,
  targets: readonly Target[],
  depth: Depth,
  endedSinceMs = 0,
): Promise<JobRecord[]> {
  const isWhole = depth !== "unfinished";
  const wanted = targets.filter(({ terms }) => isWhole || !jobLifecycle.isFinal(terms.job.status.state));
  const byFew = groupBy(wanted, (target) => depth !== "attempts" && isFewOfMany(target));
  const tasksByJob = await readAttempts(client, byFew.get(false) ?? [], depth, endedSinceMs);
  for (const target of byFew.get(true) ?? []) tasksByJob.set(target.terms.id, await readElements(client, target));
  const records = wanted.flatMap(({ terms, indexes }) => {
    const tasks = tasksByJob.get(terms.id) ?? [];
    const all = recordsOf(terms, tasks, isWhole);
    const chosen = all.flatMap((record) => (isWhole || !hasEnded(record) ? narrowed(record, indexes) : []));
    if (depth !== "attempts") return chosen;
    const attempts = groupBy(tasks, ({ metadata }) => (terms.indexes ? metadata.index : undefined));
    return chosen.flatMap((record) => [...earlierRecords(record, attempts.get(record.index) ?? []), record]);
  });
  return records.sort(compareIds);
}

async function readAttempts(
  client: MusterClient,
  targets: readonly Target[],
  depth: Depth,
  endedSinceMs: number,
): Promise<Map<string, Task[]>> {
  const started = targets.map(({ terms }) => terms).filter((terms) => hasTasksToRead(terms, depth));
  const byAge = groupBy(
    started,
    (terms) => depth === "all" && terms.indexes !== undefined && terms.submitMs < endedSinceMs,
  );
  const found = await readTasks(client, byAge.get(false) ?? [], depth === "unfinished" ? UNFINISHED : undefined);
  await forEachAtOnce(byAge.get(true) ?? [], async ({ id, job }) => {
    // In this order, an element that ends between the two lists is in both, and never in neither.
    const unfinished = await listTasks(client, job, { state: UNFINISHED }, true);
    const ended = await listTasks(client, job, { endedSince: toTime(endedSinceMs) }, false);
    found.set(
      id,
      [...unfinished, ...ended].sort((a, b) => a.status.attempt - b.status.attempt),
    );
  });
  return found;
}

function isFewOfMany({ terms, indexes }: Target): boolean {
  return indexes !== undefined && sizeOf(indexes) * TASKS_PER_REQUEST < sizeOf(terms.indexes ?? []);
}

/** Asks for each element by itself, so that the size of its array does not matter. */
async function readElements(client: MusterClient, { terms, indexes = [] }: Target): Promise<Task[]> {
  const each = indexes.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, at) => first + at));
  const tasks = await forEachAtOnce(each, (index) =>
    client.get("tasks", `${terms.number}_${index}`).catch(unlessNotFound),
  );
  return tasks.filter((task) => task !== undefined);
}

function hasTasksToRead(terms: Terms, depth: Depth): boolean {
  const { state, startedAt } = terms.job.status;
  // A retry has the tasks that succeeded before it.
  if (terms.job.metadata.retryOf !== undefined) return true;
  if (startedAt === undefined)
    return sizeOf([...terms.waitingIndexes, ...terms.cancelledIndexes]) < sizeOf(terms.indexes ?? []);
  if (isLoose(terms)) return !jobLifecycle.isFinal(state);
  return terms.indexes !== undefined || depth === "attempts" || state !== "Accepted";
}

/** A sweep is one record here, and may have a million tasks. Only those that have a node are read. */
function isLoose({ job, indexes }: Terms): boolean {
  return job.spec.gang === "none" && !indexes && job.metadata.source === undefined;
}

/** Such tasks are listed after those that have a record, in order of index. */
function hasNoRecord({ metadata, status }: Task, job: Job): boolean {
  return metadata.createdAt === job.metadata.createdAt && status.node === undefined && status.finishedAt === undefined;
}

/** With `stopsEarly`, it reads no further page once it has come to the tasks that have no record. */
async function listTasks(
  client: MusterClient,
  job: Job,
  filter: Pick<TaskQuery, "state" | "endedSince">,
  stopsEarly: boolean,
): Promise<Task[]> {
  const tasks: Task[] = [];
  for (let cursor: string | undefined; ; ) {
    const query = {
      ...filter,
      job: job.metadata.id,
      cursor,
      limit: cursor === undefined ? SHORT_PAGE : LIMITS.pageSize,
    };
    const { items = [], next } = (await client.list("tasks", query).catch(unlessNotFound)) ?? {};
    tasks.push(...items);
    const last = items.at(-1);
    if (next === undefined || (stopsEarly && last && hasNoRecord(last, job))) return tasks;
    cursor = next;
  }
}

async function readTasks(
  client: MusterClient,
  jobs: readonly Terms[],
  state: string | undefined,
): Promise<Map<string, Task[]>> {
  const plain = jobs.filter((terms) => terms.job.metadata.retryOf === undefined && !isLoose(terms));
  const found = (await readTogether(client, plain, state)) ?? new Map<string, Task[]>();
  await forEachAtOnce(
    jobs.filter(({ id }) => !found.has(id)),
    async (terms) => {
      const query = { state: isLoose(terms) ? "active" : state };
      found.set(terms.id, await listTasks(client, terms.job, query, terms.indexes !== undefined));
    },
  );
  return found;
}

/** Lists everyone's tasks since the oldest of the jobs. It gives up once that has cost more than a request for each. */
async function readTogether(
  client: MusterClient,
  jobs: readonly Terms[],
  state: string | undefined,
): Promise<Map<string, Task[]> | undefined> {
  const found = new Map<string, Task[]>(jobs.map(({ id }) => [id, []]));
  const sinceMs = jobs.reduce((least, { submitMs }) => Math.min(least, submitMs), Infinity);
  let cursor: string | undefined;
  for (let spent = REQUESTS_PER_PAGE; spent < jobs.length; spent += REQUESTS_PER_PAGE) {
    const { items, next } = await client.list("tasks", {
      state,
      since: toTime(sinceMs),
      limit: LIMITS.pageSize,
      cursor,
    });
    for (const task of items) found.get(task.metadata.job)?.push(task);
    if (next === undefined) return found;
    cursor = next;
  }
  return undefined;
}
