import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Generations } from "../generations.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { RunningTask } from "../running/run.ts";
import type { Running } from "../running/running.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { NodeAllocation, Shape } from "../types.ts";
import type { PlacementPlan } from "./plan.ts";
import { ceilingOf, endsBefore, lackOf, type Wait, waitFor } from "./timeline.ts";

/** What a reservation reads of the scheduler's state. */
export interface ReservationContext {
  readonly nowMs: number;
  readonly generations: Generations;
  readonly running: Running;
  nodeOf(allocation: NodeAllocation): NodeInfo;
}

/** What a reservation needs of one node. */
interface Claim {
  readonly amounts: Vector;
  /** `wait` and `ceiling` are worked out when they are next needed. */
  wait: Wait | undefined;
  ceiling: Vector | undefined;
}

/** A blocked job's claim on resources of some nodes, which are the job's as soon as they come free. */
export class Reservation {
  readonly claims = new Map<NodeInfo, Claim>();
  /** The amounts are free and the job still does not fit. So a rule is in the way, and nothing is spare. */
  isExclusive = false;
  /** The generation of `searches` in which the reservation's nodes were last chosen. */
  plannedAt: number;
  /** The job needs particular devices, so amounts say neither when it can start nor which devices are spare. */
  readonly #isChoosy: boolean;
  #triedAt = -1;
  #readyMs: number | undefined;
  #isBroken = false;

  constructor(
    private readonly state: ReservationContext,
    readonly entry: QueueEntry,
    readonly plan: PlacementPlan,
    /** Tasks have been evicted for this reservation, so it gives way to no other. */
    readonly preempts: boolean,
  ) {
    this.plannedAt = state.generations.searches;
    this.#isChoosy = plan.request.parts.some(({ shape }) => shape.rules?.deviceClaims);
    for (const allocation of plan.allocations) {
      const node = state.nodeOf(allocation);
      const claim = this.claims.get(node) ?? {
        amounts: new Vector(),
        wait: undefined,
        ceiling: undefined,
      };
      claim.amounts.add(vectorOf(allocation.shape.resources));
      this.claims.set(node, claim);
    }
  }

  /** The start is infinite if the job waits for a task that has no time limit. */
  get startMs(): number {
    const isAsPlanned = this.isExclusive || (this.#isChoosy && !this.hasItsAmounts);
    return Math.max(this.#refresh(), isAsPlanned ? this.plan.startMs : 0, this.state.nowMs);
  }

  get hasItsAmounts(): boolean {
    return this.#refresh() === Number.NEGATIVE_INFINITY;
  }

  /** Whether work that will not end has come onto one of the reserved nodes. */
  get isBroken(): boolean {
    this.#refresh();
    return this.#isBroken;
  }

  /** The tasks that must end before the job starts. */
  get awaited(): RunningTask[] {
    this.#refresh();
    return [...this.claims.values()].flatMap(({ wait }) => wait?.awaited ?? []);
  }

  /** Whether nothing has changed, since the job was last tried, that could let it start or give it better nodes. */
  get isTried(): boolean {
    return this.#triedAt === this.#generation;
  }

  noteTried(): void {
    this.#triedAt = this.#generation;
  }

  /** Drops what has been worked out about a node whose tasks have changed. Only `invalidation/` calls this. */
  forgetTimeline(node: NodeInfo): void {
    const claim = this.claims.get(node);
    if (claim) claim.wait = claim.ceiling = undefined;
    this.#readyMs = undefined;
  }

  /** Says how many tasks that end by `endMs` may go on a reserved node without delaying the job. */
  allowance(node: NodeInfo, { resources, rules }: Shape, endMs: number): number {
    const { startMs } = this;
    const claim = this.claims.get(node);
    if (!claim?.wait || endsBefore(endMs, startMs)) return Number.POSITIVE_INFINITY;
    if (this.isExclusive || (this.#isChoosy && (rules?.deviceClaims ?? rules?.deviceSources))) return 0;
    if (!claim.ceiling) {
      // Once the job can start, or has chosen its victims, the end of no other task counts.
      const goneByMs = this.preempts || this.hasItsAmounts ? Number.POSITIVE_INFINITY : startMs;
      claim.ceiling = ceilingOf(node.capacity, claim.amounts, this.state.running.endingOn(node), claim.wait, goneByMs);
    }
    return node.spareUnder(claim.ceiling).timesAllowed(vectorOf(resources));
  }

  /**
   * Other jobs' placements matter only if they can be this job's peers, or change who is first in a responsive queue.
   */
  get #generation(): number {
    const { queue, step } = this.entry;
    const { generations } = this.state;
    const mindsPlacements =
      queue.policy.order === "responsive" || step.requests.some(({ dependsOnPeers }) => dependsOnPeers);
    return mindsPlacements ? generations.explanations : generations.reservedTries;
  }

  #awaitable(node: NodeInfo): readonly RunningTask[] {
    const runs = this.state.running.endingOn(node);
    return this.preempts ? runs.filter(({ isLeaving }) => isLeaving) : runs;
  }

  #refresh(): number {
    if (this.#readyMs !== undefined) return this.#readyMs;
    let readyMs = Number.NEGATIVE_INFINITY;
    for (const [node, claim] of this.claims) {
      claim.ceiling = undefined;
      claim.wait ??= waitFor(lackOf(node.capacity, node.used, claim.amounts), this.#awaitable(node));
      this.#isBroken ||= !claim.wait;
      readyMs = Math.max(readyMs, claim.wait?.readyMs ?? Number.POSITIVE_INFINITY);
    }
    this.#readyMs = readyMs;
    return readyMs;
  }
}
