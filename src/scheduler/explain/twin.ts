// A second scheduler in the same state, on which what is asked about can be tried.
import type { Ask } from "../ask.ts";
import { Reservation } from "../future/reservation.ts";
import type { Ticket } from "../queues/line.ts";
import type { Scheduler } from "../scheduler.ts";
import type { Demand, Eviction } from "../types.ts";
import { type Insides, openingFor } from "./openings.ts";

/** Nodes, tasks and jobs copied, and tasks then started. It keeps the use of a twin to some tens of milliseconds. */
export const MOST_STEPS = 3000;
export const STEPS_PER_PASS = 100;

export interface Twin extends Insides {
  readonly scheduler: Scheduler;
}

/** How many things a copy would take. */
export function sizeOf({ state, demands }: Insides): number {
  return [...state.pools.values()].reduce(
    (sum, pool) => sum + pool.size,
    state.running.runs.size + demands.waiting.size,
  );
}

/** Makes a new scheduler like the original. */
export function copyInto(twin: Twin, original: Insides): Twin {
  const { scheduler } = twin;
  const { state, demands } = original;
  scheduler.setTime(state.nowMs);
  for (const queue of state.waitingRoom.queues.values()) {
    scheduler.setQueue(queue.policy);
    scheduler.remember(queue.pastUsage(), 0);
    const copy = twin.state.waitingRoom.queue(queue.name);
    copy.pace.imitate(queue.pace);
    for (const [user, { habits }] of queue.accounts) copy.account(user).habits.imitate(habits);
  }
  for (const pool of state.pools.values()) {
    scheduler.setClusterOpen(pool.cluster, pool.open);
    for (const { spec, residents } of pool.nodes()) {
      if (spec) scheduler.setNode(spec);
      for (const resident of residents) if (!state.running.runs.has(resident)) scheduler.occupy(resident);
    }
  }
  for (const { hold, job, startedMs, endMs, isLeaving } of state.running.runs.values()) {
    scheduler.adopt(hold, job.terms, startedMs);
    const run = isLeaving && twin.state.running.runs.get(hold);
    if (!run) continue;
    twin.state.running.markLeaving(run, endMs - (job.terms.gracePeriodMs ?? 0));
    twin.state.touch(run.node);
  }
  for (const [job, times] of state.running.reversals) twin.state.running.reversals.set(job, times);
  for (const { demand, tickets } of demands.waiting.values()) {
    scheduler.setDemand(demand);
    const held = tickets[0]?.line.conditions.held;
    if (held) twin.demands.holdQuota(demand, held);
  }
  copyPromises(twin, original);
  return twin;
}

/** What jobs were promised depends on who came when, so the twin could not work it out again. */
function copyPromises({ state, demands }: Twin, original: Insides): void {
  const twinOf = ({ terms, step }: Ticket): Ticket =>
    demands.waiting.get(terms.job)?.tickets.find((each) => each.step.groups[0] === step.groups[0]) as Ticket;
  const { reservations } = state;
  const { byTicket, overtaken, nextIn, quotaOwed } = original.state.reservations;
  for (const [ticket, { plan, preempts, isExclusive }] of byTicket) {
    const copy = twinOf(ticket);
    const ask = copy.step.asks[ticket.step.asks.findIndex(({ key }) => key === plan.ask.key)] as Ask;
    const reservation = new Reservation(state, copy, { ...plan, ask, pool: state.pool(ask.cluster) }, preempts);
    reservation.isExclusive = isExclusive;
    reservations.add(reservation);
  }
  for (const ticket of overtaken) reservations.overtaken.add(twinOf(ticket));
  for (const [{ cluster }, { ticket, isDue }] of nextIn) {
    reservations.nextIn.set(state.pool(cluster), { ticket: twinOf(ticket), isDue });
  }
  for (const [meter, ticket] of quotaOwed) {
    const copy = twinOf(ticket);
    const same = copy.line.account.meters[ticket.line.account.meters.indexOf(meter)];
    if (same) reservations.quotaOwed.set(same, copy);
  }
  reservations.isTurnOfOldest = original.state.reservations.isTurnOfOldest;
}

/** What becomes of the demand at once: it starts, or displaces these, which may be none. The twin is changed. */
export function tryOut(twin: Twin, demand: Demand): "starts" | Eviction[] {
  const { scheduler } = twin;
  scheduler.setDemand(demand);
  const displaced: Eviction[] = [];
  for (let spent = 0; spent < MOST_STEPS; spent += STEPS_PER_PASS) {
    const { grants, evictions, done } = scheduler.pass(STEPS_PER_PASS);
    if (grants.some(({ job }) => job === demand.job)) return "starts";
    displaced.push(...evictions.filter(({ by }) => by === (demand.partOf ?? demand.job)));
    if (done) return displaced;
  }
  return openingFor(twin, demand) ? "starts" : displaced;
}
