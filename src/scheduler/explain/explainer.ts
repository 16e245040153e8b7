import { formatDuration } from "../../model/duration.ts";
import { plural } from "../../model/wording.ts";
import type { Steps } from "../../runtime/steps.ts";
import { whoNeedsTheQuota } from "../backfill/quota.ts";
import type { EquivalenceClass, QueueEntry } from "../backlog/equivalence-class.ts";
import type { Demands, PendingDemand } from "../demands.ts";
import { Estimator } from "../estimates/estimator.ts";
import { byJob, inTheWayOf } from "../estimates/in-the-way.ts";
import { Censuses } from "../placement/census.ts";
import { fits } from "../placement/place.ts";
import { priorityInScope } from "../queues/priority.ts";
import type { PlacementRequest } from "../requests/request.ts";
import { jobOf } from "../running/run.ts";
import type { State } from "../state.ts";
import type { Allocation, ClusterForecast, Demand, Estimate, Prospects, Reason } from "../types.ts";
import { advise, displacedBy } from "./advice.ts";
import { aheadOf } from "./ahead.ts";
import { relevantOptions } from "./alternatives.ts";
import { entriesOf, isOpen, openingFor, optionsOf } from "./openings.ts";
import { type BudgetBar, budgetBarOn, showHolder, whyHeld, withBudget } from "./over-budget.ts";
import { canBeCopied, capture, isSmall, type SchedulerSnapshot, tryOut } from "./snapshot.ts";
import { lacksNodes, showMeter, showRequest, whyParallelism, whyWaiting } from "./waiting.ts";

const MOST_REASONS_KEPT = 10_000;
const SHOWN = 5;

/** What has been worked out in one generation of `explanations`. */
interface Kept {
  readonly generation: number;
  readonly reasons: Map<EquivalenceClass, Reason>;
}

/** Answers questions about waiting jobs. It changes nothing that a decision depends on. */
export class Explainer {
  readonly estimator: Estimator;
  readonly #censuses = new Censuses();
  #kept: Kept | undefined;

  constructor(
    readonly state: State,
    readonly demands: Demands,
    private readonly newSnapshot: () => SchedulerSnapshot,
  ) {
    this.estimator = new Estimator(this, newSnapshot);
  }

  reason(job: string): Reason | undefined {
    const waiting = this.demands.waiting.get(job);
    if (!waiting) return undefined;
    const { demand, entries } = waiting;
    const bar = budgetBarOn(this, demand);
    if (bar) return this.#whyUnder(bar, entries);
    const [entry] = entries;
    if (!entry) return whyParallelism(demand);
    const { equivClass, isReserved } = entry;
    if (isReserved || equivClass.account.limits.length > 0) return this.#why(entry);
    const { reasons } = this.#current();
    const reason = reasons.get(equivClass) ?? this.#why(entry);
    if (reasons.size < MOST_REASONS_KEPT) reasons.set(equivClass, reason);
    return reason;
  }

  requestThatLacksNodes({ demand, entries }: PendingDemand, cluster: string): PlacementRequest | undefined {
    if (budgetBarOn(this, demand)) return undefined;
    const options = entries.flatMap((entry) => relevantOptions(optionsOf(this.state, entry)));
    return options.find(
      (option) => option.request.cluster === cluster && lacksNodes(option) && !fits(option.pool, option.request),
    )?.request;
  }

  *forecast(demand: Demand, cluster: string, isThorough: boolean): Steps<ClusterForecast> {
    const entries = entriesOf(this, demand);
    const [[entry], bar] = [entries, budgetBarOn(this, demand)];
    if (bar?.effect === "held") return { cluster, fits: "later", ...whyHeld(bar, this.state.nowMs) };
    if (!entry) return { cluster, fits: "later", ...whyParallelism(demand) };
    const opening = openingFor(this, demand);
    const request = showRequest(opening?.request ?? (entry.step.requests[0] as PlacementRequest));
    const isPlain = opening && this.demands.waiting.size === 0;
    const snapshot = isThorough && !isPlain && canBeCopied(this) ? yield* this.#snapshot() : undefined;
    const outcome = snapshot ? yield* tryOut(snapshot, demand) : opening ? "starts" : displacedBy(this, demand);
    if (outcome === "starts") {
      const why = { reason: "Fits", message: `there is room for ${request}` };
      return { cluster, fits: "now", ...(bar ? withBudget(why, bar, this.state.nowMs) : why) };
    }
    if (outcome.length > 0) {
      const tasks = outcome.filter(({ shape }) => !shape.isSlice).length;
      const victims = tasks > 0 ? plural(tasks, "task") : "room that is held for pods to come";
      return {
        cluster,
        fits: "later",
        reason: "Preempting",
        message: `needs ${request}; it would displace ${victims}`,
      };
    }
    const { reason, message } =
      snapshot?.scheduler.explain(demand.job) ?? (bar ? this.#whyUnder(bar, entries) : this.#why(entry));
    return { cluster, fits: "later", reason, message };
  }

  *prospects(demand: Demand, isThorough: boolean, mostPriority: number): Steps<Prospects> {
    const { state, estimator } = this;
    const played = isThorough && !this.demands.waiting.has(demand.job) ? yield* estimator.playWith(demand) : undefined;
    const entries = this.demands.waiting.get(demand.job)?.entries ?? entriesOf(this, demand);
    const estimate = this.#allowingForPassing(demand, estimator.estimate({ demand, entries }, played));
    const [[entry], bar] = [entries, budgetBarOn(this, demand)];
    const alone = { estimate, ahead: { count: 0, jobs: [] }, inTheWay: { count: 0, jobs: [] } };
    if (bar?.effect === "held") {
      const advice = `A larger budget for ${showHolder(bar.tally)} would let it start sooner.`;
      return { ...alone, advice: bar.tally.budget.isRead ? advice : undefined };
    }
    if (!entry) return { ...alone, advice: "Raise its parallelism." };
    const inTheWay = byJob(state, inTheWayOf(state, entry, estimator.projected(demand, played)), jobOf(demand));
    const { count, first } = yield* aheadOf(this, entry, SHOWN);
    const options = relevantOptions(optionsOf(state, entry));
    const priorityAhead = first[0] && priorityInScope(first[0]) - entry.queue.offsetInScope;
    const snapshot = isThorough && isSmall(this) ? yield* this.#snapshot() : undefined;
    return {
      estimate,
      ahead: { count, jobs: first.map(({ terms }) => jobOf(terms)) },
      inTheWay: { count: inTheWay.length, jobs: inTheWay.slice(0, SHOWN) },
      advice: yield* advise(this, snapshot, demand, options, { ahead: priorityAhead, allowed: mostPriority }),
    };
  }

  /** A rough estimate puts a job in line. One that has yet to come may pass the line, by backfill or by preemption. */
  #allowingForPassing(demand: Demand, estimate: Estimate): Estimate {
    if (!estimate.isRough || this.demands.waiting.has(demand.job)) return estimate;
    const { nowMs, running } = this.state;
    const opening = openingFor(this, demand);
    const victims = opening ? [] : displacedBy(this, demand);
    if (!opening && victims.length === 0) return estimate;
    const graceMs = (victim: Allocation): number => running.runs.get(victim)?.job.terms.gracePeriodMs ?? 0;
    const atMs = nowMs + victims.reduce((longest, victim) => Math.max(longest, graceMs(victim)), 0);
    return { atMs, likelyMs: estimate.likelyMs && atMs, isReserved: false, isRough: false, madeAtMs: nowMs };
  }

  #current(): Kept {
    const generation = this.state.generations.explanations;
    if (this.#kept?.generation !== generation) this.#kept = { generation, reasons: new Map() };
    return this.#kept;
  }

  #snapshot(): Steps<SchedulerSnapshot> {
    return capture(this, this.newSnapshot)();
  }

  #whyUnder(bar: BudgetBar, entries: readonly QueueEntry[]): Reason {
    const { nowMs } = this.state;
    const entry = entries.find(({ isBorrower }) => isBorrower === (bar.effect === "borrows")) ?? entries[0];
    return entry && bar.effect !== "held" ? withBudget(this.#why(entry), bar, nowMs) : whyHeld(bar, nowMs);
  }

  #why(entry: QueueEntry): Reason {
    const { state } = this;
    const reservation = state.reservations.byEntry.get(entry);
    const options = optionsOf(this.state, entry);
    if (reservation?.preempts) {
      return {
        reason: "Preempting",
        message: `needs ${showRequest(reservation.plan.request)}; the tasks that it displaces are stopping`,
      };
    }
    const why = whyWaiting(relevantOptions(options), this.#censuses);
    const fitting =
      why.reason === "Queued"
        ? options.filter(({ request, pool, excess }) => pool.open && !excess && fits(pool, request))
        : [];
    const [first] = fitting;
    if (!first || fitting.some((option) => isOpen(state, entry, option))) return why;
    const needs = `needs ${showRequest(first.request)}`;
    const quota = whoNeedsTheQuota(state, entry, first.request);
    if (quota)
      return {
        reason: "Reserved",
        message: `${needs}; what is left to ${showMeter(quota.meter)} is kept for ${this.#show(quota)}`,
      };
    const others = [...state.reservations.byEntry.values()].filter(
      (each) => each.plan.pool === first.pool && each !== reservation,
    );
    const limitMs = entry.equivClass.conditions.limitMs;
    const inTheWay =
      others.find((other) =>
        fits(
          first.pool,
          first.request,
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

  #show({ entry: { terms }, startMs }: { entry: QueueEntry; startMs: number }): string {
    const leftMs = Math.round((startMs - this.state.nowMs) / 1000) * 1000;
    return `${terms.name ?? jobOf(terms)}${leftMs >= 1000 && leftMs < Infinity ? `, which starts in ${formatDuration(leftMs, 2)}` : ""}`;
  }
}
