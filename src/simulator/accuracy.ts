// How far the estimates that jobs were given when they arrived were from their real starts.

import type { Scheduler } from "../scheduler/scheduler.ts";
import { finish } from "../scheduler/structures/work.ts";

/** What a job that had to wait was told, as waits. One that was not known is infinite. */
export interface Prediction {
  readonly byLimitsMs: number;
  readonly likelyMs: number;
}

export interface Checked extends Prediction {
  readonly waitMs: number;
}

export interface Errors {
  /** A job that was given no time counts as infinitely far off, so there is no median if most were given none. */
  readonly medianErrorSeconds: number | null;
  readonly p90ErrorSeconds: number | null;
  /** The part of the jobs that started by the time given. */
  readonly startedBy: number;
  readonly withoutTime: number;
}

export interface Accuracy {
  readonly jobs: number;
  readonly medianWaitSeconds: number;
  readonly fromLimits: Errors;
  readonly likely: Errors;
}

/** Asks for a waiting job's estimate as a server does. */
export function predict(scheduler: Scheduler, job: string, nowMs: number): Prediction {
  finish(scheduler.project(job));
  if (scheduler.estimate(job)?.isRough) finish(scheduler.survey());
  const { atMs = Infinity, likelyMs = Infinity } = scheduler.estimate(job) ?? {};
  return { byLimitsMs: atMs - nowMs, likelyMs: likelyMs - nowMs };
}

export function accuracyOf(checked: readonly Checked[]): Accuracy {
  const errorsOf = (kind: keyof Prediction): Errors => {
    const errors = checked.map((each) => Math.abs(each[kind] - each.waitMs));
    return {
      medianErrorSeconds: quantile(errors, 0.5),
      p90ErrorSeconds: quantile(errors, 0.9),
      startedBy: checked.filter((each) => each.waitMs <= each[kind] && each[kind] < Infinity).length / checked.length,
      withoutTime: errors.filter((error) => error === Infinity).length,
    };
  };
  const waits = checked.map(({ waitMs }) => waitMs);
  return {
    jobs: checked.length,
    medianWaitSeconds: quantile(waits, 0.5) ?? 0,
    fromLimits: errorsOf("byLimitsMs"),
    likely: errorsOf("likelyMs"),
  };
}

function quantile(spansMs: readonly number[], part: number): number | null {
  const ms = Float64Array.from(spansMs).sort()[Math.ceil(spansMs.length * part) - 1] ?? Infinity;
  return ms < Infinity ? ms / 1000 : null;
}
