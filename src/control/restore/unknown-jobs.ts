import type { Group } from "../../model/schemas/job.ts";
import type { StoredJob } from "../../store/records.ts";
import type { LiveJob } from "../jobs/live-job.ts";
import { killJob } from "../jobs/stopping.ts";
import { createJob } from "../planning/new-jobs.ts";
import { RESTORED } from "../workloads/batch/restored.ts";
import type { World } from "../world.ts";
import type { FoundTask } from "./survey.ts";

/** No user's name has a ":", so only admins manage these jobs. */
const OWNER = "restore:unknown";
/** Nobody could start such a job again, so nothing in its queue may displace it, and its volumes must stay. */
const TERMS = { gang: "none", retries: 0, priority: 2 ** 31 - 1, gracePeriod: "30s", ttl: "3650d" } as const;

/**
 * Stands for a job that was submitted after the backup and still runs. All that is known of it is its tasks, but with
 * a record they are counted, have logs, and can be cancelled. A swarm's members get none, and so are stopped: their
 * swarm may be applied again, and its items would then have two owners.
 */
export function makeUnknownJob(
  world: World,
  cluster: string,
  id: string,
  tasks: readonly FoundTask[],
): LiveJob | undefined {
  const { queues } = world.clusters.catalog;
  const [queue] = queues.has("default") ? ["default"] : queues.keys();
  const running = tasks.filter(({ hasEnded }) => !hasEnded);
  if (queue === undefined || running.length === 0 || running.some(({ isMember }) => isMember)) return undefined;
  const groups = [...new Set(tasks.map(({ group }) => group))].map((name): Group => {
    const ofGroup = tasks.filter(({ group }) => group === name);
    const { resources = {} } = ofGroup.find(({ hasEnded }) => !hasEnded) ?? {};
    return { name, replicas: (ofGroup.at(-1)?.index ?? 0) + 1, resources };
  });
  const definition = { spec: { ...TERMS, queue, groups, clusters: [cluster] }, fromOwnMachine: false };
  const job = createJob(world, { id, name: `unknown-${id}`, owner: OWNER, definition, awaiting: [] });
  job.record.restored = "held";
  // The tasks that are not there are none of its business.
  job.record.made = groups.map(({ name, replicas }) => replicas - tasks.filter(({ group }) => group === name).length);
  return job;
}

export function isUnknown({ record }: StoredJob): boolean {
  return record.owner === OWNER;
}

/** Its tasks use the volumes of a job on record, so it is that job's retry, and that job has ended. */
export function linkUnknownRetry(world: World, job: LiveJob, { record, definition }: StoredJob): void {
  const live = world.jobs.get(record.id);
  const { id, cluster = "", volumesOf = id } = live?.record ?? record;
  job.definition = { ...job.definition, spec: { ...job.spec, volumes: definition.spec.volumes } };
  world.ledger.changes.definitions.set(job.id, job.definition);
  Object.assign(job.record, { retryOf: id, volumesOf });
  world.cleanups.cancel(cluster, volumesOf);
  if (!live) return void world.ledger.changes.jobs.set(id, { ...record, retriedBy: job.id });
  Object.assign(live.record, { retriedBy: job.id, mayHaveEnded: true, clustersUsed: job.record.clustersUsed.slice() });
  killJob(world, live, { reason: RESTORED, message: `it ended after the backup, and was retried as ${job.id}` });
}
