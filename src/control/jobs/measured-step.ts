// The readings of a group's tasks within one step of time. Steps are ten seconds times a power of two, and start at
// multiples of their length. So short ones always add up to a longer one, and none has to be rewritten as its job ages.

import type { Measure } from "../../model/measured-use.ts";
import { STORED_UNITS, type StoredLevel, type StoredStep } from "../../store/measurements.ts";

const SHORTEST_STEP_MS = 10_000;
const MOST_STEPS = 200;
/** No more steps than this end in one round of readings, however many jobs run. */
const MOST_TO_A_ROUND = 5000;

/** The shortest step for a job of this age, among so many that are being recorded. */
export function stepFor(ageMs: number, jobs = 1): number {
  const times = Math.max(ageMs / (MOST_STEPS * SHORTEST_STEP_MS), jobs / MOST_TO_A_ROUND, 1);
  return SHORTEST_STEP_MS * 2 ** Math.ceil(Math.log2(times));
}

/** One measure over some tasks and some time. */
export class Level {
  #taskMs = 0;
  #sum = 0;
  highest = 0;
  /** The most that a task had to use. */
  held: number | undefined;

  get mean(): number | undefined {
    return this.#taskMs > 0 ? this.#sum / this.#taskMs : undefined;
  }

  add(taskMs: number, mean: number | undefined, highest: number, held: number | undefined): void {
    if (mean !== undefined) {
      this.#taskMs += taskMs;
      this.#sum += mean * taskMs;
    }
    this.highest = Math.max(this.highest, highest);
    if (held) this.held = Math.max(this.held ?? 0, held);
  }

  storedIn(unit: number): StoredLevel {
    const inUnits = (amount: number | undefined): number | null =>
      amount === undefined ? null : Math.round(amount / unit);
    return [Math.round(this.#taskMs), inUnits(this.mean), Math.round(this.highest / unit), inUnits(this.held)];
  }
}

export class MeasuredStep {
  /** A measure that no reading had is absent. */
  readonly levels: Partial<Record<Measure, Level>> = {};
  /** The time for which its readings stand. It ends with the last of them. */
  sinceMs = Number.POSITIVE_INFINITY;
  untilMs = 0;

  cover(sinceMs: number, untilMs: number): void {
    this.sinceMs = Math.min(this.sinceMs, sinceMs);
    this.untilMs = Math.max(this.untilMs, untilMs);
  }

  levelOf(measure: Measure): Level {
    this.levels[measure] ??= new Level();
    return this.levels[measure];
  }

  /** Takes in a shorter step, or another part of this one. */
  include([untilSeconds, seconds, ...levels]: StoredStep): void {
    this.cover((untilSeconds - seconds) * 1000, untilSeconds * 1000);
    for (const [at, [measure, unit]] of STORED_UNITS.entries()) {
      const level = levels[at];
      if (!level) continue;
      const [taskMs, mean, highest, held] = level;
      this.levelOf(measure).add(taskMs, mean === null ? undefined : mean * unit, highest * unit, (held ?? 0) * unit);
    }
  }

  get stored(): StoredStep {
    const untilSeconds = Math.floor(this.untilMs / 1000);
    const levels = STORED_UNITS.map(([measure, unit]) => this.levels[measure]?.storedIn(unit) ?? null);
    return [untilSeconds, untilSeconds - Math.floor(this.sinceMs / 1000), ...levels];
  }
}
