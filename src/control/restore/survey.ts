// After a restore, a cluster may have tasks that the database has never heard of. This finds out what each one is.
import type { Executor, TaskDescription } from "../../executors/contract.ts";
import type { StoredJob } from "../../store/records.ts";
import { batches } from "../../store/tables.ts";
import type { AnyObservation, JobLookup, Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

/** A task on a cluster, as its id and its executor describe it. */
export interface FoundTask extends TaskDescription {
  readonly id: string;
  readonly job: string;
  readonly group: string;
  readonly index: number;
  readonly attempt: number;
  readonly hasEnded: boolean;
}

export interface Survey {
  /** The ids of all the tasks that the cluster has, running or ended. */
  readonly reported: ReadonlySet<string>;
  /** The ids of those among them that have ended. */
  readonly ended: ReadonlySet<string>;
  /** By job, the last attempt of each task that has been placed since the backup, in order of index. */
  readonly found: ReadonlyMap<string, readonly FoundTask[]>;
  /** The ids of the tasks that have been told to stop. */
  readonly stopped: ReadonlySet<string>;
  /** For each job that is not on record, by its id, the earlier job whose volumes it uses. */
  readonly retried: ReadonlyMap<string, StoredJob>;
}

export type SurveyDeps = Pick<Kernel, "history"> & { readonly jobs: Jobs; readonly lookup: JobLookup };

const TASK_ID = /^([^-]+)-(.+)-(\d+)-(\d+)$/;

export async function survey(
  deps: SurveyDeps,
  executor: Pick<Executor, "describeTask">,
  listing: readonly AnyObservation[],
): Promise<Survey> {
  const { jobs, history } = deps;
  const reported = new Set(listing.flatMap((seen) => ("taskId" in seen ? seen.taskId : [])));
  const ended = new Set(listing.flatMap((seen) => (seen.type === "taskEnded" ? seen.taskId : [])));
  const unrecorded = new Set([...reported].filter((id) => !jobs.tasks.get(id)?.allocation));
  // Pods stay after their tasks have ended, and those ends may be older than the backup.
  for (const ids of batches([...unrecorded].filter((id) => !jobs.tasks.has(id)))) {
    for (const { id } of await history.tasksById(ids)) unrecorded.delete(id);
  }

  const latest = new Map<string, FoundTask>();
  const stopped = new Set<string>();
  for (const id of reported) {
    if (!unrecorded.has(id) && !jobs.tasks.has(id)) continue;
    const [, job, group = "", index, attempt] = TASK_ID.exec(id) ?? [];
    const description = job === undefined ? undefined : await executor.describeTask?.({ id, jobId: job });
    if (description?.wasStopped) stopped.add(id);
    if (job === undefined || !description || !unrecorded.has(id)) continue;
    const parsed = { id, job, group, index: Number(index), attempt: Number(attempt) };
    const task = { ...description, ...parsed, hasEnded: ended.has(id) };
    const name = `${job}-${group}-${index}`;
    if (task.attempt > (latest.get(name)?.attempt ?? 0)) latest.set(name, task);
  }

  const found = new Map<string, FoundTask[]>();
  for (const task of [...latest.values()].sort((a, b) => a.index - b.index)) {
    found.get(task.job)?.push(task) ?? found.set(task.job, [task]);
  }
  // A job that had ended by the backup has no use for a task: one that turns up is a stray, as at any other time.
  for (const { record } of await history.jobsById([...found.keys()].filter((id) => !jobs.get(id))))
    found.delete(record.id);
  return { reported, ended, found, stopped, retried: await findRetried(deps, found) };
}

async function findRetried({ jobs, lookup }: SurveyDeps, found: Survey["found"]): Promise<Map<string, StoredJob>> {
  const retried = new Map<string, StoredJob>();
  for (const [id, tasks] of found) {
    let next = jobs.get(id) ? undefined : tasks.find(({ volumesOf }) => volumesOf)?.volumesOf;
    while (next !== undefined) {
      const job = await lookup.byId(next);
      if (job) retried.set(id, job);
      next = job?.record.retriedBy;
    }
  }
  return retried;
}
