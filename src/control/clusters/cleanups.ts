import { Alarms } from "../../runtime/alarms.ts";
import type { CleanupRecord } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Clusters } from "./clusters.ts";
import type { Connection, Operation } from "./connection.ts";

/** What is still to be removed from clusters. It is stored, so neither a restart nor an outage loses any. */
export class Cleanups {
  readonly #byCluster = new Map<string, Map<string, CleanupRecord>>();
  readonly #alarms: Alarms<CleanupRecord>;
  readonly #operation: Operation = { workers: 4, run: (job, connection) => this.#run(job, connection) };

  constructor(private readonly deps: Pick<Kernel, "clock" | "committer"> & { readonly clusters: Clusters }) {
    this.#alarms = new Alarms(deps.clock, ({ cluster, job }) =>
      deps.clusters.get(cluster)?.connection?.enqueue(this.#operation, job),
    );
  }

  dueIn(ms: number): number {
    return this.deps.clock.now() + ms;
  }

  /** Adds a clean-up, which replaces any other for the same job and cluster. */
  add(cleanup: CleanupRecord): void {
    this.deps.committer.changes.cleanups.set(cleanup, true);
    this.#drop(cleanup);
    this.deps.committer.afterCommit(() => this.adopt(cleanup));
  }

  adopt(cleanup: CleanupRecord): void {
    const { cluster, job, dueAtMs } = cleanup;
    this.#drop(cleanup);
    this.#byCluster.set(cluster, (this.#byCluster.get(cluster) ?? new Map()).set(job, cleanup));
    this.#alarms.set(cleanup, dueAtMs);
  }

  /** Schedules a cluster's clean-ups anew, once it can be reached again. */
  resume(cluster: string): void {
    for (const cleanup of this.#byCluster.get(cluster)?.values() ?? []) this.#alarms.set(cleanup, cleanup.dueAtMs);
  }

  /** Whether the job's pods and volumes are still to be collected, and that cannot have begun. */
  isAhead(cluster: string, job: string): boolean {
    return (this.#byCluster.get(cluster)?.get(job)?.dueAtMs ?? 0) > this.deps.clock.now();
  }

  cancel(cluster: string, job: string): void {
    const cleanup = this.#byCluster.get(cluster)?.get(job);
    if (!cleanup) return;
    this.#drop(cleanup);
    this.deps.committer.changes.cleanups.set(cleanup, false);
  }

  close(): void {
    this.#alarms.clear();
  }

  async #run(job: string, connection: Connection): Promise<void> {
    const { cluster, executor } = connection;
    const { committer } = this.deps;
    const cleanup = this.#byCluster.get(cluster)?.get(job);
    if (!cleanup || this.#alarms.has(cleanup)) return;
    const { action, objects, event } = cleanup;
    if (objects) await executor.objects?.remove(job, objects);
    if (!objects || action === "purge") await executor[action]?.(job);
    if (connection.isClosed || this.#byCluster.get(cluster)?.get(job) !== cleanup) return;
    this.cancel(cluster, job);
    if (event) committer.record(event);
    committer.wake(1000);
  }

  #drop({ cluster, job }: CleanupRecord): void {
    const old = this.#byCluster.get(cluster)?.get(job);
    if (old) this.#alarms.set(old, undefined);
    this.#byCluster.get(cluster)?.delete(job);
  }
}
