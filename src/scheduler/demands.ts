import type { Amounts } from "../model/resources.ts";
import { type Ask, taskCount, WatchedLabels } from "./ask.ts";
import type { Ticket } from "./queues/line.ts";
import type { WaitingRoom } from "./queues/waiting-room.ts";
import { afterStep, nextSteps, type Step, shapeOn } from "./steps.ts";
import type { Demand, DemandGroup, Hold, Shape } from "./types.ts";

interface Waiting {
  /** Its groups are counted down in place, so that a job of many groups is not copied for each task. */
  readonly demand: Demand & { readonly groups: DemandGroup[] };
  /** One for each of its next steps; none while it is at its parallelism. */
  readonly tickets: Set<Ticket>;
  tasks: number;
}

/** What each job still asks for, and what it is charged. It keeps the job's tickets in step with both. */
export class Demands {
  readonly #waiting = new Map<string, Waiting>();
  readonly #holdCounts = new Map<string, number>();
  readonly #quotaHolds = new Map<string, { readonly queue: string; readonly amounts: Amounts }>();
  readonly #watched = new WatchedLabels();

  constructor(private readonly waitingRoom: WaitingRoom) {}

  get(job: string): { readonly demand: Demand; readonly tickets: ReadonlySet<Ticket> } | undefined {
    return this.#waiting.get(job);
  }

  stepsOf(demand: Demand): Step[] {
    return nextSteps(demand, this.#watched);
  }

  set(demand: Demand): void {
    const { job, groups, parallelism } = demand;
    const tasks = groups.reduce((sum, { waiting }) => sum + waiting, 0);
    if (tasks === 0) return this.withdraw(job);
    for (const group of groups) for (const cluster of demand.clusters) this.notice(shapeOn(group, cluster));
    if (this.#quotaHolds.get(job)?.queue !== demand.queue) this.#dropQuota(job);

    const held = this.#quotaHolds.get(job)?.amounts;
    const steps = this.#isAtParallelism(job, parallelism) ? [] : this.stepsOf(demand);
    // Joining before leaving keeps a line, and what is known about it, alive.
    const tickets = new Set(steps.map((step) => this.waitingRoom.join(demand, step, held)));
    this.#leave(job);
    this.#waiting.set(job, { demand: { ...demand, groups: [...groups] }, tickets, tasks });
    for (const group of groups) this.#expect(demand, group, group.waiting);
  }

  withdraw(job: string): void {
    this.#leave(job);
    this.#dropQuota(job);
  }

  /** The shape is, or may soon be, on a node. */
  notice(shape: Shape): void {
    if (!this.#watched.notice(shape)) return;
    for (const job of [...this.#waiting.keys()]) this.#rejoin(job);
  }

  /** The ticket's step has been placed, as this ask. */
  grant(ticket: Ticket, ask: Ask): void {
    const { job } = ticket.demand;
    const waiting = this.#waiting.get(job) as Waiting;
    const { demand } = waiting;
    ticket.line.queue.charge(ask.total, 1);
    this.#countHolds(job, taskCount(ask));
    const heldQuota = this.#dropQuota(job);
    const [at = 0] = ticket.step.groups;
    const group = demand.groups[at] as DemandGroup;
    const othersChange =
      heldQuota || group.together > 0 || demand.clusters.length > 1 || this.#isAtParallelism(job, demand.parallelism);
    if (othersChange || waiting.tasks === 1) return this.set(afterStep(demand, ticket.step, ask.cluster));

    demand.groups[at] = { ...group, waiting: group.waiting - 1 };
    waiting.tasks--;
    this.#expect(demand, group, -1);
    if (group.waiting > 1) return;
    waiting.tickets.delete(ticket);
    this.waitingRoom.leave(ticket);
  }

  /** A hold has come or gone other than by a grant. */
  count(hold: Hold, times: 1 | -1): void {
    const queue = this.waitingRoom.queue(hold.queue);
    queue.charge(hold.shape.resources, times);
    this.#countHolds(hold.job, times);
    if (times < 0) this.waitingRoom.wakeUnderMax(queue);
    if (this.#waiting.get(hold.job)?.demand.parallelism !== undefined) this.#rejoin(hold.job);
  }

  holdQuota({ job, queue }: Demand, amounts: Amounts): void {
    this.#dropQuota(job);
    this.#quotaHolds.set(job, { queue, amounts });
    this.waitingRoom.queue(queue).charge(amounts, 1);
    this.#rejoin(job);
  }

  releaseQuota(job: string): void {
    if (this.#dropQuota(job)) this.#rejoin(job);
  }

  #dropQuota(job: string): boolean {
    const held = this.#quotaHolds.get(job);
    if (!held) return false;
    this.#quotaHolds.delete(job);
    const queue = this.waitingRoom.queue(held.queue);
    queue.charge(held.amounts, -1);
    this.waitingRoom.wakeUnderMax(queue);
    return true;
  }

  #rejoin(job: string): void {
    const waiting = this.#waiting.get(job);
    if (waiting) this.set(waiting.demand);
  }

  #leave(job: string): void {
    const waiting = this.#waiting.get(job);
    if (!waiting) return;
    this.#waiting.delete(job);
    for (const ticket of waiting.tickets) this.waitingRoom.leave(ticket);
    for (const group of waiting.demand.groups) this.#expect(waiting.demand, group, -group.waiting);
  }

  #countHolds(job: string, change: number): void {
    const count = (this.#holdCounts.get(job) ?? 0) + change;
    if (count > 0) this.#holdCounts.set(job, count);
    else this.#holdCounts.delete(job);
  }

  /** What is pending is counted as on the job's first choice of cluster. */
  #expect({ queue, clusters: [cluster = ""] }: Demand, group: DemandGroup, tasks: number): void {
    this.waitingRoom.queue(queue).expect(shapeOn(group, cluster).resources, tasks);
  }

  #isAtParallelism(job: string, parallelism: number | undefined): boolean {
    return parallelism !== undefined && (this.#holdCounts.get(job) ?? 0) >= parallelism;
  }
}
