import type { Steps } from "../../runtime/steps.ts";
import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { PendingDemand } from "../demands.ts";
import type { Internals } from "../explain/openings.ts";
import { budgetBarOn } from "../explain/over-budget.ts";
import { canBeCopied, capture, isSmall, type SchedulerSnapshot } from "../explain/snapshot.ts";
import { jobOf, type RunningTask } from "../running/run.ts";
import type { Age, Demand, Estimate, EstimatesState } from "../types.ts";
import { inTheWayOf } from "./in-the-way.ts";
import { type Lengths, likelyLengths, TO_THE_LIMIT } from "./lengths.ts";
import { type Projection, project, type Start } from "./projection.ts";
import { SoonestFits } from "./soonest-fits.ts";
import { Survey } from "./survey.ts";

/** A start that a projection put this far in the past has not come true. */
const OVERDUE_MS = 1000;
/** An older projection is worse than a new survey. */
const LONGEST_HELD_MS = 300_000;

/** One thing for each kind of time. There is no likely one until some task has ended. */
interface Both<Item> {
  readonly byLimits: Item;
  readonly likely: Item | undefined;
}

type Kind = keyof Both<unknown>;
type Waiting = Pick<PendingDemand, "demand" | "entries">;

interface Moment {
  readonly atMs: number;
  readonly generation: number;
}

const NEVER: Moment = { atMs: -Infinity, generation: -1 };

interface Surveyed extends Moment {
  readonly survey: Survey;
  readonly lengths: Both<Lengths>;
  readonly waiting: number;
  readonly fits: SoonestFits;
  /** The rough starts that have been asked for, since many users list the same jobs. */
  readonly starts: Record<Kind, WeakMap<QueueEntry, number>>;
}

/** Projections of both kinds. */
export interface Played extends Both<Projection> {
  readonly atMs: number;
  /** The priority of each job that took part. One whose priority has changed since is no longer where it was. */
  readonly priorities: ReadonlyMap<string, number>;
}

/**
 * Says when waiting jobs will start. An answer is read from the last projection, or else worked out roughly from the
 * last survey, so it is always quick. The caller decides when those are renewed.
 */
export class Estimator {
  #surveyed: Surveyed | undefined;
  #played: Played | undefined;
  #playedAt = NEVER;

  constructor(
    private readonly real: Internals,
    private readonly newSnapshot: () => SchedulerSnapshot,
  ) {}

  get state(): EstimatesState {
    const { state, demands } = this.real;
    const ageOf = ({ atMs, generation }: Moment = NEVER): Age => ({
      ageMs: state.nowMs - atMs,
      hasChanged: generation !== state.generations.explanations,
    });
    return {
      survey: ageOf(this.#surveyed),
      projection: ageOf(this.#playedAt),
      newJobs: demands.waiting.size - (this.#surveyed?.waiting ?? 0),
      isSmall: isSmall(this.real),
      canBeCopied: canBeCopied(this.real),
    };
  }

  *survey(): Steps {
    const [now, waiting, lengths] = [this.#now(), this.real.demands.waiting.size, this.#lengths()];
    const survey = yield* Survey.of(this.real, [lengths.byLimits, lengths.likely ?? []].flat());
    const starts = { byLimits: new WeakMap(), likely: new WeakMap() };
    this.#surveyed = { ...now, waiting, survey, lengths, starts, fits: new SoonestFits(this.real.state) };
  }

  *project(job?: string): Steps {
    const { demands } = this.real;
    const now = this.#now();
    this.#played = yield* this.#play(job === undefined ? demands.waiting.values() : demands.of(job));
    this.#playedAt = now;
  }

  /** Projects the start of a demand that has not been set. Returns undefined if there is too much to copy. */
  playWith(demand: Demand): Steps<Played | undefined> {
    return this.#play([{ demand }], demand);
  }

  /** The demand need not be among the waiting. */
  estimate(waiting: Waiting, last = this.#played): Estimate {
    const { nowMs, reservations, running } = this.real.state;
    const job = jobOf(waiting.demand);
    const played = this.#ifItHolds(waiting.demand, last);
    const reservation = waiting.entries.map((each) => reservations.byEntry.get(each)).find(Boolean);
    let isRough = false;
    const startIn = (kind: Kind): number => {
      const projection = played?.[kind];
      const start = projection?.starts.get(job);
      if (start || (projection && projection.cutAtMs === undefined)) return start?.atMs ?? Infinity;
      if (reservation) return kind === "likely" ? this.#likelyEndOf(reservation.awaited) : Infinity;
      isRough = true;
      return Math.max(this.#roughly(waiting, kind), projection?.cutAtMs ?? nowMs);
    };
    // A job starts before its reservation if it may preempt what it waits for, once that has had its minRuntime.
    const atMs = Math.max(Math.min(reservation?.startMs ?? Infinity, startIn("byLimits")), nowMs);
    const likelyMs = running.history.isEmpty ? Infinity : Math.max(Math.min(startIn("likely"), atMs), nowMs);
    return {
      atMs: atMs < Infinity ? atMs : undefined,
      likelyMs: likelyMs < Infinity ? likelyMs : undefined,
      unknown: atMs < Infinity ? undefined : this.#whyUnknown(waiting.demand, played),
      isReserved: reservation?.startMs === atMs,
      isRough,
      madeAtMs: (isRough ? this.#surveyed?.atMs : played?.atMs) ?? nowMs,
    };
  }

  /** Says where and when the job starts if all runs to its limit, if that has been projected. */
  projected(demand: Demand, last = this.#played): Start | undefined {
    return this.#ifItHolds(demand, last)?.byLimits.starts.get(jobOf(demand));
  }

  #ifItHolds(demand: Demand, played: Played | undefined): Played | undefined {
    if (played?.priorities.get(demand.job) !== demand.priority) return undefined;
    const startMs = played.byLimits.starts.get(jobOf(demand))?.atMs ?? Infinity;
    return Math.min(startMs + OVERDUE_MS, played.atMs + LONGEST_HELD_MS) >= this.real.state.nowMs ? played : undefined;
  }

  #whyUnknown(demand: Demand, played: Played | undefined): Estimate["unknown"] {
    if (played?.byLimits.neverGrow.has(jobOf(demand))) return "endsFirst";
    return this.#heldUntil(demand) === Infinity ? "budget" : "noEnd";
  }

  #roughly({ demand, entries: [entry] }: Waiting, kind: Kind): number {
    if (!entry) return this.#heldUntil(demand) ?? this.#firstEndOf(demand, kind);
    const known = this.#surveyed?.starts[kind];
    const startMs = known?.get(entry) ?? this.#inLine(entry, kind);
    known?.set(entry, startMs);
    return startMs;
  }

  #inLine(entry: QueueEntry, kind: Kind): number {
    const { state } = this.real;
    const { survey, lengths: both, fits = new SoonestFits(state) } = this.#surveyed ?? {};
    const inLineMs = both?.[kind] && survey?.startOf(entry, both[kind]);
    // A survey knows nothing of single nodes, so it may be too hopeful for a large task.
    if (kind === "byLimits") return fits.from(entry, inLineMs ?? 0) ?? Infinity;
    if (fits.from(entry, Infinity) === undefined) return Infinity;
    return inLineMs ?? this.#likelyEndOf(inTheWayOf(state, entry, undefined));
  }

  /** A job that is at its parallelism waits for one of its own tasks, and the oldest is taken to end first. */
  #firstEndOf(demand: Demand, kind: Kind): number {
    const { running, nowMs } = this.real.state;
    const [oldest] = running.jobs.get(jobOf(demand))?.runs ?? [];
    return (oldest && this.#lengths()[kind]?.endOf(oldest, nowMs)) ?? Infinity;
  }

  #likelyEndOf(runs: readonly RunningTask[]): number {
    const { running, nowMs } = this.real.state;
    const lengths = likelyLengths(running.history);
    return runs.reduce((latest, run) => Math.max(latest, lengths.endOf(run, nowMs)), nowMs);
  }

  #heldUntil(demand: Demand): number | undefined {
    const bar = budgetBarOn(this.real, demand);
    return bar?.effect === "held" ? bar.untilMs : undefined;
  }

  *#play(wanted: Iterable<{ readonly demand: Demand }>, extra?: Demand): Steps<Played | undefined> {
    if (!canBeCopied(this.real)) return undefined;
    const [{ atMs }, { byLimits, likely }] = [this.#now(), this.#lengths()];
    const copy = capture(this.real, this.newSnapshot);
    const demands = [...wanted].map(({ demand }) => demand);
    const priorities = new Map(demands.map(({ job, priority }) => [job, priority]));
    function* play(lengths: Lengths): Steps<Projection> {
      const snapshot = yield* copy();
      if (extra) snapshot.scheduler.setDemand(extra);
      return yield* project(snapshot, lengths, new Set(demands.map(jobOf)));
    }
    return { atMs, priorities, byLimits: yield* play(byLimits), likely: likely && (yield* play(likely)) };
  }

  #now(): Moment {
    const { nowMs, generations } = this.real.state;
    return { atMs: nowMs, generation: generations.explanations };
  }

  #lengths(): Both<Lengths> {
    const { history } = this.real.state.running;
    return { byLimits: TO_THE_LIMIT, likely: history.isEmpty ? undefined : likelyLengths(history) };
  }
}
