// Whether there is room for a step beside what has been promised so far. Nothing is changed.

import type { Demands } from "../demands.ts";
import { whoNeedsTheQuota } from "../future/quota.ts";
import { fits } from "../nodes/placement.ts";
import { Gate } from "../queues/gate.ts";
import { compareUrgency, Line, Ticket } from "../queues/line.ts";
import { jobOf } from "../running.ts";
import type { State } from "../state.ts";
import type { Demand } from "../types.ts";
import type { Option } from "./waiting.ts";

/** What a scheduler knows. */
export interface Insides {
  readonly state: State;
  readonly demands: Demands;
}

export function optionsOf(state: State, { line, step }: Ticket): Option[] {
  return step.asks.map((ask) => ({ ask, pool: state.pool(ask.cluster), excess: line.excess(ask) }));
}

/** Tickets as a demand would get them, in lines that nobody else is in. */
export function ticketsOf({ state, demands }: Insides, demand: Demand): Ticket[] {
  const account = state.waitingRoom.account(demand);
  const conditions = {
    limitMs: demand.timeLimitMs ?? Infinity,
    held: undefined,
    isStart: !state.running.jobs.has(jobOf(demand)),
  };
  return demands.stepsOf(demand).map((step) => {
    const gates = step.asks.map((ask) => new Gate(ask, state.pool(ask.cluster)));
    return new Ticket(demand, step, new Line("", account, gates, conditions, state.waitingRoom), Infinity);
  });
}

export function isOpen(state: State, ticket: Ticket, { ask, pool, excess }: Option): boolean {
  if (!pool.open || excess) return false;
  const { terms, line } = ticket;
  const isNew = ticket.serial === Infinity;
  const isItself = (other: Ticket): boolean => (isNew ? other.terms.job === terms.job : other === ticket);
  const givesWay = (other: Ticket): boolean =>
    isItself(other) ||
    (isNew &&
      other.line.account.queue === line.account.queue &&
      compareUrgency(ticket, other) < 0 &&
      !state.reservations.byTicket.get(other)?.preempts);
  const isReserved = [...state.reservations.byTicket.keys()].some(isItself);
  const precedence = isReserved ? undefined : whoNeedsTheQuota(state, ticket, ask);
  if (precedence && !givesWay(precedence.ticket)) return false;
  return fits(
    pool,
    ask,
    state.reservations.allowance(line.conditions.limitMs, (each) => givesWay(each.ticket)),
  );
}

/** A job ahead that has no reservation gets one when it is about to be passed, which only a twin can show. */
export function openingFor(insides: Insides, demand: Demand): Option | undefined {
  for (const ticket of ticketsOf(insides, demand)) {
    const option = optionsOf(insides.state, ticket).find((each) => isOpen(insides.state, ticket, each));
    if (option) return option;
  }
  return undefined;
}
