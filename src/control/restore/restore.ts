import type { Executor } from "../../executors/contract.ts";
import { MusterError } from "../../model/errors.ts";
import { list } from "../../model/wording.ts";
import { RESTORE, type RestoreRecord } from "../../store/restore.ts";
import type { LiveCluster } from "../clusters/index.ts";
import type { AnyObservation, LiveJob } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { type AdoptionDeps, adopt } from "./adoption.ts";
import { type SurveyDeps, survey } from "./survey.ts";

/** Which clusters have been read since the database was restored, if it was. */
export class Restore {
  constructor(
    private readonly deps: SurveyDeps & AdoptionDeps & Pick<Kernel, "committer">,
    private record: RestoreRecord | undefined,
  ) {}

  /** The clusters where the job may have tasks that are not on record. */
  unreadFor({ definition, record }: LiveJob): string[] {
    const { catalog } = this.deps;
    const own = record.cluster !== undefined && catalog.clusters.has(record.cluster) ? [record.cluster] : [];
    return [...new Set([...own, ...catalog.clustersFor(definition)])].filter((name) => this.isUnread(name));
  }

  /** Throws while one of the job's clusters is unread, since the job may be running there. */
  checkMayRelease(job: LiveJob): void {
    const unread = this.unreadFor(job);
    if (unread.length === 0) return;
    const why = `it may be running on ${list(unread, "or")}, which has not been reached since the restore`;
    throw new MusterError("Conflict", `job ${job.record.name} cannot be resumed yet: ${why}`);
  }

  isUnread(cluster: string): boolean {
    return this.record !== undefined && !this.record.read.includes(cluster);
  }

  /** Surveys the cluster, and returns the change that adopts its tasks. */
  async prepareAdoption(
    cluster: LiveCluster,
    executor: Pick<Executor, "describeTask">,
    listing: readonly AnyObservation[],
  ): Promise<() => void> {
    const { deps } = this;
    const found = await survey(deps, executor, listing);
    return () => {
      adopt(deps, cluster, found);
      this.record = { read: [...(this.record?.read ?? []), cluster.name] };
      deps.committer.changes.collections.set(RESTORE, "restore", this.record);
    };
  }
}
