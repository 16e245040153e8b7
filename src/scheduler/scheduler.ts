import { type Amounts, NOTHING } from "../model/resources.ts";
import type { StorageOffer } from "../model/storage.ts";
import type { TopologyLevel } from "../model/topology.ts";
import type { Steps } from "../runtime/steps.ts";
import { Reserver } from "./backfill/reserver.ts";
import { bookingsOn } from "./bookings.ts";
import { reportBudgets } from "./budgets/report.ts";
import { Demands } from "./demands.ts";
import { Explainer } from "./explain/explainer.ts";
import { whyNever } from "./explain/never.ts";
import type { SchedulerCalls } from "./explain/snapshot.ts";
import { Memory } from "./memory.ts";
import type { NodeInfo } from "./nodes/node.ts";
import { SchedulingPass } from "./pass.ts";
import { place } from "./placement/place.ts";
import { changePolicy } from "./policy-change.ts";
import { quotaFor } from "./queues/counting.ts";
import { placesIn } from "./reservations/places.ts";
import { nodeGroupsOn } from "./running/node-groups.ts";
import { jobOf } from "./running/run.ts";
import { CREDIT, State } from "./state.ts";
import { vectorOf } from "./structures/vector.ts";
import { tenureOf } from "./tenure.ts";
import type * as types from "./types.ts";

/**
 * Decides who runs where. The scheduler does no I/O and has no clock: callers tell it of changes, and `pass` returns
 * decisions. The cost of a change depends on how many distinct requests wait, not on how many jobs or tasks.
 */
export class Scheduler implements SchedulerCalls {
  readonly memory: Memory;
  readonly #state: State;
  readonly #demands: Demands;
  readonly #reserver: Reserver;
  readonly #explainer: Explainer;

  constructor(options: types.SchedulerOptions = {}) {
    this.#state = new State(options);
    this.#demands = new Demands(this.#state);
    this.memory = new Memory(this.#state, this.#demands);
    this.#reserver = new Reserver(this.#state);
    this.#explainer = new Explainer(this.#state, this.#demands, () => {
      const scheduler = new Scheduler(options);
      return { scheduler, state: scheduler.#state, demands: scheduler.#demands };
    });
  }

  /** Sets the time for all later calls. Time never goes back. */
  setTime(nowMs: number): void {
    const { scale } = this.#state;
    if (nowMs <= scale.nowMs) return;
    this.#state.searchCredit = Math.min(this.#state.searchCredit + (nowMs - scale.nowMs) * CREDIT.perMs, CREDIT.most);
    scale.nowMs = nowMs;
    this.#state.report({ type: "timeAdvanced" });
  }

  setQueue(policy: types.QueuePolicy): void {
    changePolicy(this.#state, this.#demands, policy);
  }

  /** The queue must have no demands, allocations or children left. */
  removeQueue(name: string): void {
    const queue = this.#state.queues.remove(name);
    if (queue) this.#state.backlog.forget(queue);
    this.#state.budgets.remove(name);
    if (queue?.policy.keep) this.#state.report({ type: "queueChanged" });
  }

  setClusterOpen(cluster: string, open: boolean): void {
    const { reservations } = this.#state;
    const pool = this.#state.pool(cluster);
    // The quota that a job is owed is kept in this way too, since a job that waits for a closed cluster is not ahead.
    const places = pool.open && !open ? [...placesIn(this.#state).values()] : [];
    for (const place of places) if (place.cluster === cluster) reservations.keep(place);
    pool.open = open;
    this.#state.report({ type: "clusterChanged", cluster });
  }

  /** Declares the levels of a cluster's topology, widest first. */
  setTopology(cluster: string, levels: readonly TopologyLevel[]): void {
    const pool = this.#state.pool(cluster);
    if (JSON.stringify(pool.levels) === JSON.stringify(levels)) return;
    pool.levels = levels;
    this.#state.report({ type: "clusterChanged", cluster });
  }

  /** Adds or replaces an offer of storage, or withdraws it. */
  setStorage(cluster: string, id: string, offer: StorageOffer | undefined): void {
    this.#state.pool(cluster).storage.set(id, offer);
    this.#state.report({ type: "storageOffered", cluster });
  }

  setNode(spec: types.NodeSpec): void {
    this.#describe(spec.cluster, spec.name, spec);
  }

  /** The node's allocations stay until they are released, and count again if the node returns. */
  removeNode(cluster: string, name: string): void {
    this.#describe(cluster, name, undefined);
  }

  /** Replaces whatever the job asked for before, and the terms of its running tasks. */
  setDemand(demand: types.Demand): void {
    for (const { node } of this.#state.running.amend(demand)) this.#state.report({ type: "taskRetimed", node });
    this.#demands.set(demand);
  }

  withdraw(job: string): void {
    this.#demands.withdraw(job);
  }

  /** Forgets a job that has ended and will not ask again. */
  forget(job: string): void {
    this.#state.running.reversals.delete(job);
    this.#state.running.idle.forget(job);
    this.#state.reservations.dropLapsed(({ place }) => place.job.split("/")[0] === job);
  }

  /** Records an allocation that exists already, whether or not it fits. */
  adopt(
    allocation: types.Allocation,
    terms: types.JobTerms = { ...allocation, priority: 0, arrival: 0 },
    startedMs = this.#state.nowMs,
    nodeGroups = allocation.nodeGroups,
  ): void {
    const queue = this.#state.queues.get(terms.queue);
    const account = queue.accountOf(terms);
    const node = this.#addToNode(allocation);
    this.#state.budgets.start(this.#state.running.add(allocation, node, terms, queue, account, startedMs, nodeGroups));
    this.#state.report({ type: "taskAdopted", node, shape: allocation.shape, account });
    this.#demands.recount(jobOf(terms), account);
  }

  /**
   * Places a demand's first step at once, out of turn, if its queue's limits allow. This is for a job that has just
   * released resources and wants them again in other shapes. It minds reservations and budgets only if `isMore` is set.
   */
  reallocate(demand: types.Demand, isMore = false): types.Allocation[] | undefined {
    for (const { shape } of demand.groups) this.#demands.notice(shape);
    const [step] = this.#demands.stepsOf(demand, isMore ? undefined : []);
    const account = this.#state.queues.account(demand);
    const allowance = isMore ? this.#state.reservations.allowance(demand.timeLimitMs ?? Infinity) : undefined;
    for (const request of step?.requests ?? []) {
      const pool = this.#state.pool(request.cluster);
      const requester = { job: demand.job, queue: demand.queue, groups: step?.groups ?? [], allowance };
      const allocations = account.blocker(request.total, undefined, false)
        ? undefined
        : place(pool, request, requester);
      for (const allocation of allocations ?? []) pool.remove(allocation);
      for (const allocation of allocations ?? []) this.adopt(allocation, demand);
      if (allocations) return allocations;
    }
    return undefined;
  }

  /** Notes that a task has been told to stop, so that nothing need be evicted to get its resources. */
  expectEnd(allocation: types.Allocation): void {
    const run = this.#state.running.runs.get(allocation);
    if (!run || run.isLeaving) return;
    this.#state.running.markLeaving(run, this.#state.nowMs);
    this.#state.report({ type: "taskRetimed", node: run.node });
  }

  /**
   * Says whether any job that waits for GPUs may preempt the task. A gang may be preempted once that is so for all of
   * its tasks that have GPUs. The mark ends with the allocation.
   */
  setIdle(allocation: types.Allocation, isIdle: boolean): void {
    const { running } = this.#state;
    const run = running.runs.get(allocation);
    if (!run || running.idle.has(run) === isIdle) return;
    running.idle.set(run, isIdle);
    this.#state.report({ type: "idlenessChanged" });
    this.#demands.refresh(run.job.id);
  }

  release(allocation: types.Allocation): void {
    const { running, nowMs } = this.#state;
    const run = running.runs.get(allocation);
    if (!run) throw new Error(`${allocation.job} has no such allocation on ${allocation.node}`);
    const { node, job } = run;
    const { account } = job;
    const wasEndless = job.terms.endless || run.isOverdue;
    running.remove(run, nowMs);
    this.#state.budgets.end(run);
    this.#state.pool(allocation.cluster).remove(allocation, node);
    this.#state.report({ type: "taskReleased", node, shape: allocation.shape, account, wasEndless });
    this.#demands.recount(job.id, account);
  }

  /** Records a foreign allocation, whether or not it fits, and whether or not its node is known yet. */
  addForeign(described: types.ForeignAllocation): types.ForeignAllocation {
    const { foreign, nowMs } = this.#state;
    const allocation = foreign.record(described);
    const node = this.#addToNode(allocation);
    foreign.add(allocation, node, nowMs);
    this.#state.report({ type: "foreignAllocationAdded", node, shape: allocation.shape });
    return allocation;
  }

  /** Charges a queue for a foreign allocation, until the returned function is called. */
  charge(terms: Pick<types.JobTerms, "queue" | "user" | "userGroups">, on: types.ForeignAllocation): () => void {
    const queue = this.#state.queues.get(terms.queue);
    const account = queue.accountOf(terms);
    const nodeGroups = nodeGroupsOn(this.#state.pool(on.cluster).node(on.node), on.shape, { queue, account });
    const needs = quotaFor(on.shape, nodeGroups, queue.countsPods);
    account.charge(needs, 1);
    this.#state.report({ type: "quotaCharged", account });
    return () => {
      account.charge(needs, -1);
      this.#state.report({ type: "quotaReleased", account });
    };
  }

  /** Removes a foreign allocation. The argument must be the object that was returned when it was recorded. */
  removeForeign(foreignAllocation: types.ForeignAllocation): void {
    const node = this.#state.nodeOf(foreignAllocation);
    if (!node.allocations.includes(foreignAllocation))
      throw new Error(`no such room is taken on ${foreignAllocation.node}`);
    const run = this.#state.running.runs.get(foreignAllocation);
    if (run) this.#state.running.remove(run, this.#state.nowMs);
    this.#state.pool(node.cluster).remove(foreignAllocation, node);
    this.#state.report({ type: "foreignAllocationRemoved", node, shape: foreignAllocation.shape });
  }

  /**
   * Reserves quota for the job's next step, if that step lacks only nodes on the cluster. The job's queue is charged
   * until the step is placed, or until `withdraw` or `releaseQuota`. If this returns false, nothing has changed.
   */
  reserveQuota(job: string, cluster: string): boolean {
    const waiting = this.#demands.waiting.get(job);
    const request = waiting && this.#explainer.requestThatLacksNodes(waiting, cluster);
    if (waiting && request) this.#demands.reserveQuota(waiting.demand, request.total);
    return request !== undefined;
  }

  releaseQuota(job: string): void {
    this.#demands.releaseQuota(job);
  }

  /** Does about as much work as placing `budget` tasks. If it is not `done`, the next pass goes on where it stopped. */
  pass(budget: number): types.Decisions {
    const { running, nowMs, report } = this.#state;
    for (const { node } of running.markOverdue(nowMs)) report({ type: "taskRetimed", node });
    this.#demands.reviewBudgets();
    report({ type: "passStarted" });
    return new SchedulingPass(this.#state, this.#demands, this.#reserver, budget).run();
  }

  /** See `tenureOf`. */
  tenure(job: string): number | undefined {
    return tenureOf(this.#state, this.#demands, job);
  }

  /** Says why the job's waiting tasks wait, or returns undefined if it has none. */
  explain(job: string): types.Reason | undefined {
    return this.#explainer.reason(job);
  }

  /** Says when the job's next step should start, from the last projection or survey. */
  estimate(job: string): types.Estimate | undefined {
    const [waiting] = this.#demands.of(job);
    return waiting && this.#explainer.estimator.estimate(waiting);
  }

  estimatesState(): types.EstimatesState {
    return this.#explainer.estimator.state;
  }

  /**
   * Sums up what runs and waits, for rough estimates. The scheduler may be used at any pause in this work, as in that of
   * `project`, `prospects` and `forecast`.
   */
  survey(): Steps {
    return this.#explainer.estimator.survey();
  }

  /** Plays the future until all waiting jobs have started, or only the one, unless there is too much to copy. */
  project(job?: string): Steps {
    return this.#explainer.estimator.project(job);
  }

  /**
   * Says what is ahead of a demand, when it should start, and what would help. The demand need not have been set. With
   * `isThorough`, it is tried on snapshots, if there is not too much to copy. A priority above `mostPriority` needs an admin.
   */
  prospects(demand: types.Demand, isThorough = true, mostPriority = Infinity): Steps<types.Prospects> {
    return this.#explainer.prospects(demand, isThorough, mostPriority);
  }

  /** Says why the demand could not be met even if nothing else ran, or returns undefined if it could. */
  impossible(demand: types.Demand): types.Reason | undefined {
    const pools = demand.clusters.map((cluster) => this.#state.pool(cluster));
    return whyNever(demand, this.#state.queues.get(demand.queue), pools);
  }

  /**
   * Says whether the demand could start on each of its clusters, and changes nothing. Without `isThorough`, which takes
   * a snapshot, it overlooks reservations that are not made yet.
   */
  *forecast(demand: types.Demand, isThorough = true): Steps<types.ClusterForecast[]> {
    const forecasts: types.ClusterForecast[] = [];
    for (const cluster of demand.clusters) {
      const there = { ...demand, clusters: [cluster] };
      const never = this.impossible(there);
      if (never) forecasts.push({ cluster, fits: "never", reason: never.reason, message: never.message });
      else forecasts.push(yield* this.#explainer.forecast(there, cluster, isThorough));
    }
    return forecasts;
  }

  /** Returns the first of a job's demands that waits. */
  demandOf(job: string): types.Demand | undefined {
    return this.#demands.of(job)[0]?.demand;
  }

  queueUsage(name: string): { readonly used: Amounts; readonly pending: Amounts } {
    const { meter, pending } = this.#state.queues.get(name);
    return { used: meter.used.amounts, pending: pending.amounts };
  }

  /** Says what has been used of each of the queue's budgets, by at most so many users. */
  budgetUsage(queue: string, mostUsers: number): types.BudgetUsage[] {
    return reportBudgets(this.#state.budgets, queue, this.#state.nowMs, mostUsers);
  }

  nodeUsage(cluster: string, name: string): types.NodeUsage | undefined {
    const node = this.#state.pools.get(cluster)?.node(name);
    return node && { used: node.used.amounts, slots: node.slots, useOf: (id) => node.devices.use(id) };
  }

  bookings(cluster: string, node: string): types.Bookings {
    return bookingsOn(this.#state, cluster, node);
  }

  #addToNode(allocation: types.NodeAllocation): NodeInfo {
    this.#demands.notice(allocation.shape);
    return this.#state.pool(allocation.cluster).add(allocation);
  }

  #describe(cluster: string, name: string, spec: types.NodeSpec | undefined): void {
    const state = this.#state;
    const { reservations, scale } = state;
    const pool = state.pool(cluster);
    scale.capacity.add(vectorOf(pool.node(name)?.spec?.capacity ?? NOTHING), -1);
    scale.capacity.add(vectorOf(spec?.capacity ?? NOTHING));
    const node = pool.describe(name, spec);
    reservations.suspend(reservations.on(node));
    state.report({ type: "nodeChanged", node });
    const grouped = state.running.on(node).filter(({ queue }) => queue.policy.nodeGroups);
    const isRecharged = grouped.filter((run) => state.running.recharge(run)).length > 0;
    if (state.queues.readCapacity() || isRecharged) state.report({ type: "queueChanged" });
  }
}
