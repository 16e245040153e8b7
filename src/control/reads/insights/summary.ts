import type { Actor } from "../../../auth/actor.ts";
import { JOB_STATE_GROUPS } from "../../../model/lifecycles/job.ts";
import { addTo, NOTHING, toResources } from "../../../model/resources.ts";
import type { Summary } from "../../../model/schemas/insights.ts";
import type { Reading } from "../../../store/readers.ts";
import type { Holding, Jobs, LiveJob } from "../../jobs/index.ts";
import { briefly, type ViewDeps, viewJob } from "../job-views.ts";
import { paced } from "../reading.ts";

const LONGEST_WAITING = 8;
const [QUEUED, ACTIVE] = [new Set(JOB_STATE_GROUPS.queued), new Set(JOB_STATE_GROUPS.active)];

type JobCounts = Pick<Summary, "runningJobs" | "waitingJobs">;

export function countJobs(holdings: Iterable<Holding>): JobCounts {
  const counts = { runningJobs: 0, waitingJobs: 0 };
  for (const { states } of holdings) {
    for (const [state, count] of states) {
      if (ACTIVE.has(state)) counts.runningJobs += count;
      else if (QUEUED.has(state)) counts.waitingJobs += count;
    }
  }
  return counts;
}

/** Summarizes live work only, so it does not read the database. */
export async function summarize(deps: ViewDeps & Reading, actor: Actor): Promise<Summary> {
  const { census, tasks } = deps.jobs;
  const used = new Map<Holding | undefined, Map<string, bigint>>();
  await paced(deps.pace, [...tasks.values()], ({ job, allocation }) => {
    if (!allocation) return;
    const holding = census.holdingOf(job);
    const sum = used.get(holding) ?? new Map<string, bigint>();
    used.set(holding, sum);
    addTo(sum, allocation.shape.resources);
  });
  const summary: Summary = { runningJobs: 0, waitingJobs: 0, jobs: {}, longestWaiting: [], users: [] };
  await paced(deps.pace, [...census.holdings()], (holding) => {
    const { queue, user, states } = holding;
    const { runningJobs, waitingJobs } = countJobs([holding]);
    summary.runningJobs += runningJobs;
    summary.waitingJobs += waitingJobs;
    for (const [state, count] of states) if (count > 0) summary.jobs[state] = (summary.jobs[state] ?? 0) + count;
    summary.users.push({ queue, user, runningJobs, waitingJobs, used: toResources(used.get(holding) ?? NOTHING) });
  });
  const longest = longestWaiting(deps.jobs, Math.min(summary.jobs.Accepted ?? 0, LONGEST_WAITING));
  if (longest.length > 0) await deps.forecaster.refresh();
  return { ...summary, longestWaiting: longest.map((job) => briefly(viewJob(deps, actor, job))) };
}

function longestWaiting(jobs: Jobs, count: number): LiveJob[] {
  const found: LiveJob[] = [];
  // Jobs are kept in the order of their arrival.
  for (const job of jobs.all()) {
    if (found.length === count) break;
    if (job.state === "Accepted" && job.isListed) found.push(job);
  }
  return found;
}
