import type { TraceJob, TraceNode } from "../formats/traces/trace.ts";
import { parseDuration } from "../model/duration.ts";
import { GPU } from "../model/gpus.ts";
import { destinationsOf } from "../model/placement.ts";
import { lineage } from "../model/queue-path.ts";
import { type Amounts, addTo } from "../model/resources.ts";
import { DEFAULT_QUEUE, type QueueSpec } from "../model/schemas/queue.ts";
import type { TopologyLevel } from "../model/topology.ts";
import { policyOf, rootPolicyOf } from "../scheduler/policy.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import type { Demand, SchedulerOptions } from "../scheduler/types.ts";

const CLUSTER = "simulated";

export interface Setup {
  readonly nodes: readonly TraceNode[];
  /** The levels of every cluster's topology. */
  readonly topology?: readonly TopologyLevel[];
  readonly queues?: ReadonlyMap<string, QueueSpec>;
  /** The order for every queue, whatever the queue's own is. */
  readonly order?: QueueSpec["order"];
  readonly backfill?: SchedulerOptions["backfill"];
  /** A job whose queue is not among `queues` has it made, where it would otherwise go to `default`. */
  readonly makesQueues?: boolean;
}

const UNPLACED = "";

/** The real scheduler, with the nodes and queues of a simulation. */
export class Site {
  readonly scheduler: Scheduler;
  readonly capacity: Amounts;
  readonly #clusters: string[];
  /** The queues that were given, and those that placement rules have made. */
  readonly #specs: Map<string, QueueSpec>;
  readonly #made = new Set<string>();
  /** Queues by their whole names, and by the last parts of those. */
  readonly #named = new Map<string, string>();

  constructor(private readonly setup: Setup) {
    const { nodes, queues = new Map(), backfill } = setup;
    this.scheduler = new Scheduler({ backfill });
    const capacity = new Map<string, bigint>();
    for (const { cluster = CLUSTER, name, labels = {}, models, capacity: own } of nodes) {
      const devices = models.map((model, at) => ({ id: `${at}`, resource: GPU, model }));
      this.scheduler.setNode({ cluster, name, capacity: own, devices, labels, schedulable: true });
      addTo(capacity, own);
    }
    this.capacity = capacity;
    this.#clusters = [...new Set(nodes.map(({ cluster = CLUSTER }) => cluster))].sort();
    for (const cluster of this.#clusters) {
      this.scheduler.setTopology(cluster, setup.topology ?? []);
      this.scheduler.setClusterOpen(cluster, true);
    }
    this.#specs = new Map(queues);
    this.scheduler.setQueue(rootPolicyOf(this.#specs.get(DEFAULT_QUEUE)?.allQueues));
    for (const name of queues.keys()) this.#named.set(name.slice(name.lastIndexOf(".") + 1), name);
    for (const name of queues.keys()) {
      this.#named.set(name, name);
      this.#make(name);
    }
  }

  get nodes(): number {
    return this.setup.nodes.length;
  }

  /** What the job asks for when it arrives, with its queue's defaults. */
  demandOf(job: TraceJob, arrival: number, sinceMs: number): Demand {
    const queue = this.#queueOf(job);
    const limit = this.#inherited(queue, "defaultTimeLimit") ?? this.#inherited(queue, "maxTimeLimit");
    const allowed = job.clusters ?? this.#inherited(queue, "clusters");
    const isGang = job.groups.some(({ minimum }) => minimum > 0);
    return {
      job: `${arrival}`,
      user: job.user,
      queue,
      priority: job.priority ?? 0,
      sparesOwn: job.sparesOwn,
      arrival,
      sinceMs,
      timeLimitMs: job.timeLimitMs ?? (limit === undefined ? undefined : parseDuration(limit)),
      // A simulated task stops as soon as it is told to.
      gracePeriodMs: 0,
      minimums: isGang ? job.groups.map(({ minimum }) => minimum) : undefined,
      isElastic: isGang && job.groups.some(({ minimum, count }) => minimum < count),
      parallelism: job.parallelism,
      topology: job.topology,
      // Nodes from a CSV file stand for whichever cluster a job names.
      clusters: this.#clusters.filter((cluster) => cluster === CLUSTER || (allowed?.includes(cluster) ?? true)),
      groups: job.groups.map(({ needs, count, minimum, topology }) => ({
        shape: needs,
        topology,
        gpuModels: needs.gpuModels,
        waiting: count,
        together: minimum,
      })),
    };
  }

  /** Says why a server would reject the demand, if it would. */
  whyNever(demand: Demand): string | undefined {
    const { queue, clusters, timeLimitMs = 0 } = demand;
    if (queue === UNPLACED) return "no placement rule gives it a queue";
    if (clusters.length === 0) return "none of the clusters that it may use has nodes";
    const most = this.#inherited(queue, "maxTimeLimit");
    if (most && timeLimitMs > parseDuration(most)) return `its time limit is more than queue ${queue} allows (${most})`;
    return this.scheduler.impossible(demand)?.message;
  }

  /** Returns undefined if there are no placement rules, and `UNPLACED` if none of them takes the job. */
  #placed({ queues: [named], user = "" }: TraceJob): string | undefined {
    const specs = this.#specs;
    if (!specs.get(DEFAULT_QUEUE)?.allQueues?.placement) return undefined;
    const known = {
      specOf: (name: string) => specs.get(name),
      hasChildren: (name: string) => [...specs.keys()].some((other) => other.startsWith(`${name}.`)),
      called: (name: string) => this.#named.get(name),
    };
    const [first] = destinationsOf(known, { user, named });
    for (const [name, spec] of first?.missing ?? []) specs.set(name, spec);
    return first?.queue ?? UNPLACED;
  }

  #queueOf(job: TraceJob): string {
    const { queues } = job;
    const declared = queues.map((name) => this.#named.get(name)).find(Boolean);
    const queue = this.#placed(job) ?? (this.setup.makesQueues ? queues[0] : declared) ?? DEFAULT_QUEUE;
    if (queue !== UNPLACED) this.#make(queue);
    return queue;
  }

  #make(queue: string): void {
    if (this.#made.has(queue)) return;
    for (const name of lineage(queue).reverse()) {
      if (this.#made.has(name)) continue;
      this.#made.add(name);
      const policy = policyOf(name, (each) => this.#specs.get(each));
      this.scheduler.setQueue({ ...policy, order: this.setup.order ?? policy.order });
    }
  }

  #inherited<Field extends keyof QueueSpec>(queue: string, field: Field): QueueSpec[Field] | undefined {
    if (!this.setup.queues) return undefined;
    return lineage(queue)
      .map((name) => this.setup.queues?.get(name)?.[field])
      .find((value) => value !== undefined);
  }
}

/** How much of a resource all of a job's tasks take, in whole units. */
export function sizeOf({ groups }: TraceJob, resource: string): number {
  return groups.reduce((sum, { needs, count }) => sum + count * Number(needs.resources.get(resource) ?? 0n), 0) / 1000;
}
