import { isDeepStrictEqual } from "node:util";
import type { AnyExecutor, NamespaceFacts } from "../../executors/pods.ts";
import { type ClusterEvent, type ClusterState, clusterLifecycle } from "../../model/lifecycles/cluster.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { ClusterRecord } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Catalog } from "./catalog.ts";
import type { Connection } from "./connection.ts";
import { ForeignAllocations } from "./foreign-allocations.ts";
import { Nodes } from "./nodes.ts";
import { StorageOffers } from "./storage.ts";

/** What is known of one cluster now. */
export class LiveCluster {
  state: ClusterState = "New";
  /** Why the cluster is not Running. */
  problem: Reason | undefined;
  /** The connection exists only while the cluster is Running, or is catching up. */
  connection: Connection | undefined;
  readonly nodes: Nodes;
  readonly foreign: ForeignAllocations;
  readonly storage: StorageOffers;
  readonly namespaces = new Map<string, NamespaceFacts>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler"> & { readonly catalog: Catalog },
    public record: ClusterRecord,
  ) {
    this.nodes = new Nodes(deps, record.name);
    this.foreign = new ForeignAllocations(deps, record.name);
    this.storage = new StorageOffers(deps, record.name);
  }

  get name(): string {
    return this.record.name;
  }

  get executor(): AnyExecutor | undefined {
    return this.connection?.executor;
  }

  /** Control is applying what the cluster has reported, so it knows only a part of it. */
  get isCatchingUp(): boolean {
    return this.connection !== undefined && this.state === "Recovering";
  }

  /** Ignores an event that the state does not accept, as happens after a reconnection. */
  transition(event: ClusterEvent): void {
    const state = clusterLifecycle.next(this.state, event);
    if (!state) return;
    this.state = state;
    this.deps.committer.record({ kind: "Cluster", name: this.name, event, state, ...this.problem });
    this.tellScheduler();
  }

  /** Takes note of a namespace, or with no facts that it has gone. Says whether that may let waiting work in. */
  describeNamespace(name: string, facts: NamespaceFacts | undefined): boolean {
    if (isDeepStrictEqual(this.namespaces.get(name), facts)) return false;
    if (facts) this.namespaces.set(name, facts);
    else this.namespaces.delete(name);
    return this.deps.catalog.readsNamespaces;
  }

  tellScheduler(): void {
    this.deps.scheduler.setTopology(this.name, this.record.spec.topology ?? []);
    this.deps.scheduler.setClusterOpen(this.name, this.state === "Running" && this.record.spec.state === "open");
  }
}
