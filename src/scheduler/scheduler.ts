import { type Amounts, NOTHING } from "../model/resources.ts";
import { bookingsOn } from "./bookings.ts";
import { Demands } from "./demands.ts";
import { Explainer } from "./explain/explainer.ts";
import { whyNever } from "./explain/never.ts";
import { Reserver } from "./future/reserver.ts";
import { limitedModels } from "./model-choices.ts";
import type { Node } from "./nodes/node.ts";
import { place } from "./nodes/placement.ts";
import { Pass } from "./pass.ts";
import { jobOf } from "./running.ts";
import { CREDIT, State } from "./state.ts";
import { vectorOf } from "./structures/vector.ts";
import type * as types from "./types.ts";
import { wakeForGrownNodes, wakeForPeer } from "./waking.ts";

/** Histories are brought up to date this many times in a half-life, besides whenever their own usage changes. */
const TICKS = 1000;

/**
 * Decides who runs where. It does no I/O and has no clock: changes are told to it, and `pass` answers with decisions.
 * The cost of a change depends on how many distinct asks wait, not on how many jobs or tasks.
 */
export class Scheduler {
  readonly #state: State;
  readonly #demands: Demands;
  readonly #reserver: Reserver;
  readonly #explainer: Explainer;
  /** Nodes that may have gained room since the last pass. */
  readonly #grown = new Set<Node>();
  /** When every queue's standing was last worked out; never, if the capacity has changed since. */
  #settledMs = Number.NEGATIVE_INFINITY;
  #mayHope = false;

  constructor(options: types.SchedulerOptions = {}) {
    this.#state = new State(options);
    this.#demands = new Demands(this.#state);
    this.#reserver = new Reserver(this.#state);
    this.#explainer = new Explainer(this.#state, this.#demands, () => {
      const scheduler = new Scheduler(options);
      return { scheduler, state: scheduler.#state, demands: scheduler.#demands };
    });
  }

  /** Time is an input. It counts for all that is told or asked from now on, and never goes back. */
  setTime(nowMs: number): void {
    const { scale, waitingRoom } = this.#state;
    if (nowMs <= scale.nowMs) return;
    this.#state.searchCredit = Math.min(this.#state.searchCredit + (nowMs - scale.nowMs) * CREDIT.perMs, CREDIT.most);
    scale.nowMs = nowMs;
    // The responsive order changes with time.
    waitingRoom.epoch++;
  }

  setQueue(policy: types.QueuePolicy): void {
    const { waitingRoom } = this.#state;
    const queue = waitingRoom.queue(policy.name);
    const countsJobs = ({ maxRunningJobs, perUser }: types.QueuePolicy): boolean =>
      (maxRunningJobs ?? perUser?.maxRunningJobs) !== undefined;
    const limitsModels = [queue.policy, policy].some((each) => limitedModels(each).length > 0);
    const mustRejoin = limitsModels || countsJobs(queue.policy) !== countsJobs(policy);
    queue.setPolicy(policy);
    if (mustRejoin) this.#demands.rejoinAll(({ queue: name }) => `${name}.`.startsWith(`${policy.name}.`));
    this.#state.reservations.cancelThoseOverLimits();
    this.#state.reservations.quotaOwed.clear();
    waitingRoom.epoch++;
    this.#state.version++;
  }

  /** It must have no demands, holds or children left. */
  removeQueue(name: string): void {
    this.#state.waitingRoom.removeQueue(name);
  }

  setClusterOpen(cluster: string, open: boolean): void {
    const { waitingRoom } = this.#state;
    this.#state.pool(cluster).open = open;
    this.#state.version++;
    this.#mayHope = true;
    waitingRoom.reopen(waitingRoom.gates.values(), ({ ask }) => ask.cluster === cluster);
  }

  setNode(spec: types.NodeSpec): void {
    this.#describe(spec.cluster, spec.name, spec);
  }

  /** Its holds and occupants stay until they are released, and count again if it returns. */
  removeNode(cluster: string, name: string): void {
    this.#describe(cluster, name, undefined);
  }

  /** Replaces whatever the job asked for before, and the terms of what it holds. */
  setDemand(demand: types.Demand): void {
    for (const { hold } of this.#state.running.amend(demand)) this.#retime(hold);
    this.#demands.set(demand);
  }

  withdraw(job: string): void {
    this.#demands.withdraw(job);
  }

  /** The job has ended, and will not ask again. */
  forget(job: string): void {
    this.#state.running.reversals.delete(job);
  }

  /** Counts room that is taken already, whether or not it fits. */
  adopt(
    hold: types.Hold,
    terms: types.Terms = { ...hold, priority: 0, arrival: 0 },
    startedMs = this.#state.nowMs,
  ): void {
    const account = this.#state.waitingRoom.account(terms);
    const node = this.#moveIn(hold);
    this.#state.running.add(hold, node, terms, account, startedMs);
    this.#state.touch(node);
    this.#demands.recount(jobOf(terms), account);
  }

  /**
   * Gives a demand's first step room at once, out of turn, if its queue's limits allow. It is for a job that has just
   * released room, to have it again in other shapes. Only if it `isMore` does it keep clear of reservations.
   */
  seize(demand: types.Demand, isMore = false): types.Hold[] | undefined {
    for (const { shape } of demand.groups) this.#demands.notice(shape);
    const [step] = this.#demands.stepsOf(demand);
    const account = this.#state.waitingRoom.account(demand);
    const allowance = isMore ? this.#state.reservations.allowance(demand.timeLimitMs ?? Infinity) : undefined;
    for (const ask of step?.asks ?? []) {
      const pool = this.#state.pool(ask.cluster);
      const claimant = { job: demand.job, queue: demand.queue, groups: step?.groups ?? [], allowance };
      const holds = account.blocker(ask.total, undefined, false) ? undefined : place(pool, ask, claimant);
      for (const hold of holds ?? []) pool.remove(hold);
      for (const hold of holds ?? []) this.adopt(hold, demand);
      if (holds) return holds;
    }
    return undefined;
  }

  /** The task has been told to stop, so nothing need be evicted to get its room. */
  expectEnd(hold: types.Hold): void {
    const run = this.#state.running.runs.get(hold);
    if (!run || run.isLeaving) return;
    this.#state.running.markLeaving(run, this.#state.nowMs);
    this.#retime(hold);
  }

  release(hold: types.Hold): void {
    const { running, waitingRoom, nowMs } = this.#state;
    const run = running.runs.get(hold);
    if (!run) throw new Error(`${hold.job} has no such hold on ${hold.node}`);
    this.#mayHope ||= run.job.terms.endless ?? false;
    running.remove(run, nowMs);
    this.#moveOut(hold, run.node);
    waitingRoom.loosen(run.job.account);
    this.#demands.recount(run.job.id, run.job.account);
  }

  /** Counts room that others' work takes, whether or not it fits, and whether or not its node is known yet. */
  occupy({ cluster, node, shape }: types.Occupant): types.Occupant {
    const occupant = { cluster, node, shape };
    this.#state.touch(this.#moveIn(occupant));
    return occupant;
  }

  /** Charges a queue for what an occupant takes, until the answer is called. */
  charge(terms: Pick<types.Terms, "queue" | "user">, amounts: Amounts): () => void {
    const { waitingRoom } = this.#state;
    const [account, needs] = [waitingRoom.account(terms), vectorOf(amounts)];
    account.charge(needs, 1);
    return () => {
      account.charge(needs, -1);
      waitingRoom.loosen(account);
    };
  }

  /** Takes what `occupy` gave. */
  vacate(occupant: types.Occupant): void {
    const node = this.#state.nodeOf(occupant);
    if (!node.residents.includes(occupant)) throw new Error(`no such room is taken on ${occupant.node}`);
    this.#mayHope = true;
    this.#moveOut(occupant, node);
  }

  /**
   * Charges the job's queue for its next step, if that lacks only nodes on the cluster. The charge keeps the quota from
   * other jobs, and ends with a grant, `withdraw` or `releaseQuota`. On false, nothing has changed.
   */
  holdQuota(job: string, cluster: string): boolean {
    const waiting = this.#demands.waiting.get(job);
    const ask = waiting && this.#explainer.askThatLacksNodes(waiting, cluster);
    if (waiting && ask) this.#demands.holdQuota(waiting.demand, ask.total);
    return ask !== undefined;
  }

  releaseQuota(job: string): void {
    this.#demands.releaseQuota(job);
  }

  /** Does about as much work as placing `budget` tasks. If it is not `done`, the next pass goes on where it stopped. */
  pass(budget: number): types.Decisions {
    const state = this.#state;
    const { waitingRoom, nowMs, scale } = state;
    if (nowMs - this.#settledMs >= scale.halfLifeMs / TICKS) {
      waitingRoom.root.settle();
      this.#settledMs = nowMs;
    }
    if (this.#mayHope) for (const gate of waitingRoom.gates.values()) gate.isHopeless = false;
    if (this.#mayHope) waitingRoom.epoch++;
    this.#mayHope = false;
    wakeForGrownNodes(state, [...this.#grown]);
    this.#grown.clear();
    return new Pass(state, this.#demands, this.#reserver, budget).run();
  }

  /** Why the job's waiting tasks wait; undefined if it has none. */
  explain(job: string): types.Reason | undefined {
    return this.#explainer.reason(job);
  }

  /** When the job's next step should start. */
  estimate(job: string): types.Estimate | undefined {
    return this.#explainer.estimate(job);
  }

  /** What is ahead of a demand, when it should start, and what would help. It need not have been set. */
  prospects(demand: types.Demand): types.Prospects {
    return this.#explainer.prospects(demand);
  }

  /** Why the demand could not be met even if nothing else ran; undefined if it could. */
  impossible(demand: types.Demand): types.Reason | undefined {
    const pools = demand.clusters.map((cluster) => this.#state.pool(cluster));
    return whyNever(demand, this.#state.waitingRoom.queue(demand.queue), pools);
  }

  /**
   * Whether the demand could start on each of its clusters. Nothing is changed. Unless it `isThorough`, which takes a
   * copy of the scheduler, it overlooks reservations that are not made yet and tasks that it could displace.
   */
  forecast(demand: types.Demand, isThorough = true): types.Forecast[] {
    return demand.clusters.map((cluster): types.Forecast => {
      const there = { ...demand, clusters: [cluster] };
      const never = this.impossible(there);
      return never
        ? { cluster, fits: "never", reason: never.reason, message: never.message }
        : this.#explainer.forecast(there, cluster, isThorough);
    });
  }

  /** The first of a job's demands that waits. */
  demandOf(job: string): types.Demand | undefined {
    return this.#demands.of(job)[0]?.demand;
  }

  queueUsage(name: string): { readonly used: Amounts; readonly pending: Amounts } {
    const { meter, pending } = this.#state.waitingRoom.queue(name);
    return { used: meter.used.amounts, pending: pending.amounts };
  }

  nodeUsage(cluster: string, name: string): ({ readonly used: Amounts } & Pick<Node, "gpuUse">) | undefined {
    const node = this.#state.pools.get(cluster)?.node(name);
    return node && { used: node.used.amounts, gpuUse: (id) => node.gpuUse(id) };
  }

  bookings(cluster: string, node: string): types.Bookings {
    return bookingsOn(this.#state, cluster, node);
  }

  /** Past usage as of now, to be kept across a restart. */
  history(): types.PastUsage[] {
    const { root, queues } = this.#state.waitingRoom;
    root.settle();
    return [...queues.values()].flatMap((queue) => queue.pastUsage()).filter(({ share }) => share > 0);
  }

  /** Takes what `history` gave, so long ago. */
  remember(history: readonly types.PastUsage[], ageMs: number): void {
    for (const { queue: name, of, user = "", share } of history) {
      const queue = this.#state.waitingRoom.queue(name);
      const meter = of === "user" ? queue.account(user).meter : of === "own" ? queue.own : queue.meter;
      meter.settle();
      meter.history = share * 0.5 ** (Math.max(ageMs, 0) / this.#state.scale.halfLifeMs);
    }
    this.#settledMs = Number.NEGATIVE_INFINITY;
  }

  #retime(hold: types.Hold): void {
    const node = this.#state.nodeOf(hold);
    this.#state.touch(node);
    this.#grown.add(node);
  }

  #moveIn(resident: types.Resident): Node {
    const state = this.#state;
    this.#demands.notice(resident.shape);
    const node = state.pool(resident.cluster).add(resident);
    if (state.reservations.on(node)) this.#grown.add(node);
    wakeForPeer(state, resident, "came");
    return node;
  }

  #moveOut(resident: types.Resident, node: Node): void {
    const state = this.#state;
    state.pool(resident.cluster).remove(resident, node);
    state.touch(node);
    this.#grown.add(node);
    wakeForPeer(state, resident, "went");
  }

  #describe(cluster: string, name: string, spec: types.NodeSpec | undefined): void {
    const state = this.#state;
    const { waitingRoom, reservations, scale } = state;
    const pool = state.pool(cluster);
    scale.capacity.add(vectorOf(pool.node(name)?.spec?.capacity ?? NOTHING), -1);
    scale.capacity.add(vectorOf(spec?.capacity ?? NOTHING));
    const node = pool.describe(name, spec);
    reservations.cancel(reservations.on(node));
    state.touch(node);
    this.#grown.add(node);
    this.#settledMs = Number.NEGATIVE_INFINITY;
    this.#mayHope = true;
    // Domains may have changed, and with them who is near the node's residents.
    const repels = node.residents.some(({ shape }) => shape.rules?.antiAffinity);
    waitingRoom.reopen(
      repels ? waitingRoom.gates.values() : waitingRoom.socialGates,
      ({ ask }) => ask.cluster === cluster,
    );
  }
}
