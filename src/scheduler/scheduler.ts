import { type Amounts, addTo, NOTHING } from "../model/resources.ts";
import { Demands } from "./demands.ts";
import { Explainer } from "./explain/explainer.ts";
import { whyNever } from "./explain/never.ts";
import { Reserver } from "./future/reserver.ts";
import { limitedModels } from "./model-choices.ts";
import type { Node } from "./nodes/node.ts";
import { Pass } from "./pass.ts";
import { jobOf } from "./running.ts";
import { CREDIT, State } from "./state.ts";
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
    this.#explainer = new Explainer(this.#state, this.#demands, () => new Scheduler(options));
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
    this.#moveIn(hold);
    this.#state.running.add(hold, terms, account, startedMs);
    this.#demands.recount(jobOf(terms), account);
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
    this.#moveOut(hold);
    waitingRoom.loosen(run.job.account);
    this.#demands.recount(run.job.id, run.job.account);
  }

  /** Counts room that others' work takes, whether or not it fits, and whether or not its node is known yet. */
  occupy({ cluster, node, shape }: types.Occupant): types.Occupant {
    const occupant = { cluster, node, shape };
    this.#moveIn(occupant);
    return occupant;
  }

  /** Takes what `occupy` gave. */
  vacate(occupant: types.Occupant): void {
    this.#mayHope = true;
    this.#moveOut(occupant);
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

  /** Whether the demand could start on each of its clusters. Nothing is changed. */
  forecast(demand: types.Demand): types.Forecast[] {
    return demand.clusters.map((cluster): types.Forecast => {
      const there = { ...demand, clusters: [cluster] };
      const never = this.impossible(there);
      return never
        ? { cluster, fits: "never", reason: never.reason, message: never.message }
        : this.#explainer.forecast(there, cluster);
    });
  }

  /** The first of a job's demands that waits. */
  demandOf(job: string): types.Demand | undefined {
    return this.#demands.of(job)[0]?.demand;
  }

  queueUsage(name: string): { readonly used: Amounts; readonly pending: Amounts } {
    return this.#state.waitingRoom.queue(name);
  }

  nodeUsage(cluster: string, name: string): Pick<Node, "used" | "gpuUse"> | undefined {
    return this.#state.pools.get(cluster)?.node(name);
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

  #moveIn(resident: types.Resident): void {
    const state = this.#state;
    this.#demands.notice(resident.shape);
    state.pool(resident.cluster).add(resident.node, [resident]);
    state.touch(state.nodeOf(resident));
    if (state.reservations.on(state.nodeOf(resident))) this.#grown.add(state.nodeOf(resident));
    wakeForPeer(state, resident, "came");
  }

  #moveOut(resident: types.Resident): void {
    const state = this.#state;
    if (!state.nodeOf(resident).residents.has(resident)) throw new Error(`no such room is taken on ${resident.node}`);
    const node = state.pool(resident.cluster).remove(resident);
    state.touch(node);
    this.#grown.add(node);
    wakeForPeer(state, resident, "went");
  }

  #describe(cluster: string, name: string, spec: types.NodeSpec | undefined): void {
    const state = this.#state;
    const { waitingRoom, reservations, scale } = state;
    const pool = state.pool(cluster);
    addTo(scale.capacity, pool.node(name)?.spec?.capacity ?? NOTHING, -1);
    addTo(scale.capacity, spec?.capacity ?? NOTHING);
    const node = pool.describe(name, spec);
    reservations.cancel(reservations.on(node));
    state.touch(node);
    this.#grown.add(node);
    this.#settledMs = Number.NEGATIVE_INFINITY;
    this.#mayHope = true;
    // Domains may have changed, and with them who is near the node's residents.
    const repels = [...node.residents].some(({ shape }) => shape.rules?.antiAffinity);
    waitingRoom.reopen(
      repels ? waitingRoom.gates.values() : waitingRoom.socialGates,
      ({ ask }) => ask.cluster === cluster,
    );
  }
}
