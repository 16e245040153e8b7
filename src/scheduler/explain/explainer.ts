import { formatDuration } from "../../model/duration.ts";
import { plural } from "../../model/wording.ts";
import type { Ask } from "../ask.ts";
import type { Demands, Waiting } from "../demands.ts";
import { whoNeedsTheQuota } from "../future/quota.ts";
import { fits } from "../nodes/placement.ts";
import { compareInQueue } from "../queues/fair-share.ts";
import { compareUrgency, type Line, type Ticket } from "../queues/line.ts";
import { jobOf } from "../running.ts";
import type { State } from "../state.ts";
import type { Demand, Estimate, Forecast, Prospects, Reason } from "../types.ts";
import { advise } from "./advice.ts";
import { worthTelling } from "./alternatives.ts";
import { isOpen, openingFor, optionsOf, ticketsOf } from "./openings.ts";
import { type Rehearsal, rehearse } from "./rehearsal.ts";
import { copyInto, MOST_STEPS, sizeOf, type Twin, tryOut } from "./twin.ts";
import { lacksNodes, showAsk, showMeter, whyParallelism, whyWaiting } from "./waiting.ts";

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
    readonly state: State,
    readonly demands: Demands,
    private readonly newTwin: () => Twin,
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
    const options = tickets.flatMap((ticket) => worthTelling(optionsOf(this.state, ticket)));
    return options.find(
      (option) => option.ask.cluster === cluster && lacksNodes(option) && !fits(option.pool, option.ask),
    )?.ask;
  }

  forecast(demand: Demand, cluster: string, isThorough: boolean): Forecast {
    const [ticket] = ticketsOf(this, demand);
    if (!ticket) return { cluster, fits: "later", ...whyParallelism(demand) };
    const opening = openingFor(this, demand);
    const ask = showAsk(opening?.ask ?? (ticket.step.asks[0] as Ask));
    const isPlain = opening && this.demands.waiting.size === 0;
    const twin = isThorough && !isPlain ? this.#twin() : undefined;
    const outcome = twin ? tryOut(twin, demand) : opening ? "starts" : [];
    if (outcome === "starts") return { cluster, fits: "now", reason: "Fits", message: `there is room for ${ask}` };
    if (outcome.length > 0) {
      const tasks = outcome.flatMap(({ holds }) => holds).filter(({ shape }) => !shape.isSlice).length;
      const victims = tasks > 0 ? plural(tasks, "task") : "room that is held for pods to come";
      return { cluster, fits: "later", reason: "Preempting", message: `needs ${ask}; it would displace ${victims}` };
    }
    const { reason, message } = twin?.scheduler.explain(demand.job) ?? this.#why(ticket);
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
      this.#rehearsal = { ...this.#rehearse(), version: state.stamp, atMs: state.nowMs };
    }
    return this.#read(this.#rehearsal as Rehearsal, job, waiting.tickets);
  }

  prospects(demand: Demand): Prospects {
    const known = this.demands.waiting.get(demand.job)?.tickets;
    const [ticket] = known ?? ticketsOf(this, demand);
    const estimate = this.#read(this.#rehearse(known ? undefined : demand), jobOf(demand), known ?? []);
    if (!ticket) return { estimate, ahead: { count: 0, jobs: [] }, advice: "Raise its parallelism." };
    const ahead = this.#ahead(ticket);
    const options = worthTelling(optionsOf(this.state, ticket));
    const advice = advise(this, this.#twin(), demand, options, ahead[0]?.terms.priority);
    const jobs = [...new Set(ahead.map(({ terms }) => jobOf(terms)))];
    return { estimate, ahead: { count: jobs.length, jobs: jobs.slice(0, SHOWN_AHEAD) }, advice };
  }

  /** None if there is too much to copy. */
  #twin(): Twin | undefined {
    return sizeOf(this) > MOST_STEPS ? undefined : copyInto(this.newTwin(), this);
  }

  #rehearse(extra?: Demand): Rehearsal {
    const twin = this.#twin();
    if (!twin) return { jobs: new Set(), starts: new Map(), stunted: new Set(), steps: sizeOf(this), isCutShort: true };
    if (extra) twin.scheduler.setDemand(extra);
    return rehearse(twin);
  }

  #read({ starts, stunted, isCutShort }: Rehearsal, job: string, tickets: readonly Ticket[]): Estimate {
    const reservedMs = Math.min(
      ...tickets.map((ticket) => this.state.reservations.byTicket.get(ticket)?.startMs ?? Infinity),
    );
    // It starts before its reservation if it may displace what it waits for, once that has had its minRuntime.
    const atMs = Math.min(reservedMs, starts.get(job) ?? Infinity);
    if (atMs < Infinity) return { atMs: Math.max(atMs, this.state.nowMs), isReserved: atMs === reservedMs };
    const unknown = stunted.has(job) ? "endsFirst" : isCutShort ? "tooMany" : "noEnd";
    return { isReserved: tickets.some(({ isReserved }) => isReserved), unknown };
  }

  #ahead(ticket: Ticket): Ticket[] {
    const { order } = this.state.waitingRoom;
    const compare = (a: Ticket, b: Ticket): number =>
      compareUrgency(a, b) || Number(b.isReserved) - Number(a.isReserved) || compareInQueue(a, b, order);
    const ahead: Ticket[] = [];
    for (const { tickets, demand } of this.demands.waiting.values()) {
      const [other] = tickets;
      if (!other || demand.queue !== ticket.terms.queue || jobOf(demand) === jobOf(ticket.terms)) continue;
      if (compare(other, ticket) < 0) ahead.push(other);
    }
    return ahead.sort(compare);
  }

  #why(ticket: Ticket): Reason {
    const { state } = this;
    const reservation = state.reservations.byTicket.get(ticket);
    const options = optionsOf(this.state, ticket);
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
    if (!first || roomy.some((option) => isOpen(state, ticket, option))) return why;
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
    const leftMs = Math.round((startMs - this.state.nowMs) / 1000) * 1000;
    return `${terms.name ?? jobOf(terms)}${leftMs >= 1000 && leftMs < Infinity ? `, which starts in ${formatDuration(leftMs, 2)}` : ""}`;
  }
}
