// Who may displace whom.
import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import type { Ticket } from "../queues/line.ts";
import type { Queue } from "../queues/queue.ts";
import { jobOf, type Run, type RunningJob } from "../running.ts";
import type { State } from "../state.ts";
import type { Eviction } from "../types.ts";

export type Cause = Eviction["cause"];

/** The rights of one ask, as victims are added to its plan. */
export class Rights {
  readonly #queue: Queue;
  /** What each queue will use once those that are leaving or chosen have gone, and earlier preemptors have started. */
  readonly #used = new Map<Queue, Map<string, bigint>>();

  /** By the height of its side. */
  #claims: string[][] = [];

  constructor(
    private readonly state: State,
    private readonly ticket: Ticket,
    private readonly total: Amounts,
  ) {
    this.#queue = ticket.line.account.queue;
    for (const run of state.running.leaving) this.count([run], -1);
    for (const { ticket: other, plan } of state.reservations.preemptors) {
      for (const queue of other.line.account.queue.path) addTo(this.#usedBy(queue), plan.ask.room);
    }
  }

  /** Whether it stays within a min, at any level. */
  get isGuaranteed(): boolean {
    return this.#queue.path.some((queue) => this.#guarantee(queue).length > 0);
  }

  count(runs: readonly Run[], times: 1 | -1): void {
    if (runs[0]?.job.account.queue.path.at(-1) === this.#queue.path.at(-1)) this.#claims = [];
    for (const { job, hold } of runs)
      for (const queue of job.account.queue.path) addTo(this.#usedBy(queue), hold.shape.resources, times);
  }

  /** Whether it has the better right to room, for which a job of that queue only waits. */
  outranks(other: Queue, wanted: Amounts): boolean {
    const [ours, theirs] = sides(this.#queue, other);
    if (this.#claim(ours).length === 0) return false;
    const top = theirs.at(-1);
    const mins = [...(top?.min ?? NOTHING)].filter(([resource]) => wanted.has(resource));
    return (
      mins.length === 0 ||
      mins.some(([resource, min]) => (top?.used.get(resource) ?? 0n) + (wanted.get(resource) ?? 0n) > min)
    );
  }

  /** Why these runs of one job may be evicted; undefined if they may not. `isSurplus`: their gang can do without them. */
  causeFor(job: RunningJob, resources: Amounts, isSurplus: boolean): Cause | undefined {
    const { preemption = "all" } = this.#queue.policy;
    if (preemption === "none" || job.id === jobOf(this.ticket.terms)) return undefined;
    const { queue } = job.account;
    if (queue === this.#queue) {
      const { terms } = this.ticket;
      // An elastic gang runs already, and its growing is not worth another job's work.
      const isGrowth = terms.isElastic && this.state.running.jobs.has(jobOf(terms));
      return preemption === "all" && job.terms.priority < terms.priority && (isSurplus || !isGrowth)
        ? "priority"
        : undefined;
    }
    const [ours, theirs] = sides(this.#queue, queue);
    const isBorrowed = (resource: string): boolean =>
      resources.has(resource) &&
      theirs.every((each) => (this.#usedBy(each).get(resource) ?? 0n) > (each.min.get(resource) ?? 0n));
    // Work that no min covers can stand in the way too, as a task with no GPU does that fills a GPU node's CPUs.
    const isUncovered = theirs.every(({ min }) => !overlaps(min, resources));
    const lent = this.#claim(ours).filter((resource) => isUncovered || isBorrowed(resource));
    if (lent.length > 0 && !this.#hasScarcerRight(theirs, resources, lent)) return "reclaim";
    return isSurplus && preemption === "all" && this.#isFairer(ours, theirs, resources) ? "share" : undefined;
  }

  /** The resources that its side of the tree may take back: it must stay within every min on the way. */
  #claim(ours: readonly Queue[]): string[] {
    const top = ours.at(-1);
    const known = this.#claims[ours.length];
    if (known) return known;
    const isWithinAll = ours.every((queue) => this.#guarantee(queue).length > 0 || !overlaps(queue.min, this.total));
    const claim = top && isWithinAll ? this.#guarantee(top) : [];
    this.#claims[ours.length] = claim;
    return claim;
  }

  /** The resources of the ask in which the queue has a min; none if it would pass any of them. */
  #guarantee(queue: Queue): string[] {
    const used = this.#usedBy(queue);
    const mins = [...queue.min].filter(([resource, amount]) => amount > 0n && this.total.has(resource));
    const isWithin = mins.every(
      ([resource, min]) => (used.get(resource) ?? 0n) + (this.total.get(resource) ?? 0n) <= min,
    );
    return isWithin ? mins.map(([resource]) => resource) : [];
  }

  /** Two queues that are guaranteed different resources would evict each other in turn, so the scarcer one wins. */
  #hasScarcerRight(theirs: readonly Queue[], resources: Amounts, lent: readonly string[]): boolean {
    const ours = Math.max(...lent.map(scarcity));
    return theirs.some((queue) => {
      const mins = [...queue.min].filter(([resource, amount]) => amount > 0n && resources.has(resource));
      const isWithin = mins.every(([resource, min]) => (this.#usedBy(queue).get(resource) ?? 0n) <= min);
      return isWithin && mins.some(([resource]) => scarcity(resource) >= ours);
    });
  }

  /** Whether the other side would still have the larger share, and its min. */
  #isFairer(ours: readonly Queue[], theirs: readonly Queue[], resources: Amounts): boolean {
    const [us, them] = [ours.at(-1), theirs.at(-1)];
    if (!us || !them) return false;
    const keepsMin = theirs.every((queue) =>
      [...queue.min].every(
        ([resource, min]) =>
          !resources.has(resource) ||
          (this.#usedBy(queue).get(resource) ?? 0n) - (resources.get(resource) ?? 0n) >= min,
      ),
    );
    return keepsMin && this.#shareWith(us, this.total, 1) <= this.#shareWith(them, resources, -1);
  }

  #shareWith(queue: Queue, change: Amounts, times: 1 | -1): number {
    const used = new Map(this.#usedBy(queue));
    addTo(used, change, times);
    const shares = [...used].map(
      ([resource, amount]) => Number(amount) / Number(this.state.scale.capacity.get(resource) ?? Infinity),
    );
    return Math.max(0, ...shares) / queue.policy.weight;
  }

  #usedBy(queue: Queue): Map<string, bigint> {
    const used = this.#used.get(queue) ?? new Map(queue.used);
    this.#used.set(queue, used);
    return used;
  }
}

/** The queues from each up to, and without, the first that they share. */
function sides(a: Queue, b: Queue): [Queue[], Queue[]] {
  return [a.path.filter((queue) => !b.path.includes(queue)), b.path.filter((queue) => !a.path.includes(queue))];
}

function overlaps(limits: Amounts, resources: Amounts): boolean {
  for (const [resource, amount] of limits) if (amount > 0n && resources.has(resource)) return true;
  return false;
}

function scarcity(resource: string): number {
  return ["cpu", "memory"].indexOf(resource) + 1 || (resource.startsWith("gpu") ? 4 : 3);
}
