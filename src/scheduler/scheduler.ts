import { type Amounts, addTo, NOTHING } from "../model/resources.ts";
import type { Ask } from "./ask.ts";
import { Demands } from "./demands.ts";
import { whyNever } from "./explain/never.ts";
import { lacksNodes, type Option, showAsk, whyParallelism, whyWaiting } from "./explain/waiting.ts";
import type { Node } from "./nodes/node.ts";
import { fits, place } from "./nodes/placement.ts";
import { Pool } from "./nodes/pool.ts";
import type { Ticket } from "./queues/line.ts";
import type { Queue } from "./queues/queue.ts";
import { WaitingRoom } from "./queues/waiting-room.ts";
import { nodeRulesOut } from "./rules/node-rules.ts";
import { mayGainFrom } from "./rules/peers.ts";
import type {
  Decisions,
  Demand,
  Forecast,
  Grant,
  Hold,
  NodeSpec,
  Occupant,
  QueuePolicy,
  Reason,
  Resident,
  SchedulerOptions,
} from "./types.ts";

/** With more nodes to look at than this, trying every ask again is the cheaper way. */
const MOST_NODES_TO_CHECK = 64;
const MOST_REASONS_KEPT = 10_000;

/**
 * Decides who runs where. It does no I/O and has no clock: changes are told to it, and `pass` answers with grants.
 * The cost of a change depends on how many distinct asks wait, not on how many jobs or tasks.
 */
export class Scheduler {
  readonly #pools = new Map<string, Pool>();
  readonly #capacity = new Map<string, bigint>();
  readonly #waitingRoom = new WaitingRoom();
  readonly #demands = new Demands(this.#waitingRoom);
  /** Nodes that may have gained room since the last pass. */
  readonly #grown = new Set<Node>();
  /** Explanations by line, where no queue's max is in the way. They are good until any room changes. */
  readonly #reasons = new Map<string, Reason>();

  constructor(readonly options: SchedulerOptions = {}) {}

  /** Time is an input. It counts for all that is told or asked from now on. */
  setTime(_nowMs: number): void {}

  setQueue(policy: QueuePolicy): void {
    this.#waitingRoom.setPolicy(policy);
  }

  /** It must have no demands, holds or children left. */
  removeQueue(name: string): void {
    this.#waitingRoom.removeQueue(name);
  }

  setClusterOpen(cluster: string, open: boolean): void {
    this.#pool(cluster).open = open;
    this.#reasons.clear();
    if (open) this.#waitingRoom.wakeCrowdedOut("all", (ask) => ask.cluster === cluster);
  }

  setNode(spec: NodeSpec): void {
    this.#describe(spec.cluster, spec.name, spec);
  }

  /** Its holds and occupants stay until they are released, and count again if it returns. */
  removeNode(cluster: string, name: string): void {
    this.#describe(cluster, name, undefined);
  }

  /** Replaces whatever the job asked for before. */
  setDemand(demand: Demand): void {
    this.#demands.set(demand);
  }

  withdraw(job: string): void {
    this.#demands.withdraw(job);
  }

  /** Counts room that is taken already, whether or not it fits. */
  adopt(hold: Hold): void {
    this.#moveIn(hold);
    this.#demands.count(hold, 1);
  }

  release(hold: Hold): void {
    this.#moveOut(hold);
    this.#demands.count(hold, -1);
  }

  /** Counts room that others' work takes, whether or not it fits, and whether or not its node is known yet. */
  occupy({ cluster, node, shape }: Occupant): Occupant {
    const occupant = { cluster, node, shape };
    this.#moveIn(occupant);
    return occupant;
  }

  /** Takes what `occupy` gave. */
  vacate(occupant: Occupant): void {
    this.#moveOut(occupant);
  }

  /**
   * Charges the job's queue for its next step, if that lacks only nodes on the cluster. The charge keeps the quota from
   * other jobs, and ends with a grant, `withdraw` or `releaseQuota`. On false, nothing has changed.
   */
  holdQuota(job: string, cluster: string): boolean {
    const waiting = this.#demands.get(job);
    for (const { line } of waiting?.tickets ?? []) {
      const option = this.#options(line.asks, line.queue, line.held).find(({ ask }) => ask.cluster === cluster);
      if (!waiting || !option || !lacksNodes(option) || fits(option.pool, option.ask)) continue;
      this.#demands.holdQuota(waiting.demand, option.ask.total);
      return true;
    }
    return false;
  }

  releaseQuota(job: string): void {
    this.#demands.releaseQuota(job);
  }

  /** Tries to place about `budget` tasks. If it is not `done`, the next pass goes on where it stopped. */
  pass(budget: number): Decisions {
    this.#wakeForGrownNodes();
    const grants: Grant[] = [];
    for (let spent = 0; spent < budget; ) {
      const ticket = this.#waitingRoom.next(this.#capacity);
      if (!ticket) return { grants, evictions: [], done: true };
      const grant = this.#serve(ticket);
      if (grant) grants.push(grant);
      spent += grant?.holds.length ?? 1;
    }
    return { grants, evictions: [], done: false };
  }

  /** Why the job's waiting tasks wait; undefined if it has none. */
  explain(job: string): Reason | undefined {
    const waiting = this.#demands.get(job);
    if (!waiting) return undefined;
    const [ticket] = waiting.tickets;
    if (!ticket) return whyParallelism(waiting.demand);
    const { key, asks, queue, held } = ticket.line;
    const options = this.#options(asks, queue, held);
    if (options.some(({ excess }) => excess)) return whyWaiting(options);
    const reason = this.#reasons.get(key) ?? whyWaiting(options);
    if (this.#reasons.size >= MOST_REASONS_KEPT) this.#reasons.clear();
    this.#reasons.set(key, reason);
    return reason;
  }

  /** Why the demand could not be met even if nothing else ran; undefined if it could. */
  impossible(demand: Demand): Reason | undefined {
    const pools = demand.clusters.map((cluster) => this.#pool(cluster));
    return whyNever(demand, this.#waitingRoom.queue(demand.queue), pools);
  }

  /** Whether the demand could start on each of its clusters. Nothing is changed. */
  forecast(demand: Demand): Forecast[] {
    const queue = this.#waitingRoom.queue(demand.queue);
    return demand.clusters.map((cluster): Forecast => {
      const there = { ...demand, clusters: [cluster] };
      const never = this.impossible(there);
      if (never) return { cluster, fits: "never", reason: never.reason, message: never.message };
      const options = this.#demands.stepsOf(there).flatMap(({ asks }) => this.#options(asks, queue));
      const ready = options.find(({ ask, pool, excess }) => pool.open && !excess && fits(pool, ask));
      if (ready) return { cluster, fits: "now", reason: "Fits", message: `there is room for ${showAsk(ready.ask)}` };
      const { reason, message } = whyWaiting(options.slice(0, 1));
      return { cluster, fits: "later", reason, message };
    });
  }

  queueUsage(name: string): { readonly used: Amounts; readonly pending: Amounts } {
    return this.#waitingRoom.queue(name);
  }

  nodeUsage(cluster: string, name: string): Pick<Node, "used" | "gpuUse"> | undefined {
    return this.#pools.get(cluster)?.node(name);
  }

  #serve(ticket: Ticket): Grant | undefined {
    const { demand, step, line } = ticket;
    const claimant = { job: demand.job, queue: line.queue.policy.name, groups: step.groups };
    for (const { ask, pool, excess } of this.#options(step.asks, line.queue, line.held)) {
      if (excess || !pool.open || this.#waitingRoom.isCrowdedOut(ask)) continue;
      const holds = place(pool, ask, claimant);
      if (!holds) continue;
      this.#demands.grant(ticket, ask);
      for (const { shape } of ask.parts) this.#wakeForPeer({ cluster: ask.cluster, shape }, "came");
      return { job: demand.job, cluster: ask.cluster, holds };
    }
    this.#waitingRoom.park(line);
    return undefined;
  }

  #options(asks: readonly Ask[], queue: Queue, held?: Amounts): Option[] {
    return asks.map((ask) => ({ ask, pool: this.#pool(ask.cluster), excess: queue.excess(ask.total, held) }));
  }

  #moveIn(resident: Resident): void {
    this.#demands.notice(resident.shape);
    this.#pool(resident.cluster).add(resident.node, [resident]);
    this.#wakeForPeer(resident, "came");
  }

  #moveOut(resident: Resident): void {
    const { cluster, node } = resident;
    const pool = this.#pool(cluster);
    if (!pool.node(node)?.residents.has(resident)) throw new Error(`no such room is taken on ${node} of ${cluster}`);
    this.#grown.add(pool.remove(resident));
    this.#wakeForPeer(resident, "went");
  }

  #describe(cluster: string, name: string, spec: NodeSpec | undefined): void {
    const pool = this.#pool(cluster);
    addTo(this.#capacity, pool.node(name)?.spec?.capacity ?? NOTHING, -1);
    addTo(this.#capacity, spec?.capacity ?? NOTHING);
    const node = pool.describe(name, spec);
    this.#grown.add(node);
    this.#reasons.clear();
    this.#waitingRoom.reconsider();
    // Domains may have changed, and with them who is near the node's residents.
    const repels = [...node.residents].some(({ shape }) => shape.rules?.antiAffinity);
    this.#waitingRoom.wakeCrowdedOut(repels ? "all" : "social", (ask) => ask.cluster === cluster);
  }

  #wakeForPeer({ cluster, shape }: Pick<Resident, "cluster" | "shape">, move: "came" | "went"): void {
    if (this.#reasons.size > 0) this.#reasons.clear();
    this.#waitingRoom.wakeCrowdedOut(
      move === "went" && shape.rules?.antiAffinity ? "all" : "social",
      (ask) => ask.cluster === cluster && ask.parts.some((part) => mayGainFrom(part.shape, shape, move)),
    );
  }

  #wakeForGrownNodes(): void {
    const grown = [...this.#grown];
    this.#grown.clear();
    if (grown.length === 0) return;
    const helps = (node: Node, { cluster, parts }: Ask): boolean =>
      cluster === node.cluster &&
      parts.some(
        ({ shape }) => this.#pool(cluster).index.places(node, shape.resources) > 0 && !nodeRulesOut(node, shape),
      );
    this.#waitingRoom.wakeCrowdedOut(
      "all",
      (ask) => grown.length > MOST_NODES_TO_CHECK || grown.some((node) => helps(node, ask)),
    );
  }

  #pool(cluster: string): Pool {
    const pool = this.#pools.get(cluster) ?? new Pool(cluster);
    this.#pools.set(cluster, pool);
    return pool;
  }
}
