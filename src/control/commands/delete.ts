import type { Actor } from "../../auth/actor.ts";
import { MusterError, messageOf, noSuch } from "../../model/errors.ts";
import { list, plural } from "../../model/wording.ts";
import { sleep } from "../../runtime/clock.ts";
import type { Remains, StoredJob } from "../../store/records.ts";
import type { Clusters } from "../clusters/index.ts";
import type { DeclaredObjects } from "../declared/index.ts";
import { type Eraser, isTakenIn, type Jobs, killJob, type LiveJob, type Queues, remainsOf } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { ClusterWatchers } from "../loop/index.ts";
import { requireOwner } from "../planning/index.ts";

const DISCARD_TIMEOUT_MS = 15_000;

export interface DeleteDeps extends Pick<Kernel, "clock" | "log"> {
  readonly jobs: Jobs;
  readonly eraser: Eraser;
  readonly queues: Queues;
  readonly clusters: Clusters;
  readonly watchers: ClusterWatchers;
  readonly declaredObjects: DeclaredObjects;
}

/** Returns what clusters are to remove. A live job is cancelled first, so that its dependents are told. */
export async function deleteJob(
  { jobs, eraser }: DeleteDeps,
  actor: Actor,
  { record }: StoredJob,
  force: boolean,
): Promise<readonly Remains[]> {
  const earlier = record.volumesOf === undefined ? [] : await eraser.jobsBefore(record);
  const job = record.finishedAtMs === undefined ? jobs.get(record.id) : undefined;
  if (!job) return eraser.eraseEnded(record);
  const running = runningTasksOf(job);
  if (running > 0 && !force) {
    const why = `job ${record.name} has ${plural(running, "running task")}`;
    throw new MusterError("Conflict", `${why}; cancel it first, or use --force to stop and delete it`);
  }
  job.update({ deleteWhenDone: true, saving: undefined });
  if (eraser.giveVolumesBack(record, earlier)) job.update({ volumesOf: undefined });
  if (record.state !== "Skipped") killJob(job, { reason: "Deleted", message: `deleted by ${actor.user}` });
  return remainsOf(record);
}

/** Counts the tasks that run, here and at other parties. */
export function runningTasksOf(job: LiveJob): number {
  const elsewhere = job.workload.tasksElsewhere?.(job).reduce((sum, { Bound = 0 }) => sum + Bound, 0) ?? 0;
  return [...job.tasks].filter(({ allocation }) => allocation).length + elsewhere;
}

/** Has a deleted job's clusters end its tasks and remove its files at once. The stored clean-up asks them again. */
export async function discardFiles({ clusters, clock, log }: DeleteDeps, remains: readonly Remains[]): Promise<void> {
  const timeout = new AbortController();
  const purge = (cluster: string, id: string): Promise<void> | undefined =>
    clusters
      .get(cluster)
      ?.executor?.purge?.(id)
      .catch((error: unknown) => log.warn({ cluster, id, cause: messageOf(error) }, "cannot free a job's files"));
  const purges = remains.flatMap((each) => each.clusters.map((cluster) => purge(cluster, each.job)));
  await Promise.race([Promise.all(purges), sleep(clock, DISCARD_TIMEOUT_MS, timeout.signal)]);
  timeout.abort();
}

export function deleteQueue(deps: DeleteDeps, name: string, force: boolean): void {
  const subtree = deps.queues.subtree(name);
  if (subtree.length === 0) throw noSuch("queue", name, deps.clusters.catalog.queues.keys());
  for (const record of subtree) requireOwner(record, "api", "delete");
  const names = new Set(subtree.map((record) => record.name));
  const jobs = [...deps.jobs.all()].filter((job) => names.has(job.record.queue) && isTakenIn(job));
  const children = [...names].filter((other) => other !== name);
  const has = [...countByState(jobs), ...(children.length > 0 ? [`the queues ${list(children)} under it`] : [])];
  if (has.length > 0 && !force) {
    const advice = "with --force it takes no new jobs, and goes once those it has have ended";
    throw new MusterError("Conflict", `queue ${name} has ${list(has)}; ${advice}`);
  }
  for (const record of subtree) if (!record.draining) deps.queues.put({ ...record, draining: true });
  for (const record of subtree) deps.queues.removeDrained(record.name);
}

export function deleteCluster(deps: DeleteDeps, name: string, force: boolean): void {
  const cluster = deps.clusters.require(name);
  const has = countByState(deps.jobs.on(name).filter((job) => job.state !== "Suspended" || job.tasks.size > 0));
  if (has.length > 0 && !force) {
    const advice = "pause it and let them end, or use --force to stop watching them and leave them running";
    throw new MusterError("Conflict", `cluster ${name} has ${list(has)}; ${advice}`);
  }
  deps.watchers.remove(cluster);
  deps.declaredObjects.letGo(name);
}

function countByState(jobs: readonly LiveJob[]): string[] {
  const counts = new Map<string, number>();
  for (const job of jobs) {
    const noun = job.workload.standsFor?.(job).kind.toLowerCase() ?? `${job.state} job`;
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  return [...counts].map(([noun, count]) => plural(count, noun));
}
