import type { DeclaringExecutor } from "../../executors/declared.ts";
import type { AnyExecutor } from "../../executors/pods.ts";
import type { EventRecord } from "../../store/records.ts";
import { ObjectSync, type SyncDeps } from "./object-sync.ts";

/** Follows the Job, Queue and Swarm objects of every cluster whose executor supports them. */
export class DeclaredObjects {
  readonly #syncs = new Map<string, ObjectSync>();

  constructor(private readonly deps: SyncDeps) {
    deps.committer.onEvent((event) => this.#onEvent(event));
  }

  /** Keeps in step with a cluster's objects until the signal aborts. */
  follow(cluster: string, executor: AnyExecutor & Partial<DeclaringExecutor>, signal: AbortSignal): void {
    const followDeclared = executor.followDeclared?.bind(executor);
    if (!followDeclared) return;
    this.#syncs.set(cluster, new ObjectSync(this.deps, cluster, { followDeclared }, signal));
    signal.addEventListener("abort", () => this.#syncs.delete(cluster));
  }

  /** Drains a deleted cluster's queues. Its work stays on record, so it is not made again if the cluster returns. */
  letGo(cluster: string): void {
    const { catalog, queues, declared } = this.deps;
    queues.disown([...catalog.queues.values()].filter(({ source }) => source?.cluster === cluster));
    for (const { id, kind } of declared.on(cluster)) if (kind === "Queue") declared.set(id, undefined);
  }

  #onEvent({ kind, name, job, event }: EventRecord): void {
    const { declared, swarms, committer } = this.deps;
    const mayEndRefusals = kind === "Queue" || (kind === "Swarm" && event === "Deleted");
    if (mayEndRefusals) for (const sync of this.#syncs.values()) sync.retryRefused();
    if (declared.byTarget.size === 0) return;
    const id = kind === "Swarm" ? swarms.byName.get(name)?.id : job;
    const keys = id === undefined ? [`${kind}/${name}`] : [`Job/${id}`, `Swarm/${id}`];
    for (const { cluster, id } of keys.flatMap((key) => declared.byTarget.get(key) ?? [])) {
      // After the commit, the consequences of the event have happened too.
      committer.afterCommit(() => this.#syncs.get(cluster)?.enqueue(id));
    }
  }
}
