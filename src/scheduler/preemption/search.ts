import { type Ask, taskCount } from "../ask.ts";
import type { Plan } from "../future/earliest.ts";
import { usedSoon } from "../future/quota.ts";
import { lackOf } from "../future/timeline.ts";
import { type Allowance, placeWithout, Tally } from "../future/trial.ts";
import type { Node } from "../nodes/node.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Ticket } from "../queues/line.ts";
import type { Meter } from "../queues/meter.ts";
import type { Run } from "../running.ts";
import type { State } from "../state.ts";
import { Heap } from "../structures/heap.ts";
import type { Vector } from "../structures/vector.ts";
import type { Rights } from "./rights.ts";
import { comparePrices, type Price, priceOf, type Victim, Victims } from "./victims.ts";

/** The search stops once it has this many nodes to choose from, beyond one for each task. */
const CHOICE = 16;
/** Or once it has looked at this many. */
const MOST_NODES = 256;
/** Each check that a victim is needed is a trial placement. */
const MOST_TO_PRUNE = 32;
const MOST_SUSPECTS = 200;

interface Offer {
  readonly node: Node;
  readonly price: Price;
}

/** Looks for the cheapest victims whose going lets the whole of one ask start. */
export class VictimSearch {
  readonly victims: Victims;
  readonly #allowance: Allowance;

  constructor(
    private readonly state: State,
    private readonly ticket: Ticket,
    private readonly pool: Pool,
    private readonly ask: Ask,
    private readonly rights: Rights,
  ) {
    this.victims = new Victims(state, rights);
    const { queue } = ticket.line.account;
    // A reservation in the way does not stop an eviction that its job had no right to make, unless it is ahead.
    this.#allowance = state.reservations.unreserved(({ ticket: other, preempts, plan }) => {
      const theirs = other.line.account.queue;
      if (other === ticket || preempts) return other === ticket;
      return theirs === queue ? other.terms.priority < ticket.terms.priority : rights.outranks(theirs, plan.ask.room);
    });
  }

  /** With no victims, the room is there, and only reservations that it outranks are in its way. */
  run(): { plan: Plan; victims: Victim[] } | undefined {
    if (!this.#freeNodes() || !this.#freeQuota()) return undefined;
    let victims = [...this.victims.chosen];
    let plan = this.#planWithout(victims);
    if (!plan) {
      // Something other than amounts is in the way, such as a rule or a device.
      const suspects: Run[] = [];
      for (const run of this.#suspects()) if (suspects.push(run) >= MOST_SUSPECTS) break;
      for (const victim of this.victims.waysFor(this.victims.withinReach(suspects))) this.victims.take(victim);
      victims = [...this.victims.chosen];
      plan = this.#planWithout(victims);
      if (!plan) return undefined;
      const used = new Set(plan.holds.map(({ node }) => node));
      const near = victims.filter(({ runs }) => runs.some(({ hold }) => used.has(hold.node)));
      if (this.#planWithout(near)) victims = near;
      if (victims.length > MOST_TO_PRUNE) return undefined;
    }
    // Each was chosen for room that was lacking, so among many there is little to gain, at a cost that is quadratic.
    const dearestFirst = (victims.length > MOST_TO_PRUNE ? [] : victims)
      .toReversed()
      .sort((a, b) => comparePrices(b.price, a.price));
    for (const victim of dearestFirst) {
      const others = victims.filter((each) => each !== victim);
      const cheaper = this.#planWithout(others);
      if (cheaper) [victims, plan] = [others, cheaper];
    }
    plan = this.#planWithout(victims);
    return plan && { plan, victims };
  }

  #planWithout(victims: readonly Victim[]): Plan | undefined {
    const { state, pool, ask } = this;
    const gone = [...new Set(victims.flatMap(({ runs }) => runs))];
    if (this.ticket.line.account.limits.some((meter) => this.#lackUnder(meter, gone).hasAny)) return undefined;
    this.victims.cost += 10 + 2 * gone.length;
    const holds = placeWithout(pool, ask, gone, this.#allowance);
    return holds && { pool, ask, holds, startMs: state.nowMs, cost: this.victims.cost };
  }

  /** Buys room for one task at a time, wherever that is cheapest. */
  #freeNodes(): boolean {
    const { victims } = this;
    const tally = new Tally(this.pool, this.ask, this.#allowance);
    if (tally.isEnough) return true;
    const offers = new Heap<Offer>((a, b) => comparePrices(a.price, b.price));
    const quote = (node: Node): boolean => {
      const before = victims.chosen.length;
      const isPossible = this.#makeRoom(node, tally) !== undefined;
      if (isPossible) offers.add({ node, price: priceOf(victims.chosen.slice(before)) });
      victims.undo(before);
      return isPossible;
    };
    const seen = new Set<Node>();
    let wanted = CHOICE + taskCount(this.ask);
    for (const { node } of this.#suspects()) {
      if (seen.has(node) || !tally.isUsable(node)) continue;
      seen.add(node);
      if ((quote(node) && --wanted === 0) || seen.size > MOST_NODES + 4 * taskCount(this.ask)) break;
    }
    for (let offer = offers.first; offer && !tally.isEnough; offer = offers.first) {
      offers.delete(offer);
      const before = victims.chosen.length;
      const gone = this.#makeRoom(offer.node, tally);
      if (!gone) victims.undo(before);
      for (const run of gone ?? []) if (run.hold.cluster === this.pool.cluster) tally.free(run);
      if (gone && !tally.isEnough) quote(offer.node);
    }
    return tally.isEnough;
  }

  /** Chooses victims on the node until it has room for one more task. */
  #makeRoom(node: Node, tally: Tally): Run[] | undefined {
    const lack = tally.lackOn(node);
    if (!lack) return undefined;
    return this.#cover(lack, node.runs, (run) => run.node === node);
  }

  #freeQuota(): boolean {
    return this.ticket.line.account.limits.every((meter) => {
      const lack = this.#lackUnder(meter, [...new Set(this.victims.chosen.flatMap(({ runs }) => runs))]);
      const runs = lack.hasAny
        ? [...meter.jobs].flatMap((job) => [...job.runs].filter(({ isLeaving }) => !isLeaving))
        : [];
      return this.#cover(lack, runs, () => true) !== undefined;
    });
  }

  #cover(lack: Vector, runs: readonly Run[], counts: (run: Run) => boolean): Run[] | undefined {
    if (!lack.hasAny) return [];
    const reachable = this.victims.withinReach(runs, lack);
    // Most nodes end here, before any victim has been priced.
    if (reachable.reduce((left, { needs }) => left.adjust(needs, -1), lack.copy()).hasAny) return undefined;
    const { victims } = this;
    const before = victims.chosen.length;
    const ways = victims.waysFor(reachable);
    const gone = this.#takeUntilCovered(lack, ways, counts);
    if (!gone || victims.chosen.length === before + 1) return gone;
    // One larger victim may cost less than the small ones that came first.
    const price = priceOf(victims.chosen.slice(before));
    const single = ways.find(
      (each) =>
        each.price.rank <= price.rank &&
        comparePrices(each.price, price) < 0 &&
        !each.runs.reduce((left, run) => (counts(run) ? left.adjust(run.needs, -1) : left), lack.copy()).hasAny,
    );
    if (!single) return gone;
    victims.undo(before);
    return this.#takeUntilCovered(lack, [single, ...ways], counts);
  }

  #takeUntilCovered(lack: Vector, ways: readonly Victim[], counts: (run: Run) => boolean): Run[] | undefined {
    const gone: Run[] = [];
    const left = lack.copy();
    for (const victim of ways) {
      if (!victim.runs.some((run) => counts(run) && left.overlaps(run.needs))) continue;
      for (const run of this.victims.take(victim) ?? []) {
        gone.push(run);
        if (counts(run)) left.adjust(run.needs, -1);
      }
      if (!left.hasAny) return gone;
    }
    return undefined;
  }

  #lackUnder(meter: Meter, gone: readonly Run[]): Vector {
    const used = usedSoon(this.state, meter);
    const { held } = this.ticket.line.conditions;
    for (const { job, needs, isLeaving } of gone) if (!isLeaving && meter.jobs.has(job)) used.add(needs, -1);
    return lackOf(meter.max, held ? used.minus(held) : used, this.ask.total);
  }

  /** The runs in this cluster that it may have a right to, the likeliest first. */
  *#suspects(): Generator<Run> {
    const { running, waitingRoom } = this.state;
    const { queue } = this.ticket.line.account;
    const isHere = ({ hold }: Run): boolean => hold.cluster === this.pool.cluster;
    const lenders = this.rights.isGuaranteed ? [...waitingRoom.queues.values()].filter((other) => other !== queue) : [];
    const queues = [...lenders.sort((a, b) => b.standing.share - a.standing.share), queue];
    yield* [...running.leaving].filter(isHere);
    for (const jobs of [running.stretched, ...queues.map(({ own }) => own.jobs)]) {
      for (const job of [...jobs].reverse()) {
        this.victims.cost++;
        if (this.rights.causeFor(job, this.ask.room, running.stretched.has(job)))
          yield* [...job.runs].filter(isHere).reverse();
      }
    }
  }
}
