import { formatDuration } from "../../model/duration.ts";
import type { Ask } from "../ask.ts";
import type { Demands, Waiting } from "../demands.ts";
import { whoNeedsTheQuota } from "../future/quota.ts";
import { fits } from "../nodes/placement.ts";
import { Rights } from "../preemption/rights.ts";
import { VictimSearch } from "../preemption/search.ts";
import { compareInQueue } from "../queues/fair-share.ts";
import { Gate } from "../queues/gate.ts";
import { Line, type Ticket } from "../queues/line.ts";
import { jobOf } from "../running.ts";
import type { Scheduler } from "../scheduler.ts";
import type { State } from "../state.ts";
import type { Demand, Estimate, Forecast, Prospects, Reason } from "../types.ts";
import { advise } from "./advice.ts";
import { worthTelling } from "./alternatives.ts";
import { type Rehearsal, rehearse } from "./rehearsal.ts";
import { lacksNodes, type Option, showAsk, showMeter, whyParallelism, whyWaiting } from "./waiting.ts";

const MOST_REASONS_KEPT = 10_000;
const SHOWN_AHEAD = 5;
/** A rehearsal that took many steps serves for a while, though things have changed. */
const MS_PER_STEP = 2;

/** Answers questions about waiting jobs. It changes nothing that a decision depends on. */
export class Explainer {
  /** By line, until anything changes. */
  #reasons = { version: -1, known: new Map<Line, Reason>() };
  #rehearsal: (Rehearsal & { readonly version: number; readonly atMs: number }) | undefined;

  constructor(
    private readonly state: State,
    private readonly demands: Demands,
    private readonly newScheduler: () => Scheduler,
  ) {}

  reason(job: string): Reason | undefined {
    const waiting = this.demands.waiting.get(job);
    if (!waiting) return undefined;
    const [ticket] = waiting.tickets;
    if (!ticket) return whyParallelism(waiting.demand);
    const { line, isReserved } = ticket;
    if (isReserved || line.account.limits.length > 0) return this.#why(ticket);
    const version = this.state.stamp;
    if (this.#reasons.version !== version || this.#reasons.known.size > MOST_REASONS_KEPT)
      this.#reasons = { version, known: new Map() };
    const reason = this.#reasons.known.get(line) ?? this.#why(ticket);
    this.#reasons.known.set(line, reason);
    return reason;
  }

  askThatLacksNodes({ tickets }: Waiting, cluster: string): Ask | undefined {
    const options = tickets.flatMap((ticket) => worthTelling(this.#options(ticket)));
    return options.find(
      (option) => option.ask.cluster === cluster && lacksNodes(option) && !fits(option.pool, option.ask),
    )?.ask;
  }

  forecast(demand: Demand, cluster: string): Forecast {
    const tickets = this.#ticketsOf(demand);
    const ready = tickets.flatMap((ticket) =>
      this.#options(ticket).filter((option) => this.#canStart(ticket, option)),
    )[0];
    if (ready) return { cluster, fits: "now", reason: "Fits", message: `there is room for ${showAsk(ready.ask)}` };
    const { reason, message } = tickets[0] ? this.#why(tickets[0]) : whyParallelism(demand);
    return { cluster, fits: "later", reason, message };
  }

  estimate(job: string): Estimate | undefined {
    const { state, demands } = this;
    const waiting = demands.of(job)[0];
    if (!waiting) return undefined;
    const old = this.#rehearsal;
    const ageMs = state.nowMs - (old?.atMs ?? 0);
    const isCurrent =
      old && (old.version === state.stamp && ageMs < 1000 ? true : old.steps > 100 && ageMs < old.steps * MS_PER_STEP);
    if (!isCurrent || (old.steps <= 100 && !old.jobs.has(job))) {
      this.#rehearsal = { ...rehearse(state, demands, this.newScheduler()), version: state.stamp, atMs: state.nowMs };
    }
    return this.#read(this.#rehearsal as Rehearsal, job, waiting.tickets);
  }

  prospects(demand: Demand): Prospects {
    const { state, demands } = this;
    const job = jobOf(demand);
    const known = demands.waiting.get(demand.job)?.tickets;
    const tickets = known ?? this.#ticketsOf(demand);
    const [ticket] = tickets;
    const estimate = this.#read(
      rehearse(state, demands, this.newScheduler(), known ? undefined : demand),
      job,
      known ?? [],
    );
    if (!ticket) return { estimate, ahead: { count: 0, jobs: [] }, advice: "Raise its parallelism." };
    const ahead = this.#ahead(ticket);
    const startsNow = (other: Demand): boolean =>
      this.#ticketsOf(other).some((each) => this.#options(each).some((option) => this.#canStart(each, option, ticket)));
    const displaces = (other: Demand): boolean =>
      this.#ticketsOf(other).some((each) =>
        each.line.gates.some(({ pool, ask }) =>
          new VictimSearch(state, each, pool, ask, new Rights(state, each, ask.room)).run(),
        ),
      );
    const advice = advise(state, demand, worthTelling(this.#options(ticket)), ahead[0]?.terms.priority, {
      startsNow,
      displaces,
    });
    const jobs = [...new Set(ahead.map(({ terms }) => jobOf(terms)))];
    return { estimate, ahead: { count: jobs.length, jobs: jobs.slice(0, SHOWN_AHEAD) }, advice };
  }

  #read({ starts, isCutShort }: Rehearsal, job: string, tickets: readonly Ticket[]): Estimate {
    const reservedMs = Math.min(
      ...tickets.map((ticket) => this.state.reservations.byTicket.get(ticket)?.startMs ?? Infinity),
    );
    const atMs = reservedMs < Infinity ? reservedMs : (starts.get(job) ?? Infinity);
    if (atMs < Infinity) return { atMs: Math.max(atMs, this.state.nowMs), isReserved: reservedMs < Infinity };
    return { isReserved: tickets.some(({ isReserved }) => isReserved), unknown: isCutShort ? "tooMany" : "noEnd" };
  }

  #ahead(ticket: Ticket): Ticket[] {
    const { order } = this.state.waitingRoom;
    const ahead: Ticket[] = [];
    for (const { tickets, demand } of this.demands.waiting.values()) {
      const [other] = tickets;
      if (!other || demand.queue !== ticket.terms.queue || jobOf(demand) === jobOf(ticket.terms)) continue;
      if (compareInQueue(other, ticket, order) < 0) ahead.push(other);
    }
    return ahead.sort((a, b) => compareInQueue(a, b, order));
  }

  #why(ticket: Ticket): Reason {
    const { state } = this;
    const reservation = state.reservations.byTicket.get(ticket);
    const options = this.#options(ticket);
    if (reservation?.preempts) {
      return {
        reason: "Preempting",
        message: `needs ${showAsk(reservation.plan.ask)}; the tasks that it displaces are stopping`,
      };
    }
    const why = whyWaiting(worthTelling(options));
    const roomy =
      why.reason === "Queued" ? options.filter(({ ask, pool, excess }) => pool.open && !excess && fits(pool, ask)) : [];
    const [first] = roomy;
    if (!first || roomy.some((option) => this.#canStart(ticket, option))) return why;
    const needs = `needs ${showAsk(first.ask)}`;
    const quota = whoNeedsTheQuota(state, ticket, first.ask);
    if (quota)
      return {
        reason: "Reserved",
        message: `${needs}; what is left to ${showMeter(quota.meter)} is kept for ${this.#show(quota)}`,
      };
    const others = [...state.reservations.byTicket.values()].filter(
      (each) => each.plan.pool === first.pool && each !== reservation,
    );
    const limitMs = ticket.line.conditions.limitMs;
    const inTheWay =
      others.find((other) =>
        fits(
          first.pool,
          first.ask,
          state.reservations.allowance(limitMs, (each) => each === other),
        ),
      ) ?? others[0];
    if (!inTheWay) return why;
    return {
      reason: "Reserved",
      message: `${needs}; the room on ${first.pool.cluster} is kept for ${this.#show(inTheWay)}`,
      lacksNodes: lacksNodes(first),
    };
  }

  #show({ ticket: { terms }, startMs }: { ticket: Ticket; startMs: number }): string {
    const leftMs = startMs - this.state.nowMs;
    return `${terms.name ?? jobOf(terms)}${leftMs >= 1000 && leftMs < Infinity ? `, which starts in ${formatDuration(leftMs, 2)}` : ""}`;
  }

  #canStart(ticket: Ticket, { ask, pool, excess }: Option, self = ticket): boolean {
    const { state } = this;
    if (!pool.open || excess) return false;
    const precedence = self.isReserved ? undefined : whoNeedsTheQuota(state, ticket, ask);
    if (precedence && precedence.ticket !== self) return false;
    return fits(
      pool,
      ask,
      state.reservations.allowance(ticket.line.conditions.limitMs, (each) => each.ticket === self),
    );
  }

  #options({ line, step }: Ticket): Option[] {
    return step.asks.map((ask) => ({ ask, pool: this.state.pool(ask.cluster), excess: line.excess(ask) }));
  }

  /** Tickets as a demand would get them, in lines that nobody else is in. */
  #ticketsOf(demand: Demand): Ticket[] {
    const { state } = this;
    const account = state.waitingRoom.account(demand);
    const conditions = {
      limitMs: demand.timeLimitMs ?? Infinity,
      held: undefined,
      isStart: !state.running.jobs.has(jobOf(demand)),
    };
    return this.demands.stepsOf(demand).map((step) => {
      const line = new Line(
        "",
        account,
        step.asks.map((ask) => new Gate(ask, state.pool(ask.cluster))),
        conditions,
        state.waitingRoom,
      );
      return { terms: demand, step, line, serial: Infinity, isReserved: false };
    });
  }
}
