import type { DeclaringExecutor } from "../../executors/declared.ts";
import type { AnyExecutor } from "../../executors/pods.ts";
import { MusterError } from "../../model/errors.ts";
import { DECLARED, type DeclaredRecord } from "../../store/declared.ts";
import type { EventRecord } from "../../store/records.ts";
import type { LiveSwarm } from "../workloads/swarm/live-swarm.ts";
import type { World } from "../world.ts";
import { ObjectSync } from "./object-sync.ts";

/** What has been made for the objects of every cluster. Two Clusters that lead to one Kubernetes see the same UIDs. */
export class DeclaredObjects {
  readonly #records = new Map<string, DeclaredRecord>();
  readonly #byTarget = new Map<string, DeclaredRecord>();
  readonly #syncs = new Map<string, ObjectSync>();

  constructor(private readonly world: World) {
    world.ledger.onEvent((event) => this.#heard(event));
  }

  get(id: string): DeclaredRecord | undefined {
    return this.#records.get(id);
  }

  on(cluster: string): DeclaredRecord[] {
    return [...this.#records.values()].filter((record) => record.cluster === cluster);
  }

  /** The object that declares it, for as long as Muster has that object's cluster. */
  ownerOfSwarm(id: string): string | undefined {
    const record = this.#byTarget.get(`Swarm/${id}`);
    return record && this.world.clusters.link(record.cluster) ? record.title : undefined;
  }

  /** What the API did to it would be undone by the object's next edit. */
  refuseIfOwned({ id, name }: LiveSwarm, verb: string): void {
    const owner = this.ownerOfSwarm(id);
    if (owner) throw new MusterError("Conflict", `swarm ${name} is owned by ${owner}; ${verb} that object instead`);
  }

  adopt(record: DeclaredRecord): void {
    this.#unindex(record.id);
    this.#records.set(record.id, record);
    this.#byTarget.set(`${record.kind}/${record.target}`, record);
  }

  put(record: DeclaredRecord): void {
    this.adopt(record);
    this.world.ledger.changes.shelves.set(DECLARED, record.id, record);
    this.world.ledger.wake();
  }

  remove(id: string): void {
    this.#unindex(id);
    this.#records.delete(id);
    this.world.ledger.changes.shelves.set(DECLARED, id, undefined);
    this.world.ledger.wake();
  }

  /** Keeps in step with a cluster's objects, if it has such, until the signal aborts. */
  follow(cluster: string, executor: AnyExecutor & Partial<DeclaringExecutor>, signal: AbortSignal): void {
    const followDeclared = executor.followDeclared?.bind(executor);
    if (!followDeclared) return;
    const sync = new ObjectSync(this.world, cluster, { followDeclared }, signal);
    this.#syncs.set(cluster, sync);
    signal.addEventListener("abort", () => this.#syncs.delete(cluster));
  }

  /** The cluster is deleted, so its queues drain. Its work is remembered, and is not made again if it returns. */
  letGo(cluster: string): void {
    const { queues } = this.world.clusters.catalog;
    this.world.queues.disown([...queues.values()].filter(({ source }) => source?.cluster === cluster));
    for (const { id, kind } of this.on(cluster)) if (kind === "Queue") this.remove(id);
  }

  #unindex(id: string): void {
    const old = this.#records.get(id);
    const key = `${old?.kind}/${old?.target}`;
    if (this.#byTarget.get(key) === old) this.#byTarget.delete(key);
  }

  #heard({ kind, name, job, event }: EventRecord): void {
    const mayMakeRoom = kind === "Queue" || (kind === "Swarm" && event === "Deleted");
    if (mayMakeRoom) for (const sync of this.#syncs.values()) sync.retryRefused();
    if (this.#byTarget.size === 0) return;
    const id = kind === "Swarm" ? this.world.swarms.byName.get(name)?.id : job;
    const keys = id === undefined ? [`${kind}/${name}`] : [`Job/${id}`, `Swarm/${id}`];
    for (const { cluster, id } of keys.flatMap((key) => this.#byTarget.get(key) ?? [])) {
      // By then, what follows from the event has happened too.
      this.world.ledger.afterCommit(() => this.#syncs.get(cluster)?.look(id));
    }
  }
}
