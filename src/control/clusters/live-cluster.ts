import type { AnyExecutor } from "../../executors/pods.ts";
import { type ClusterEvent, type ClusterState, clusterLifecycle } from "../../model/lifecycles/cluster.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { ClusterRecord } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Connection } from "./connection.ts";
import { ForeignAllocations } from "./foreign-allocations.ts";
import { Nodes } from "./nodes.ts";

/** What is known of one cluster now. */
export class LiveCluster {
  state: ClusterState = "New";
  /** Why the cluster is not Running. */
  problem: Reason | undefined;
  /** The connection exists only while the cluster is Running. */
  connection: Connection | undefined;
  readonly nodes: Nodes;
  readonly foreign: ForeignAllocations;

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    public record: ClusterRecord,
  ) {
    this.nodes = new Nodes(deps, record.name);
    this.foreign = new ForeignAllocations(deps, record.name);
  }

  get name(): string {
    return this.record.name;
  }

  get executor(): AnyExecutor | undefined {
    return this.connection?.executor;
  }

  /** Ignores an event that the state does not accept, as happens after a reconnection. */
  transition(event: ClusterEvent): void {
    const state = clusterLifecycle.next(this.state, event);
    if (!state) return;
    this.state = state;
    this.deps.committer.record({ kind: "Cluster", name: this.name, event, state, ...this.problem });
    this.tellScheduler();
  }

  tellScheduler(): void {
    this.deps.scheduler.setClusterOpen(this.name, this.state === "Running" && this.record.spec.state === "open");
  }
}
