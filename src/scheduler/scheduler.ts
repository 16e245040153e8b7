import { type Amounts, addTo, NOTHING } from "../model/resources.ts";
import type { Ask } from "./ask.ts";
import { whyNever } from "./explain/never.ts";
import { whyNoRoom, whyOverMax, whyParallelism } from "./explain/waiting.ts";
import { ruleOut } from "./nodes/filters.ts";
import type { Node } from "./nodes/node.ts";
import { place } from "./nodes/placement.ts";
import { Pool } from "./nodes/pool.ts";
import type { Ticket } from "./queues/line.ts";
import { WaitingRoom } from "./queues/waiting-room.ts";
import { afterStep, nextSteps } from "./steps.ts";
import type { Demand, Grant, Hold, NodeSpec, QueuePolicy, Reason } from "./types.ts";

/** With more nodes to look at than this, trying every ask again is the cheaper way. */
const MOST_NODES_TO_CHECK = 64;

/**
 * Decides who runs where. It does no I/O and has no clock: changes are told to it, and `pass` answers with grants.
 * The cost of a change depends on how many distinct asks wait, not on how many jobs or tasks.
 */
export class Scheduler {
  readonly #pools = new Map<string, Pool>();
  readonly #capacity = new Map<string, bigint>();
  readonly #waitingRoom = new WaitingRoom();
  readonly #waiting = new Map<string, { readonly demand: Demand; readonly tickets: readonly Ticket[] }>();
  readonly #holdCounts = new Map<string, number>();
  /** Nodes that may have gained room since the last pass. */
  readonly #grown = new Set<Node>();
  /** Explanations by ask, good until any room changes. */
  readonly #noRoom = new Map<string, Reason>();

  setQueue(policy: QueuePolicy): void {
    this.#waitingRoom.setPolicy(policy);
  }

  /** It must have no demands, holds or children left. */
  removeQueue(name: string): void {
    this.#waitingRoom.removeQueue(name);
  }

  setClusterOpen(cluster: string, open: boolean): void {
    const pool = this.#pool(cluster);
    pool.open = open;
    this.#noRoom.clear();
    if (open) this.#waitingRoom.wakeCrowdedOut((ask) => ask.clusters.includes(cluster));
  }

  setNode(spec: NodeSpec): void {
    this.#describe(spec.cluster, spec.name, spec);
  }

  /** Holds on it stay until they are released, and count again if it returns. */
  removeNode(cluster: string, name: string): void {
    this.#describe(cluster, name, undefined);
  }

  /** Replaces whatever the job asked for before. */
  setDemand(demand: Demand): void {
    const old = this.#waiting.get(demand.job);
    const steps = this.#isAtParallelism(demand) ? [] : nextSteps(demand);
    // Joining before leaving keeps a line, and what is known about it, alive.
    const tickets = steps.map(({ ask, groups }) => this.#waitingRoom.join(demand, ask, groups));
    if (old) this.withdraw(demand.job);
    if (demand.groups.every(({ waiting }) => waiting === 0)) return;
    this.#waiting.set(demand.job, { demand, tickets });
    this.#countPending(demand, 1);
  }

  withdraw(job: string): void {
    const waiting = this.#waiting.get(job);
    if (!waiting) return;
    this.#waiting.delete(job);
    for (const ticket of waiting.tickets) this.#waitingRoom.leave(ticket);
    this.#countPending(waiting.demand, -1);
  }

  /** Counts room that is taken already, whether or not it fits. */
  adopt(hold: Hold): void {
    this.#pool(hold.cluster).add(hold);
    this.#charge(hold, 1);
    this.#recheckParallelism(hold.job);
  }

  release(hold: Hold): void {
    const pool = this.#pool(hold.cluster);
    if (!pool.node(hold.node)?.holds.has(hold)) throw new Error(`${hold.job} has no such hold on ${hold.node}`);
    this.#grown.add(pool.remove(hold));
    this.#charge(hold, -1);
    this.#waitingRoom.wakeUnderMax(this.#waitingRoom.queue(hold.queue));
    this.#recheckParallelism(hold.job);
  }

  /** Tries to place about `budget` tasks. If it is not `done`, the next pass goes on where it stopped. */
  pass(budget: number): { readonly grants: Grant[]; readonly done: boolean } {
    this.#wakeForGrownNodes();
    const grants: Grant[] = [];
    for (let spent = 0; spent < budget; ) {
      const ticket = this.#waitingRoom.next(this.#capacity);
      if (!ticket) return { grants, done: true };
      const grant = this.#serve(ticket);
      if (grant) grants.push(grant);
      spent += grant?.holds.length ?? 1;
    }
    return { grants, done: false };
  }

  /** Why the job's waiting tasks wait; undefined if it has none. */
  explain(job: string): Reason | undefined {
    const waiting = this.#waiting.get(job);
    if (!waiting) return undefined;
    const line = waiting.tickets[0]?.line;
    if (!line) return whyParallelism(waiting.demand);
    const excess = line.queue.excess(line.ask.total);
    if (excess) return whyOverMax(excess);
    const reason = this.#noRoom.get(line.ask.key) ?? whyNoRoom(line.ask, this.#poolsOf(line.ask));
    this.#noRoom.set(line.ask.key, reason);
    return reason;
  }

  /** Why the demand could not be met even if nothing else ran; undefined if it could. */
  impossible(demand: Demand): Reason | undefined {
    const pools = demand.clusters.map((cluster) => this.#pool(cluster).emptied());
    return whyNever(demand, this.#waitingRoom.queue(demand.queue), pools);
  }

  queueUsage(name: string): { readonly used: Amounts; readonly pending: Amounts } {
    return this.#waitingRoom.queue(name);
  }

  nodeUsage(cluster: string, name: string): Pick<Node, "used" | "gpuUse"> | undefined {
    return this.#pools.get(cluster)?.node(name);
  }

  #serve({ demand, groups, line }: Ticket): Grant | undefined {
    const { ask } = line;
    const excess = line.queue.excess(ask.total);
    if (excess) {
      this.#waitingRoom.parkUnderMax(line, excess.queue);
      return undefined;
    }
    const { job, queue } = demand;
    for (const pool of this.#waitingRoom.isCrowdedOut(ask) ? [] : this.#poolsOf(ask)) {
      const holds = pool.open ? place(pool, ask, { job, queue, groups }) : undefined;
      if (!holds) continue;
      for (const hold of holds) this.#charge(hold, 1);
      this.setDemand(afterStep(demand, { ask, groups }, pool.cluster));
      return { job, cluster: pool.cluster, holds };
    }
    this.#waitingRoom.parkCrowdedOut(line);
    return undefined;
  }

  #wakeForGrownNodes(): void {
    const grown = [...this.#grown];
    this.#grown.clear();
    if (grown.length === 0) return;
    const helps = (node: Node, { clusters, parts }: Ask): boolean =>
      clusters.includes(node.cluster) &&
      parts.some(({ shape }) => this.#pool(node.cluster).index.hasRoom(node, shape.resources) && !ruleOut(node, shape));
    this.#waitingRoom.wakeCrowdedOut(
      (ask) => grown.length > MOST_NODES_TO_CHECK || grown.some((node) => helps(node, ask)),
    );
  }

  #describe(cluster: string, name: string, spec: NodeSpec | undefined): void {
    const pool = this.#pool(cluster);
    addTo(this.#capacity, pool.node(name)?.spec?.capacity ?? NOTHING, -1);
    addTo(this.#capacity, spec?.capacity ?? NOTHING);
    this.#grown.add(pool.describe(name, spec));
    this.#noRoom.clear();
    this.#waitingRoom.reconsider();
  }

  #charge({ job, queue, shape }: Hold, times: 1 | -1): void {
    this.#waitingRoom.queue(queue).charge(shape.resources, times);
    const count = (this.#holdCounts.get(job) ?? 0) + times;
    if (count > 0) this.#holdCounts.set(job, count);
    else this.#holdCounts.delete(job);
    if (this.#noRoom.size > 0) this.#noRoom.clear();
  }

  #countPending({ queue, groups }: Demand, times: 1 | -1): void {
    for (const { shape, waiting } of groups) this.#waitingRoom.queue(queue).expect(shape.resources, times * waiting);
  }

  #isAtParallelism({ job, parallelism }: Demand): boolean {
    return parallelism !== undefined && (this.#holdCounts.get(job) ?? 0) >= parallelism;
  }

  #recheckParallelism(job: string): void {
    const demand = this.#waiting.get(job)?.demand;
    if (demand?.parallelism !== undefined) this.setDemand(demand);
  }

  #poolsOf(ask: Ask): Pool[] {
    return ask.clusters.map((cluster) => this.#pool(cluster));
  }

  #pool(cluster: string): Pool {
    const pool = this.#pools.get(cluster) ?? new Pool(cluster);
    this.#pools.set(cluster, pool);
    return pool;
  }
}
