import type { LiveJob } from "./live-job.ts";

/** A job that is New requests nothing yet, so passes and commits need not wait for more than this many. */
const NEW_JOBS_TO_A_TURN = 1000;

/** The jobs that are to be reconciled, in order. */
export class Touched {
  readonly #jobs = new Set<LiveJob>();
  readonly #first = new Set<LiveJob>();
  /** New jobs that came in too great a number for one turn. */
  readonly #putOff = new Set<LiveJob>();
  readonly #hurried = new Set<LiveJob>();
  #newJobsLeft = NEW_JOBS_TO_A_TURN;

  get hasPutOff(): boolean {
    return this.#putOff.size > 0;
  }

  isPutOff(job: LiveJob): boolean {
    return this.#putOff.has(job);
  }

  add(job: LiveJob): void {
    this.#jobs.add(job);
  }

  /** Keeps a job that has been touched from being put off. */
  hurry(job: LiveJob): void {
    if (job.state === "New" && this.#jobs.has(job)) this.#hurried.add(job);
  }

  /** Once the job is touched, it goes before all others. */
  putFirst(job: LiveJob): void {
    this.#first.add(job);
  }

  /** Those that were put off come after the jobs that have been touched since, so that a flood delays only itself. */
  beginTurn(): void {
    this.#newJobsLeft = NEW_JOBS_TO_A_TURN;
    let left = NEW_JOBS_TO_A_TURN;
    for (const job of this.#putOff) {
      if (left-- === 0) break;
      this.#jobs.add(job);
    }
  }

  /** Also yields the jobs that are touched meanwhile. */
  *take(): Generator<LiveJob> {
    for (const job of this.#jobs) {
      for (const first of this.#first) if (this.#first.delete(first) && this.#jobs.delete(first)) yield first;
      if (!this.#jobs.delete(job)) continue;
      if (!this.#hurried.delete(job) && job.state === "New" && this.#newJobsLeft-- <= 0) {
        this.#putOff.add(job);
      } else {
        this.#putOff.delete(job);
        yield job;
      }
    }
  }
}
