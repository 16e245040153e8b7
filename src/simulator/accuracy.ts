// How far the estimates that jobs were given when they arrived were from their real starts.

import { atOnce } from "../runtime/steps.ts";
import type { Scheduler } from "../scheduler/scheduler.ts";
import { order } from "../scheduler/structures/sorted.ts";

/** A projection of up to this many nodes, tasks and jobs is cheap. */
const CHEAP = 50;
/** With so many waiting, playing them costs as much again as copying them. */
const LONG_BACKLOG = 100;

type Kind = "byLimitsMs" | "likelyMs";

/** When a job was told that it would start. A time that was not known is infinite. */
interface Told extends Readonly<Record<Kind, number>> {
  readonly askedMs: number;
  /** How many jobs this one stands for. */
  readonly weight: number;
}

interface Checked extends Told {
  readonly startMs: number;
}

export interface Errors {
  /** A job that was given no time counts as infinitely far off, so there is no median if most were given none. */
  readonly medianErrorSeconds: number | null;
  readonly p90ErrorSeconds: number | null;
  /** The parts of the jobs that started by the time given, and that were given none. */
  readonly startedBy: number;
  readonly withoutTime: number;
}

export interface Accuracy {
  readonly jobs: number;
  readonly medianWaitSeconds: number;
  readonly fromLimits: Errors;
  readonly likely: Errors;
}

/**
 * Asks, as a user of a server would, for the estimates of some of the jobs that do not start as they arrive. Where a
 * projection costs more, fewer are asked for and each counts for more, so a crowded trace takes no longer than another.
 */
export class EstimateSampler {
  readonly #told = new Map<string, Told>();
  readonly #checked: Checked[] = [];
  #due = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly partSampled: number,
  ) {}

  /** `held` counts the nodes and the running tasks. */
  noteWaiting(job: string, nowMs: number, { held, waiting }: { held: number; waiting: number }): void {
    const { scheduler } = this;
    const cost = held + waiting * (1 + waiting / LONG_BACKLOG);
    const chance = Math.min(this.partSampled * Math.min(CHEAP / cost, 1), 1);
    this.#due += chance;
    if (this.#due < 1) return;
    this.#due--;
    atOnce(scheduler.project(job));
    if (scheduler.estimate(job)?.isRough) atOnce(scheduler.survey());
    const { atMs = Infinity, likelyMs = Infinity } = scheduler.estimate(job) ?? {};
    this.#told.set(job, { askedMs: nowMs, byLimitsMs: atMs, likelyMs, weight: 1 / chance });
  }

  noteStart(job: string, startMs: number): void {
    const told = this.#told.get(job);
    if (told) this.#checked.push({ ...told, startMs });
    this.#told.delete(job);
  }

  /** Returns undefined if no job that was asked about has started. */
  accuracy(): Accuracy | undefined {
    if (this.#checked.length === 0) return undefined;
    return {
      jobs: this.#checked.length,
      medianWaitSeconds: this.#quantile(({ askedMs, startMs }) => startMs - askedMs, 0.5) ?? 0,
      fromLimits: this.#errorsOf("byLimitsMs"),
      likely: this.#errorsOf("likelyMs"),
    };
  }

  #errorsOf(kind: Kind): Errors {
    const errorMs = (job: Checked): number => Math.abs(job[kind] - job.startMs);
    const partThat = (isSo: (job: Checked) => boolean): number =>
      weightOf(this.#checked.filter(isSo)) / weightOf(this.#checked);
    return {
      medianErrorSeconds: this.#quantile(errorMs, 0.5),
      p90ErrorSeconds: this.#quantile(errorMs, 0.9),
      startedBy: partThat((job) => job.startMs <= job[kind] && job[kind] < Infinity),
      withoutTime: partThat((job) => job[kind] === Infinity),
    };
  }

  /** The answer is in seconds, or is null if it is infinite. */
  #quantile(spanMs: (job: Checked) => number, part: number): number | null {
    let left = weightOf(this.#checked) * part;
    for (const job of this.#checked.toSorted((a, b) => order(spanMs(a), spanMs(b)))) {
      left -= job.weight;
      if (left <= 0) return spanMs(job) < Infinity ? spanMs(job) / 1000 : null;
    }
    return null;
  }
}

function weightOf(jobs: readonly Checked[]): number {
  return jobs.reduce((sum, { weight }) => sum + weight, 0);
}
