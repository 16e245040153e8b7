import { Alarms } from "../../runtime/alarms.ts";
import type { CleanupRecord } from "../../store/records.ts";
import type { World } from "../world.ts";

/** What is still to be removed from clusters. It is stored, so neither a restart nor an outage loses any. */
export class Cleanups {
  readonly #byCluster = new Map<string, Map<string, CleanupRecord>>();
  readonly #alarms: Alarms<CleanupRecord>;

  constructor(private readonly world: World) {
    this.#alarms = new Alarms(world.clock, ({ cluster, job }) =>
      world.clusters.link(cluster)?.dispatcher?.cleanups.add(job),
    );
  }

  /** Replaces any other for the same job and cluster. */
  add(cleanup: CleanupRecord): void {
    this.world.ledger.changes.cleanups.set(cleanup, true);
    this.#drop(cleanup);
    this.world.ledger.afterCommit(() => this.adopt(cleanup));
  }

  adopt(cleanup: CleanupRecord): void {
    const { cluster, job, dueAtMs } = cleanup;
    this.#drop(cleanup);
    this.#byCluster.set(cluster, (this.#byCluster.get(cluster) ?? new Map()).set(job, cleanup));
    this.#alarms.set(cleanup, dueAtMs);
  }

  /** The cluster can be reached again. */
  resume(cluster: string): void {
    for (const cleanup of this.#byCluster.get(cluster)?.values() ?? []) this.#alarms.set(cleanup, cleanup.dueAtMs);
  }

  /** Undefined if there is none whose time has come. */
  due(cluster: string, job: string): CleanupRecord | undefined {
    const cleanup = this.#byCluster.get(cluster)?.get(job);
    return cleanup && !this.#alarms.has(cleanup) ? cleanup : undefined;
  }

  finish(cleanup: CleanupRecord): void {
    if (this.#byCluster.get(cleanup.cluster)?.get(cleanup.job) !== cleanup) return;
    this.#drop(cleanup);
    this.world.ledger.changes.cleanups.set(cleanup, false);
    if (cleanup.event) this.world.ledger.record(cleanup.event);
    this.world.ledger.wake(1000);
  }

  /** Whether the job's pods and volumes are still to be collected, and that cannot have begun. */
  isAhead(cluster: string, job: string): boolean {
    return (this.#byCluster.get(cluster)?.get(job)?.dueAtMs ?? 0) > this.world.clock.now();
  }

  cancel(cluster: string, job: string): void {
    const cleanup = this.#byCluster.get(cluster)?.get(job);
    if (!cleanup) return;
    this.#drop(cleanup);
    this.world.ledger.changes.cleanups.set(cleanup, false);
  }

  close(): void {
    this.#alarms.clear();
  }

  #drop({ cluster, job }: CleanupRecord): void {
    const old = this.#byCluster.get(cluster)?.get(job);
    if (old) this.#alarms.set(old, undefined);
    this.#byCluster.get(cluster)?.delete(job);
  }
}
