// Deleting a job that has ended. A retry goes on with the volumes and the succeeded tasks of the jobs before it, so
// those stay until the retry is deleted too.
import type { JobRecord, Remains } from "../../store/records.ts";
import { jobById } from "../lookup.ts";
import type { World } from "../world.ts";

/**
 * The caller must hold `world.jobs.lockEnded`, have read the record under it, and if the job has a retry, keep it
 * until the change is stored. Answers with what the job's clusters are to remove.
 */
export async function eraseEnded(world: World, record: JobRecord): Promise<readonly Remains[]> {
  const { ledger, history, jobs } = world;
  const { id, retriedBy, retryOf, continues = [], volumesOf } = record;
  if (retriedBy === undefined) return erase(world, record);
  const earlier = await history.jobsById([...new Set([retryOf ?? [], continues, volumesOf ?? []].flat())]);
  const retry = (await jobById(world, retriedBy))?.record;
  if (!retry || jobs.erasing.has(retry.id)) return erase(world, record);

  for (const { record: before } of earlier) {
    if (before.retriedBy === id && !jobs.erasing.has(before.id))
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
