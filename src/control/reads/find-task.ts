import type { TaskRecord } from "../../store/records.ts";
import type { JobLookup, Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { unmadeTask, unmadeTaskAt } from "./unmade-tasks.ts";

/** An id means one attempt. A task's number, or `NUMBER_INDEX`, means its last. */
export async function findTask(
  deps: Pick<Kernel, "history"> & { readonly lookup: JobLookup; readonly jobs: Jobs },
  reference: string,
): Promise<TaskRecord | undefined> {
  const { history, lookup, jobs } = deps;
  const { job, task } = (await lookup.byNumber(reference)) ?? {};
  if (!job || !task) return (await history.tasksById([reference]))[0] ?? unmadeTask(deps, reference);
  const name = `${task.group}-${task.index}`;
  const own = await history.lastAttempt(job.record.id, name);
  if (own) return own;
  for (const earlier of job.record.continues ?? []) {
    const inherited = await history.lastAttempt(earlier, name);
    if (inherited?.state === "Completed") return inherited;
  }
  return unmadeTaskAt(history, { ...job, rows: jobs.get(job.record.id)?.rows }, task.index);
}
