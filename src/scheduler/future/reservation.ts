import type { Node } from "../nodes/node.ts";
import type { Ticket } from "../queues/line.ts";
import { type Run, runsEndingOn } from "../running.ts";
import type { State } from "../state.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { Shape } from "../types.ts";
import type { Plan } from "./earliest.ts";
import { ceilingOf, endsBefore, lackOf, type Wait, waitFor } from "./timeline.ts";

interface Claim {
  readonly amounts: Vector;
  /** These are absent until they are next needed. */
  wait: Wait | undefined;
  ceiling: Vector | undefined;
  /** What was left under the ceiling, at an edition of the node. */
  spare: Vector | undefined;
  spareAt: number;
}

/** Room on some nodes that is one job's as soon as it comes free. */
export class Reservation {
  readonly claims = new Map<Node, Claim>();
  /** The amounts are free and the job still does not fit, so a rule is in the way, and nothing is spare. */
  isExclusive = false;
  /** The scheduler's version when its nodes were last chosen. */
  plannedAt: number;
  #triedAt = -1;
  #readyMs: number | undefined;
  #isBroken = false;

  constructor(
    private readonly state: State,
    readonly ticket: Ticket,
    readonly plan: Plan,
    /** Tasks have been evicted for it, so it gives way to none. */
    readonly preempts: boolean,
  ) {
    this.plannedAt = state.version;
    for (const hold of plan.holds) {
      const node = state.nodeOf(hold);
      const claim = this.claims.get(node) ?? {
        amounts: new Vector(),
        wait: undefined,
        ceiling: undefined,
        spare: undefined,
        spareAt: -1,
      };
      claim.amounts.add(vectorOf(hold.shape.resources));
      this.claims.set(node, claim);
    }
  }

  /** Infinite if it waits for a task that has no time limit. */
  get startMs(): number {
    return Math.max(this.#refresh(), this.isExclusive ? this.plan.startMs : 0, this.state.nowMs);
  }

  get hasItsAmounts(): boolean {
    return this.#refresh() === Number.NEGATIVE_INFINITY;
  }

  /** Work that will not end has come onto one of its nodes. */
  get isBroken(): boolean {
    this.#refresh();
    return this.#isBroken;
  }

  /** How many tasks must end before it starts. */
  get awaited(): number {
    this.#refresh();
    return [...this.claims.values()].reduce((sum, { wait }) => sum + (wait?.awaited.length ?? 0), 0);
  }

  /** Whether nothing has changed, since its job was last tried, that could let it start or give it better nodes. */
  get isTried(): boolean {
    return this.#triedAt === this.#changes;
  }

  noteTried(): void {
    this.#triedAt = this.#changes;
  }

  touch(node: Node): void {
    const claim = this.claims.get(node);
    if (claim) claim.wait = claim.ceiling = undefined;
    this.#readyMs = undefined;
  }

  /** How many tasks, which would end by then, may go on one of its nodes without delaying it. */
  allowance(node: Node, { resources }: Shape, endMs: number): number {
    const { startMs } = this;
    const claim = this.claims.get(node);
    if (!claim?.wait || endsBefore(endMs, startMs)) return Number.POSITIVE_INFINITY;
    if (this.isExclusive) return 0;
    if (!claim.ceiling || !claim.spare || claim.spareAt !== node.edition) {
      // Once it can start, or has chosen its victims, no other task's going counts.
      const goneByMs = this.preempts || this.hasItsAmounts ? Number.POSITIVE_INFINITY : startMs;
      claim.ceiling ??= ceilingOf(node.capacity, claim.amounts, runsEndingOn(node), claim.wait, goneByMs);
      claim.spare = claim.ceiling.minus(node.used);
      claim.spareAt = node.edition;
    }
    return claim.spare.timesAllowed(vectorOf(resources));
  }

  /** Others' grants matter only where they are its peers, or change who is first in a responsive queue. */
  get #changes(): number {
    const { line, step } = this.ticket;
    const mindsGrants = line.account.queue.policy.order === "responsive" || step.asks.some(({ social }) => social);
    return mindsGrants ? this.state.stamp : this.state.easings;
  }

  #awaitable(node: Node): readonly Run[] {
    const runs = runsEndingOn(node);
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
