import { MusterError, messageOf } from "../../model/errors.ts";
import { list, plural } from "../../model/wording.ts";
import { sleep } from "../../runtime/clock.ts";
import type { Remains, StoredJob } from "../../store/records.ts";
import { eraseEnded, giveVolumesBack, jobsBefore, remainsOf } from "../jobs/erase.ts";
import type { LiveJob } from "../jobs/live-job.ts";
import { noSuch, requireCluster } from "../jobs/lookup.ts";
import { isTakenIn } from "../jobs/queues.ts";
import { killJob } from "../jobs/stopping.ts";
import { jobsOn } from "../loop/observations.ts";
import { requireOwner } from "../planning/queues-and-clusters.ts";
import type { Actor, World } from "../world.ts";

const DISCARD_PATIENCE_MS = 15_000;

/** A job that has not ended is cancelled first, so that those that wait for it are told. Answers with what its clusters are to remove. */
export async function deleteJob(
  world: World,
  actor: Actor,
  { record }: StoredJob,
  force: boolean,
): Promise<readonly Remains[]> {
  const earlier = record.volumesOf === undefined ? [] : await jobsBefore(world, record);
  const job = record.finishedAtMs === undefined ? world.jobs.get(record.id) : undefined;
  if (!job) return eraseEnded(world, record);
  const elsewhere = record.joint?.members.reduce((sum, { counts }) => sum + (counts?.Bound ?? 0), 0) ?? 0;
  const running = [...job.tasks].filter(({ hold }) => hold).length + elsewhere;
  if (running > 0 && !force) {
    const why = `job ${record.name} has ${plural(running, "running task")}`;
    throw new MusterError("Conflict", `${why}; cancel it first, or use --force to stop and delete it`);
  }
  record.deleteWhenDone = true;
  giveVolumesBack(world, record, earlier);
  world.jobs.save(job);
  if (record.state !== "Skipped") killJob(world, job, { reason: "Deleted", message: `deleted by ${actor.user}` });
  return remainsOf(record);
}

/** Has a deleted job's clusters end its tasks and remove its files at once. The stored clean-up asks them again. */
export async function discardFiles(world: World, remains: readonly Remains[]): Promise<void> {
  const patience = new AbortController();
  const purges = remains.flatMap(({ job: id, clusters }) =>
    clusters.map((cluster) =>
      world.clusters
        .link(cluster)
        ?.executor?.purge?.(id)
        .catch((error: unknown) =>
          world.log.warn({ cluster, id, cause: messageOf(error) }, "cannot free a job's files"),
        ),
    ),
  );
  await Promise.race([Promise.all(purges), sleep(world.clock, DISCARD_PATIENCE_MS, patience.signal)]);
  patience.abort();
}

export function deleteQueue(world: World, name: string, force: boolean): void {
  const subtree = world.queues.subtree(name);
  if (subtree.length === 0) throw noSuch("queue", name, world.clusters.catalog.queues.keys());
  for (const record of subtree) requireOwner(record, "api", "delete");
  const names = new Set(subtree.map((record) => record.name));
  const jobs = [...world.jobs.all()].filter((job) => names.has(job.record.queue) && isTakenIn(job));
  const children = [...names].filter((other) => other !== name);
  const has = [...countByState(jobs), ...(children.length > 0 ? [`the queues ${list(children)} under it`] : [])];
  if (has.length > 0 && !force) {
    const advice = "with --force it takes no new jobs, and goes once those it has have ended";
    throw new MusterError("Conflict", `queue ${name} has ${list(has)}; ${advice}`);
  }
  for (const record of subtree) if (!record.draining) world.queues.put({ ...record, draining: true });
  for (const record of subtree) world.queues.removeDrained(record.name);
}

export function deleteCluster(world: World, name: string, force: boolean): void {
  const link = requireCluster(world, name);
  const has = countByState(jobsOn(world, name).filter((job) => job.state !== "Suspended" || job.tasks.size > 0));
  if (has.length > 0 && !force) {
    const advice = "pause it and let them end, or use --force to stop watching them and leave them running";
    throw new MusterError("Conflict", `cluster ${name} has ${list(has)}; ${advice}`);
  }
  world.clusters.remove(link);
  world.declared.letGo(name);
}

function countByState(jobs: readonly LiveJob[]): string[] {
  const counts = new Map<string, number>();
  for (const { state, definition } of jobs) {
    const noun = definition.swarm ? "swarm" : `${state} job`;
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  return [...counts].map(([noun, count]) => plural(count, noun));
}
