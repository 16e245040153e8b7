import type { Executor } from "../../executors/contract.ts";
import { RESTORE, type RestoreRecord } from "../../store/restore.ts";
import type { LiveJob } from "../jobs/live-job.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import type { Seen } from "../loop/observations.ts";
import type { World } from "../world.ts";
import { adopt } from "./adoption.ts";
import { survey } from "./survey.ts";

/** Which clusters have been read since the database was restored, if it was. */
export class Restore {
  constructor(
    private readonly world: World,
    private record: RestoreRecord | undefined,
  ) {}

  /** The clusters where the job may have tasks that are not on record. */
  unreadFor({ definition, record }: LiveJob): string[] {
    const { catalog } = this.world.clusters;
    const own = record.cluster !== undefined && catalog.clusters.has(record.cluster) ? [record.cluster] : [];
    return [...new Set([...own, ...catalog.clustersFor(definition)])].filter((name) => this.isUnread(name));
  }

  isUnread(cluster: string): boolean {
    return this.record !== undefined && !this.record.read.includes(cluster);
  }

  /** Reads what it needs, and answers with the change that adopts the cluster's tasks. */
  async prepareAdoption(
    link: ClusterLink,
    executor: Pick<Executor, "describeTask">,
    backlog: readonly Seen[],
  ): Promise<() => void> {
    const { world } = this;
    const found = await survey(world, executor, backlog);
    return () => {
      adopt(world, link, found);
      this.record = { read: [...(this.record?.read ?? []), link.name] };
      world.ledger.changes.shelves.set(RESTORE, "restore", this.record);
    };
  }
}
