import type { Actor } from "../../../auth/actor.ts";
import { GPU } from "../../../model/gpus.ts";
import { JOB_STATE_GROUPS } from "../../../model/lifecycles/job.ts";
import { IDLE_BELOW } from "../../../model/measured-use.ts";
import { toNumber } from "../../../model/quantity.ts";
import { addTo, NOTHING, toResources } from "../../../model/resources.ts";
import type { Summary, SummaryQuery } from "../../../model/schemas/insights.ts";
import type { Shape } from "../../../scheduler/types.ts";
import type { Reading } from "../../../store/readers.ts";
import type { Holding, Jobs, LiveJob, LiveTask } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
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

/** What the tasks of one holding have. */
class Held {
  readonly used = new Map<string, bigint>();
  measuredGpus = 0;
  idleGpus = 0;

  add({ allocation, gauge, gpuCount }: LiveTask, nowMs: number): void {
    const resources = allocation?.shape.resources ?? NOTHING;
    addTo(this.used, resources);
    for (const { utilization } of gauge?.current(nowMs)?.gpus ?? []) {
      if (utilization === undefined) continue;
      // A share of a GPU counts by its size.
      const size = toNumber(resources.get(GPU)) / gpuCount;
      this.measuredGpus += size;
      if (utilization < IDLE_BELOW) this.idleGpus += size;
    }
  }
}

/** Summarizes live work only, so it does not read the database. */
export async function summarize(
  deps: ViewDeps & Reading & Pick<Kernel, "clock">,
  actor: Actor,
  query: SummaryQuery,
): Promise<Summary> {
  const { jobs, pace, clock } = deps;
  const nowMs = clock.now();
  const held = new Map<Holding | undefined, Held>();
  await paced(pace, [...jobs.tasks.values()], (task) => {
    if (!task.allocation) return;
    const holding = jobs.census.holdingOf(task.job);
    const sum = held.get(holding) ?? new Held();
    held.set(holding, sum);
    sum.add(task, nowMs);
  });
  const summary: Summary = { runningJobs: 0, waitingJobs: 0, jobs: {}, longestWaiting: [], users: [] };
  await paced(pace, [...jobs.census.holdings()], (holding) => {
    const { queue, user, states } = holding;
    const counts = countJobs([holding]);
    summary.runningJobs += counts.runningJobs;
    summary.waitingJobs += counts.waitingJobs;
    let swarms = holding.size;
    for (const [state, count] of states) {
      if (count > 0) summary.jobs[state] = (summary.jobs[state] ?? 0) + count;
      swarms -= count;
    }
    const { used, measuredGpus, idleGpus } = held.get(holding) ?? new Held();
    const gpus = { measuredGpus, idleGpus: measuredGpus > 0 ? idleGpus : undefined };
    summary.users.push({ queue, user, ...counts, swarms, used: toResources(used), ...gpus });
  });
  const longest = longestWaiting(jobs, Math.min(summary.jobs.Accepted ?? 0, LONGEST_WAITING));
  // The count is taken again with the amount, so that both are of the same jobs.
  const requests = query.requests && (await sumRequests(deps));
  if (longest.length > 0) await deps.forecaster.refresh();
  return { ...summary, ...requests, longestWaiting: longest.map((job) => briefly(viewJob(deps, actor, job))) };
}

/** The scheduler's sums would not do: they lack jobs that are held or wait for others, and have running jobs' tasks. */
async function sumRequests({ jobs, pace }: ViewDeps & Reading): Promise<Pick<Summary, "waitingJobs" | "waitingFor">> {
  const tasks = new Map<Shape | undefined, number>();
  const add = (shape: Shape | undefined, count: number): void => void tasks.set(shape, (tasks.get(shape) ?? 0) + count);
  let waitingJobs = 0;
  await paced(pace, jobs.all(), (job) => {
    if (!QUEUED.has(job.state) || !job.isListed) return;
    waitingJobs++;
    for (const [at, shape] of job.shapes.entries()) add(shape, job.unmade(at));
    for (const { group, allocation } of job.tasks) if (!allocation) add(job.shapes[group], 1);
  });
  const sum = new Map<string, bigint>();
  await paced(pace, tasks, ([shape, count]) => addTo(sum, shape?.resources ?? NOTHING, count));
  return { waitingJobs, waitingFor: toResources(sum) };
}

function longestWaiting(jobs: Jobs, count: number): LiveJob[] {
  const found: LiveJob[] = [];
  // Jobs are kept in the order of their arrival.
  for (const job of jobs.all()) {
    if (found.length === count) break;
    if (job.state === "Accepted" && job.isListed && job.record.heldBy === undefined) found.push(job);
  }
  return found;
}
