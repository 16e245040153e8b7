import type { JobGraph } from "../../../model/schemas/insights.ts";
import type { History } from "../../../store/history.ts";
import type { StoredJob } from "../../../store/records.ts";

const MOST_JOBS = 60;

/** The jobs that `after` joins to this one, in either direction, nearest first. Deleted ones are left out. */
export async function graphAround(history: History, start: StoredJob): Promise<JobGraph> {
  const found = new Map([[start.record.id, start]]);
  let truncated = false;
  for (let frontier = [start]; frontier.length > 0 && !truncated; ) {
    const before = frontier.flatMap(({ definition }) => definition.spec.after?.map(({ job }) => job) ?? []);
    const ids = frontier.map(({ record }) => record.id);
    const near = new Set([...before, ...(await history.dependents(ids, 2 * MOST_JOBS))]);
    const [fresh, most] = [[...near].filter((id) => !found.has(id)), MOST_JOBS - found.size];
    truncated = fresh.length > most;
    frontier = await history.jobsById(fresh.slice(0, most), "outline");
    for (const job of frontier) found.set(job.record.id, job);
  }
  const jobs = [...found.values()].sort((a, b) => a.record.arrival - b.record.arrival);
  return {
    jobs: jobs.map(({ record: { id, name, state } }) => ({ id, name, state })),
    edges: jobs.flatMap(({ record, definition: { spec } }) =>
      (spec.after ?? []).flatMap(({ job, condition }) =>
        found.has(job) ? [{ from: job, to: record.id, condition }] : [],
      ),
    ),
    truncated,
  };
}
