import { merged, showRange } from "../../model/indexes.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Group } from "../../model/schemas/job.ts";
import type { StoredJob } from "../../store/records.ts";
import type { Catalog, Cleanups } from "../clusters/index.ts";
import { type Jobs, killJob, type LiveJob } from "../jobs/index.ts";
import type { FoundTask } from "./survey.ts";
import { RESTORED } from "./unknown-ends.ts";

/** No user's name has a ":", so only admins manage these jobs. */
const OWNER = "restore:unknown";
/** Nobody could start an unknown job again, so nothing in its queue may preempt it, and its volumes must stay. */
const TERMS = { gang: "none", retries: 0, priority: 2 ** 31 - 1, gracePeriod: "30s", ttl: "3650d" } as const;

/**
 * Stands for a job that was submitted after the backup and still runs. All that is known of it is its tasks, but with
 * a record they are counted, have logs, and can be cancelled. A swarm's members get none, and so are stopped: their
 * swarm may be applied again, and its items would then have two owners.
 */
export function makeUnknownJob(
  jobs: Jobs,
  { queues }: Catalog,
  cluster: string,
  id: string,
  tasks: readonly FoundTask[],
): LiveJob | undefined {
  const [queue] = queues.has("default") ? ["default"] : queues.keys();
  const running = tasks.filter(({ hasEnded }) => !hasEnded);
  if (queue === undefined || running.length === 0 || running.some(({ isMember }) => isMember)) return undefined;
  const groups = [...new Set(tasks.map(({ group }) => group))].map((name): Group => {
    const ofGroup = tasks.filter(({ group }) => group === name);
    const { resources = {} } = ofGroup.find(({ hasEnded }) => !hasEnded) ?? {};
    return { name, replicas: (ofGroup.at(-1)?.index ?? 0) + 1, resources };
  });
  // Tasks that the cluster does not have count as made, so the job never starts them.
  const made = groups.map(({ name, replicas }) => replicas - tasks.filter(({ group }) => group === name).length);
  // A count passes over the lowest indexes only, so an array that has gaps further up is given just those that it has.
  const [only, second] = groups;
  const hasGaps = only && !second && tasks.some(({ index }) => index < (made[0] ?? 0));
  const ranges = merged(tasks.map(({ index }) => [index, index]));
  const size = hasGaps &&
    ranges.length <= LIMITS.indexRanges && {
      groups: [{ ...only, replicas: tasks.length }],
      indexes: ranges.map(showRange).join(),
    };
  const spec = { ...TERMS, queue, groups, clusters: [cluster], ...size };
  const definition = { kind: "batch", spec, fromOwnMachine: false };
  const job = jobs.create({ id, name: `unknown-${id}`, owner: OWNER, definition, awaiting: [] });
  job.update({ restored: "held", made: size ? [0] : made });
  return job;
}

export function isUnknown({ record }: StoredJob): boolean {
  return record.owner === OWNER;
}

/** An unknown job whose tasks use the volumes of a job on record is that job's retry, so that job has ended. */
export function linkUnknownRetry(
  jobs: Jobs,
  cleanups: Cleanups,
  job: LiveJob,
  { record, definition }: StoredJob,
): void {
  const live = jobs.get(record.id);
  const { id, cluster = "", volumesOf = id } = live?.record ?? record;
  job.revise({ ...job.definition, spec: { ...job.spec, volumes: definition.spec.volumes } });
  job.update({ retryOf: id, volumesOf });
  cleanups.cancel(cluster, volumesOf);
  jobs.amend(record, { retriedBy: job.id });
  if (!live) return;
  live.update({ mayHaveEnded: true, clustersUsed: job.record.clustersUsed });
  killJob(live, { reason: RESTORED, message: `it ended after the backup, and was retried as ${job.id}` });
}
