// Deleting a job that has ended. A retry goes on with the volumes and the succeeded tasks of the jobs before it, so
// those stay until the retry is deleted too.
import type { JobRecord, Remains, StoredJob } from "../../store/records.ts";
import type { World } from "../world.ts";
import { collectVolumesLater } from "./collection.ts";
import { jobById } from "./lookup.ts";

/**
 * The caller must hold `world.jobs.lockEnded`, have read the record under it, and if the job has a retry, keep it
 * until the change is stored. Answers with what the job's clusters are to remove.
 */
export async function eraseEnded(world: World, record: JobRecord): Promise<readonly Remains[]> {
  const { ledger, jobs } = world;
  const { id, retriedBy, volumesOf } = record;
  const earlier = await jobsBefore(world, record);
  const retry = retriedBy === undefined ? undefined : (await jobById(world, retriedBy))?.record;
  if (!retry || jobs.erasing.has(retry.id)) {
    giveVolumesBack(world, record, earlier);
    return erase(world, record);
  }

  for (const { record: before } of earlier) {
    ledger.changes.jobs.set(before.id, { ...before, retriedBy });
  }
  const isUsed = ({ job }: Remains): boolean => job === retry.volumesOf || (retry.continues?.includes(job) ?? false);
  const remains = remainsOf(record);
  retry.keeps = [...(retry.keeps ?? []), ...remains.filter(isUsed)];
  ledger.changes.jobs.set(retry.id, retry);
  if (retry.continues) ledger.changes.inheritedTasks.push({ from: id, to: retry.id });
  const handedOn = volumesOf === retry.volumesOf ? { ...record, volumesOf: undefined } : record;
  return erase(
    world,
    handedOn,
    remains.filter((each) => !isUsed(each)),
  );
}

/** Those whose retry the job is: the one that it was made from, or if that has been deleted, one before. */
export async function jobsBefore({ history, jobs }: World, record: JobRecord): Promise<StoredJob[]> {
  const { id, retryOf, continues = [], volumesOf } = record;
  const earlier = await history.jobsById([...new Set([retryOf ?? [], continues, volumesOf ?? []].flat())]);
  return earlier.filter(({ record }) => record.retriedBy === id && !jobs.erasing.has(record.id));
}

/** A retry that is deleted leaves its volumes to the job that it had them from, which can then be retried again. */
export function giveVolumesBack(world: World, record: JobRecord, earlier: readonly StoredJob[]): void {
  const { volumesOf, cluster = "", finishedAtMs } = record;
  const before = earlier.find(({ record }) => (record.volumesOf ?? record.id) === volumesOf);
  if (volumesOf === undefined || !before) return;
  if (finishedAtMs === undefined || world.cleanups.isAhead(cluster, volumesOf))
    collectVolumesLater(world, before, cluster);
  record.volumesOf = undefined;
}

/** For a job that no retry continues. What clusters have of it is found by its id, so a namesake is never touched. */
export function erase(world: World, record: JobRecord, remains = remainsOf(record)): readonly Remains[] {
  const { id, name, cluster, volumesOf, objects } = record;
  world.ledger.changes.jobs.set(id, undefined);
  world.jobs.erasing.add(id);
  world.ledger.afterCommit(() => world.jobs.erasing.delete(id));
  world.ledger.record({ kind: "Job", name, job: id, event: "Deleted" });
  if (volumesOf !== undefined && cluster !== undefined && !remains.some(({ job }) => job === volumesOf)) {
    world.cleanups.add({ cluster, job: volumesOf, action: "collect", dueAtMs: 0 });
  }
  for (const { job, clusters } of remains) {
    for (const cluster of clusters) world.cleanups.add({ cluster, job, action: "purge", dueAtMs: 0, objects });
  }
  return remains;
}

export function remainsOf({ id, clustersUsed, keeps = [] }: JobRecord): Remains[] {
  return [...keeps, { job: id, clusters: clustersUsed }];
}
