import { altered } from "../model/altered.ts";
import { classKeyOf, stepIn } from "./backlog/backlog.ts";
import type { QueueEntry } from "./backlog/equivalence-class.ts";
import { repairsGang, stepsWithin } from "./budgets/steps.ts";
import type { Tally } from "./budgets/tally.ts";
import type { Account } from "./queues/account.ts";
import { pendingFor } from "./queues/pending.ts";
import { type PlacementRequest, WatchedLabels } from "./requests/request.ts";
import { afterStep, nextSteps, type Step, shapeOn } from "./requests/steps.ts";
import { jobOf } from "./running/run.ts";
import type { State } from "./state.ts";
import { compact } from "./structures/compact.ts";
import type { Vector } from "./structures/vector.ts";
import type { Demand, DemandGroup, QueuePolicy, Shape } from "./types.ts";

const REFRESHES_AT_ONCE = 500;

export interface PendingDemand {
  /** The demand's groups are counted down in place, so that a job of many groups is not copied for each task. */
  readonly demand: Demand;
  /** The job has one entry for each of its next steps, and none while its parallelism or a budget holds it. */
  entries: QueueEntry[];
  tasks: number;
  /** The policies by which its tasks were counted as pending, and so must be counted off. */
  readonly policies: readonly QueuePolicy[];
}

/** What each job still asks for. This class keeps a job's queue entries in step with that, and with what it runs. */
export class Demands {
  readonly waiting = new Map<string, PendingDemand>();
  readonly #quotaReservations = new Map<string, { readonly account: Account; readonly amounts: Vector }>();
  readonly #watched = new WatchedLabels();
  /** The names of the demands of each job that has several. */
  readonly #parts = new Map<string, Set<string>>();
  /** The names of the demands that have a parallelism. */
  readonly #throttled = new Set<string>();
  /** The names of the demands whose entries are yet to be worked out again. */
  readonly #outdated = new Set<string>();

  constructor(private readonly state: State) {}

  /** Returns the demands that are part of the job, or else the one demand of that name. */
  of(job: string): PendingDemand[] {
    return [...(this.#parts.get(job) ?? [job])].flatMap((key) => this.waiting.get(key) ?? []);
  }

  stepsOf(demand: Demand, spent = this.spentFor(demand)): Step[] {
    const queue = this.state.queues.get(demand.queue);
    if (spent.length === 0 || demand.clusters.length === 0) return nextSteps(demand, queue, this.#watched);
    return stepsWithin(spent, (barred) => nextSteps(demand, queue, this.#watched, barred));
  }

  /** Returns the spent budgets that the demand must mind. */
  spentFor(demand: Demand): readonly Tally[] {
    const { budgets, running } = this.state;
    const spent = budgets.spentFor(demand);
    return spent.length > 0 && repairsGang(demand, running) ? spent.filter(({ lends }) => lends) : spent;
  }

  /** Has the jobs under each budget that has been spent, or has ceased to be, make their requests anew. */
  reviewBudgets(): void {
    const { budgets, report } = this.state;
    const turned = budgets.hasAny ? budgets.review() : undefined;
    if (!turned?.size) return;
    this.refreshAll((demand) => budgets.talliesOf(demand).some((tally) => turned.has(tally)));
    report({ type: "budgetTurned" });
  }

  set(demand: Demand): void {
    const { job, groups, partOf } = demand;
    const tasks = groups.reduce((sum, { waiting }) => sum + waiting, 0);
    if (tasks === 0) return this.withdraw(job);
    for (const group of groups) for (const cluster of demand.clusters) this.notice(shapeOn(group, cluster));
    if (this.#quotaReservations.get(job)?.account.meter.queue !== demand.queue) this.#dropQuota(job);

    const old = this.waiting.get(job);
    if (!old) this.#informPacking(demand);
    const own = altered(demand, { clusters: compact(demand.clusters), groups: groups.map((group) => altered(group)) });
    // The new entries are queued before the old ones leave, which keeps their class and its verdicts alive.
    const entries = this.#entriesFor(own, old?.entries ?? []);
    if (old) this.#leave(old, new Set(entries));
    const waiting = { demand: own, entries, tasks, policies: this.state.queues.get(demand.queue).policies };
    this.waiting.set(job, waiting);
    for (const group of groups) this.#expect(waiting, group, group.waiting);
    if (demand.parallelism === undefined) this.#throttled.delete(job);
    else this.#throttled.add(job);
    if (partOf !== undefined) this.#parts.set(partOf, (this.#parts.get(partOf) ?? new Set<string>()).add(job));
  }

  withdraw(job: string): void {
    const waiting = this.waiting.get(job);
    this.#dropQuota(job);
    if (!waiting) return;
    this.waiting.delete(job);
    this.#throttled.delete(job);
    this.#leave(waiting);
    const parts = this.#parts.get(jobOf(waiting.demand));
    if (parts?.delete(job) && parts.size === 0) this.#parts.delete(jobOf(waiting.demand));
  }

  /** Notes a shape that is, or may soon be, on a node. Its anti-affinity may split equivalence classes. */
  notice(shape: Shape): void {
    if (this.#watched.notice(shape)) this.refreshAll();
  }

  /** Counts a demand down after the entry's step has been placed as this request. */
  countPlaced(entry: QueueEntry, request: PlacementRequest): void {
    const { job } = entry.terms;
    const waiting = this.waiting.get(job) as PendingDemand;
    const { demand } = waiting;
    const hadReservedQuota = this.#dropQuota(job);
    const [at = 0] = entry.step.groups;
    const group = demand.groups[at] as DemandGroup & { waiting: number };
    const { isStart } = entry.equivClass.conditions;
    const othersChange = hadReservedQuota || isStart || group.together > 0 || entry.step.requests.length > 1;
    if (othersChange || this.#hasSpent(waiting) || waiting.tasks === 1 || this.isAtParallelism(demand)) {
      this.set(afterStep(demand, entry.step, request.cluster));
      if (isStart) this.refresh(jobOf(demand));
      return;
    }
    group.waiting--;
    waiting.tasks--;
    this.#expect(waiting, group, -1);
    if (group.waiting > 0) return;
    waiting.entries = waiting.entries.filter((other) => other !== entry);
    this.#dequeue(entry);
  }

  /** Rebuilds a job's entries, if need be, after one of its allocations was adopted or released. */
  recount(job: string, account: Account): void {
    const countsJobs = account.limits.some(({ maxJobs }) => maxJobs !== undefined);
    const mayRepair = this.state.budgets.hasAny && this.#hasSpent(this.waiting.get(job));
    if (countsJobs || mayRepair || (this.#throttled.has(job) && !this.#staysAtParallelism(job))) this.refresh(job);
  }

  reserveQuota(demand: Demand, amounts: Vector): void {
    this.#dropQuota(demand.job);
    const account = this.state.queues.account(demand);
    this.#quotaReservations.set(demand.job, { account, amounts });
    account.quotaReservations++;
    account.charge(amounts, 1);
    this.state.report({ type: "quotaCharged", account });
    this.refresh(demand.job);
  }

  releaseQuota(job: string): void {
    if (this.#dropQuota(job)) this.refresh(job);
  }

  /** Works out a job's entries again, after something that they depend on has changed. */
  refresh(job: string): void {
    for (const { demand } of this.of(job)) this.set(demand);
  }

  /** Of a long backlog, most is left for the next passes, which place nothing until all is done. */
  refreshAll(chosen: (demand: Demand) => boolean = () => true): void {
    for (const [job, { demand }] of this.waiting) if (chosen(demand)) this.#outdated.add(job);
    this.refreshMore();
  }

  /** Goes on with `refreshAll`, and says whether that is finished. */
  refreshMore(): boolean {
    let left = REFRESHES_AT_ONCE;
    for (const job of this.#outdated) {
      if (left-- === 0) return false;
      this.#outdated.delete(job);
      const waiting = this.waiting.get(job);
      if (waiting) this.set(waiting.demand);
    }
    return true;
  }

  isAtParallelism({ job, parallelism }: Demand): boolean {
    return parallelism !== undefined && (this.state.running.jobs.get(job)?.runs.size ?? 0) >= parallelism;
  }

  /** Queues a demand's next steps. An old entry whose step is unchanged is kept, and with it its reservation. */
  #entriesFor(demand: Demand, old: readonly QueueEntry[]): QueueEntry[] {
    const { backlog, queues, running, reservations } = this.state;
    if (this.isAtParallelism(demand)) return [];
    const spent = this.spentFor(demand);
    const steps = this.stepsOf(demand, spent);
    if (spent.length > 0 && steps.every(({ isBorrower }) => isBorrower)) this.#dropQuota(demand.job);
    const queue = queues.get(demand.queue);
    const account = queues.account(demand);
    const shared = {
      limitMs: demand.timeLimitMs ?? Number.POSITIVE_INFINITY,
      reservedQuota: this.#quotaReservations.get(demand.job)?.amounts,
      isStart: account.limits.some(({ maxJobs }) => maxJobs !== undefined) && !running.jobs.has(jobOf(demand)),
      isApart: running.isOrWasIdle(jobOf(demand)),
    };
    // A borrower has no reservation to keep.
    const byGroup = new Map(old.map((entry) => [entry.isBorrower ? undefined : entry.step.groups[0], entry]));
    return steps.map((step) => {
      const conditions = step.isBorrower ? { ...shared, isBorrower: true } : shared;
      const key = classKeyOf(demand, step, conditions);
      const kept = byGroup.get(step.groups[0]);
      if (kept?.keepsItsPlaceWith(demand) && kept.account === account && kept.equivClass.key === key)
        return Object.assign(kept, { terms: demand, step: stepIn(kept.equivClass, step) });
      const entry = backlog.join(queue, demand, step, conditions, key);
      reservations.makeWayFor(entry);
      return entry;
    });
  }

  #staysAtParallelism(job: string): boolean {
    const waiting = this.waiting.get(job);
    return waiting?.entries.length === 0 && this.isAtParallelism(waiting.demand);
  }

  #informPacking({ clusters, groups }: Demand): void {
    for (const cluster of clusters) {
      const { packing } = this.state.pool(cluster);
      for (const group of groups) packing.notice(shapeOn(group, cluster), group.waiting);
    }
  }

  #dropQuota(job: string): boolean {
    const reserved = this.#quotaReservations.get(job);
    if (!reserved) return false;
    const { account, amounts } = reserved;
    this.#quotaReservations.delete(job);
    account.quotaReservations--;
    account.charge(amounts, -1);
    this.state.report({ type: "quotaReleased", account });
    return true;
  }

  #leave(waiting: PendingDemand, kept?: ReadonlySet<QueueEntry>): void {
    for (const entry of waiting.entries) if (!kept?.has(entry)) this.#dequeue(entry);
    for (const group of waiting.demand.groups) this.#expect(waiting, group, -group.waiting);
  }

  #dequeue(entry: QueueEntry): void {
    this.state.reservations.forget(entry);
    this.state.backlog.leave(entry);
  }

  /** Counts pending resources in the job's queue, as they would be on the job's first choice of cluster. */
  #expect({ demand: { queue, clusters }, policies }: PendingDemand, group: DemandGroup, tasks: number): void {
    const shape = shapeOn(group, clusters[0] ?? "");
    this.state.queues.get(queue).expect(pendingFor(shape, group.gpuModels, policies), tasks);
  }

  #hasSpent(waiting: PendingDemand | undefined): boolean {
    return waiting !== undefined && this.state.budgets.spentFor(waiting.demand).length > 0;
  }
}
