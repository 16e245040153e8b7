import type { JobRecord, Remains, StoredJob } from "../../store/records.ts";
import type { Cleanups } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Jobs } from "./jobs.ts";
import type { JobLookup } from "./lookup.ts";
import { collectVolumesLater } from "./ttl.ts";

interface EraserDeps extends Pick<Kernel, "committer" | "history"> {
  readonly jobs: Jobs;
  readonly lookup: JobLookup;
  readonly cleanups: Cleanups;
  /** Called once a deletion is stored. */
  erased(): void;
  needsTrimming(job: string): Promise<boolean>;
}

/**
 * Deletes jobs that have ended. A retry goes on with the volumes and the succeeded tasks of the jobs before it, so
 * those stay until the retry is deleted too.
 */
export class Eraser {
  constructor(private readonly deps: EraserDeps) {}

  /**
   * Deletes most of a long history, a part with each commit, so that erasing the job then holds up nobody. If nothing
   * can be stored it gives up, since erasing must work on a full disk.
   */
  async trim({ id, finishedAtMs, retriedBy }: JobRecord): Promise<void> {
    const { committer, needsTrimming } = this.deps;
    // A retry inherits the tasks that succeeded.
    if (finishedAtMs === undefined || retriedBy !== undefined) return;
    while (!committer.failure && (await needsTrimming(id))) {
      committer.changes.trimmed.push(id);
      await committer.flush().catch(() => undefined);
    }
  }

  /**
   * The caller must hold `jobs.lockEnded`, have read the record under it, and if the job has a retry, keep the lock
   * until the change is stored. Answers with what the job's clusters are to remove.
   */
  async eraseEnded(record: JobRecord): Promise<readonly Remains[]> {
    const { committer, jobs, lookup } = this.deps;
    const { id, retriedBy, volumesOf } = record;
    await this.trim(record);
    const earlier = await this.jobsBefore(record);
    const retry = retriedBy === undefined ? undefined : (await lookup.byId(retriedBy))?.record;
    if (!retry || jobs.erasing.has(retry.id)) {
      return this.erase(this.giveVolumesBack(record, earlier) ? { ...record, volumesOf: undefined } : record);
    }
    for (const before of earlier) jobs.amend(before.record, { retriedBy });
    const isUsed = ({ job }: Remains): boolean => job === retry.volumesOf || (retry.continues?.includes(job) ?? false);
    const remains = remainsOf(record);
    jobs.amend(retry, { keeps: [...(retry.keeps ?? []), ...remains.filter(isUsed)] });
    if (retry.continues) committer.changes.inheritedTasks.push({ from: id, to: retry.id });
    const unused = remains.filter((each) => !isUsed(each));
    return this.erase(volumesOf === retry.volumesOf ? { ...record, volumesOf: undefined } : record, unused);
  }

  /** The jobs whose retry this one is: the one that it was made from, or if that has been deleted, one before. */
  async jobsBefore({ id, retryOf, continues = [], volumesOf }: JobRecord): Promise<StoredJob[]> {
    const earlier = await this.deps.history.jobsById([...new Set([retryOf ?? [], continues, volumesOf ?? []].flat())]);
    return earlier.filter(({ record }) => record.retriedBy === id && !this.deps.jobs.erasing.has(record.id));
  }

  /** A deleted retry leaves its volumes to the job that it had them from, which can then be retried again. */
  giveVolumesBack({ volumesOf, cluster = "", finishedAtMs }: JobRecord, earlier: readonly StoredJob[]): boolean {
    const { cleanups } = this.deps;
    const before = earlier.find(({ record }) => (record.volumesOf ?? record.id) === volumesOf);
    if (volumesOf === undefined || !before) return false;
    if (finishedAtMs === undefined || cleanups.isAhead(cluster, volumesOf))
      collectVolumesLater(cleanups, before, cluster);
    return true;
  }

  /** Deletes a job that no retry continues. Clusters find what they have of it by its id, so a namesake is safe. */
  erase(record: JobRecord, remains = remainsOf(record)): readonly Remains[] {
    const { jobs, cleanups } = this.deps;
    const { cluster, volumesOf, objects } = record;
    jobs.erase(record);
    this.deps.committer.afterCommit(this.deps.erased);
    if (volumesOf !== undefined && cluster !== undefined && !remains.some(({ job }) => job === volumesOf)) {
      cleanups.add({ cluster, job: volumesOf, action: "collect", dueAtMs: 0 });
    }
    for (const { job, clusters } of remains) {
      for (const cluster of clusters) cleanups.add({ cluster, job, action: "purge", dueAtMs: 0, objects });
    }
    return remains;
  }
}

export function remainsOf({ id, clustersUsed, keeps = [] }: JobRecord): Remains[] {
  return [...keeps, { job: id, clusters: clustersUsed }];
}
