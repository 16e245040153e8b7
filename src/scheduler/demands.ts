import { type Ask, WatchedLabels } from "./ask.ts";
import type { Account } from "./queues/account.ts";
import type { Ticket } from "./queues/line.ts";
import { jobOf } from "./running.ts";
import type { State } from "./state.ts";
import { afterStep, nextSteps, type Step, shapeOn } from "./steps.ts";
import { altered } from "./structures/altered.ts";
import { type Vector, vectorOf } from "./structures/vector.ts";
import type { Demand, DemandGroup, Shape } from "./types.ts";

export interface Waiting {
  /** Its groups are counted down in place, so that a job of many groups is not copied for each task. */
  readonly demand: Demand;
  /** One for each of its next steps; none while it is at its parallelism. */
  tickets: Ticket[];
  tasks: number;
}

/** What each job still asks for. It keeps the job's tickets in step with that, and with what the job holds. */
export class Demands {
  readonly waiting = new Map<string, Waiting>();
  readonly #quotaHolds = new Map<string, { readonly account: Account; readonly amounts: Vector }>();
  readonly #watched = new WatchedLabels();
  /** The demands of each job that has several. */
  readonly #parts = new Map<string, Set<string>>();
  /** Those that have a parallelism. */
  readonly #throttled = new Set<string>();

  constructor(private readonly state: State) {}

  /** The demands of a job, or the one of that name. */
  of(job: string): Waiting[] {
    return [...(this.#parts.get(job) ?? [job])].flatMap((key) => this.waiting.get(key) ?? []);
  }

  stepsOf(demand: Demand): Step[] {
    return nextSteps(demand, this.#watched, this.state.waitingRoom.queue(demand.queue));
  }

  set(demand: Demand): void {
    const { job, groups, partOf } = demand;
    const tasks = groups.reduce((sum, { waiting }) => sum + waiting, 0);
    if (tasks === 0) return this.withdraw(job);
    for (const group of groups) for (const cluster of demand.clusters) this.notice(shapeOn(group, cluster));
    if (this.#quotaHolds.get(job)?.account.queue.name !== demand.queue) this.#dropQuota(job);

    const old = this.waiting.get(job);
    if (!old) this.#teachPacking(demand);
    const own = altered(demand, { groups: groups.map((group) => altered(group)) });
    // Joining before leaving keeps a line, and what is known about it, alive.
    const tickets = this.#ticketsFor(own, old?.tickets ?? []);
    if (old) this.#leave(old, new Set(tickets));
    this.waiting.set(job, { demand: own, tickets, tasks });
    for (const group of groups) this.#expect(demand, group, group.waiting);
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

  /** The shape is, or may soon be, on a node. */
  notice(shape: Shape): void {
    if (this.#watched.notice(shape)) this.rejoinAll();
  }

  /** The ticket's step has been placed, as this ask. */
  grant(ticket: Ticket, ask: Ask): void {
    const { job } = ticket.terms;
    const waiting = this.waiting.get(job) as Waiting;
    const { demand } = waiting;
    const heldQuota = this.#dropQuota(job);
    const [at = 0] = ticket.step.groups;
    const group = demand.groups[at] as DemandGroup & { waiting: number };
    const { isStart } = ticket.line.conditions;
    const othersChange = heldQuota || isStart || group.together > 0 || ticket.step.asks.length > 1;
    if (othersChange || waiting.tasks === 1 || this.#isAtParallelism(demand)) {
      this.set(afterStep(demand, ticket.step, ask.cluster));
      if (isStart) this.rejoin(jobOf(demand));
      return;
    }
    group.waiting--;
    waiting.tasks--;
    this.#expect(demand, group, -1);
    if (group.waiting > 0) return;
    waiting.tickets = waiting.tickets.filter((other) => other !== ticket);
    this.#return(ticket);
  }

  /** A hold has come or gone other than by a grant. */
  recount(job: string, account: Account): void {
    const countsJobs = account.limits.some(({ maxJobs }) => maxJobs !== undefined);
    if (countsJobs || this.#throttled.has(job)) this.rejoin(job);
  }

  holdQuota(demand: Demand, amounts: Vector): void {
    this.#dropQuota(demand.job);
    const account = this.state.waitingRoom.account(demand);
    this.#quotaHolds.set(demand.job, { account, amounts });
    account.quotaHolds++;
    account.charge(amounts, 1);
    this.rejoin(demand.job);
  }

  releaseQuota(job: string): void {
    if (this.#dropQuota(job)) this.rejoin(job);
  }

  rejoin(job: string): void {
    for (const { demand } of this.of(job)) this.set(demand);
  }

  rejoinAll(chosen: (demand: Demand) => boolean = () => true): void {
    for (const { demand } of [...this.waiting.values()]) if (chosen(demand)) this.set(demand);
  }

  /** A ticket whose step is as it was is kept, and with it its reservation. */
  #ticketsFor(demand: Demand, old: readonly Ticket[]): Ticket[] {
    const { waitingRoom, running, reservations } = this.state;
    if (this.#isAtParallelism(demand)) return [];
    const account = waitingRoom.account(demand);
    const conditions = {
      limitMs: demand.timeLimitMs ?? Number.POSITIVE_INFINITY,
      held: this.#quotaHolds.get(demand.job)?.amounts,
      isStart: account.limits.some(({ maxJobs }) => maxJobs !== undefined) && !running.jobs.has(jobOf(demand)),
    };
    const byGroup = new Map(old.map((ticket) => [ticket.step.groups[0], ticket]));
    return this.stepsOf(demand).map((step) => {
      const key = waitingRoom.keyOf(demand, step, conditions);
      const kept = byGroup.get(step.groups[0]);
      if (kept?.keepsItsPlaceWith(demand) && kept.line.account === account && kept.line.key === key)
        return Object.assign(kept, { terms: demand, step });
      const ticket = waitingRoom.join(demand, step, conditions, key);
      reservations.makeWayFor(ticket);
      return ticket;
    });
  }

  #teachPacking({ clusters, groups }: Demand): void {
    for (const cluster of clusters) {
      const { packing } = this.state.pool(cluster);
      for (const group of groups) packing.notice(shapeOn(group, cluster).resources, group.waiting);
    }
  }

  #dropQuota(job: string): boolean {
    const held = this.#quotaHolds.get(job);
    if (!held) return false;
    this.#quotaHolds.delete(job);
    held.account.quotaHolds--;
    held.account.charge(held.amounts, -1);
    this.state.waitingRoom.loosen(held.account);
    return true;
  }

  #leave({ demand, tickets }: Waiting, kept?: ReadonlySet<Ticket>): void {
    for (const ticket of tickets) if (!kept?.has(ticket)) this.#return(ticket);
    for (const group of demand.groups) this.#expect(demand, group, -group.waiting);
  }

  #return(ticket: Ticket): void {
    this.state.reservations.forget(ticket);
    this.state.waitingRoom.leave(ticket);
  }

  /** What is pending is counted as on the job's first choice of cluster. */
  #expect({ queue, clusters: [cluster = ""] }: Demand, group: DemandGroup, tasks: number): void {
    this.state.waitingRoom.queue(queue).expect(vectorOf(shapeOn(group, cluster).resources), tasks);
  }

  #isAtParallelism({ job, parallelism }: Demand): boolean {
    return parallelism !== undefined && (this.state.running.jobs.get(job)?.runs.size ?? 0) >= parallelism;
  }
}
