import type { ClusterRecord } from "../../store/records.ts";
import type { LiveJob, LiveTask } from "../jobs/live-job.ts";
import { ClusterLink, type LinkSettings } from "../loop/cluster-watcher.ts";
import type { World } from "../world.ts";
import type { Catalog } from "./catalog.ts";

/** Every cluster's link. Each runs by itself, so one that is slow or down delays no other. */
export class Clusters {
  readonly #links = new Map<string, ClusterLink>();
  readonly #closing = new Set<Promise<void>>();
  #unstoredReleases = 0;

  constructor(
    private readonly world: World,
    readonly catalog: Catalog,
    private readonly settings: LinkSettings,
  ) {}

  link(name: string | undefined): ClusterLink | undefined {
    return this.#links.get(name ?? "");
  }

  /** By name. */
  all(): ClusterLink[] {
    return [...this.#links.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  adopt(record: ClusterRecord): void {
    this.catalog.clusters.set(record.name, record);
    const link = this.#links.get(record.name);
    if (link) link.update(record);
    else this.#links.set(record.name, new ClusterLink(this.world, record, this.settings));
    this.world.jobs.touchAll();
  }

  put(record: ClusterRecord): void {
    const { name } = record;
    this.world.ledger.record({ kind: "Cluster", name, event: this.#links.has(name) ? "Updated" : "Created" });
    this.world.ledger.changes.clusters.set(name, record);
    this.adopt(record);
  }

  /** Stops watching it, and leaves its work alone. */
  remove(link: ClusterLink): void {
    const { name } = link;
    const closing = link.remove().finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
    this.#links.delete(name);
    this.catalog.clusters.delete(name);
    this.world.ledger.changes.clusters.set(name, undefined);
    this.world.ledger.record({ kind: "Cluster", name, event: "Deleted" });
    this.world.jobs.touchAll();
  }

  /** Has the task's state carried out, once it is stored. */
  dispatch({ record: { cluster, id } }: LiveTask): void {
    this.world.ledger.afterCommit(() => this.link(cluster)?.dispatcher?.tasks.add(id));
  }

  /** Has another's pod bound. That waits for no commit: if the server dies, the cluster says what happened. */
  bind({ record: { cluster, id } }: LiveTask): void {
    const add = (): void => this.link(cluster)?.dispatcher?.binds.add(id);
    if (this.#unstoredReleases > 0) this.world.ledger.afterCommit(add);
    else add();
  }

  /** Room has come free in a way that no cluster would tell of again. After a crash it would be taken twice. */
  holdBinds(): void {
    this.#unstoredReleases++;
    this.world.ledger.afterCommit(() => this.#unstoredReleases--);
  }

  /** Has the job's gang prepared, once its room is stored. */
  prepare({ record: { cluster, id } }: LiveJob): void {
    this.world.ledger.afterCommit(() => this.link(cluster)?.dispatcher?.gangs.add(id));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#closing, ...this.all().map((link) => link.close())]);
  }
}
