import { Alarms } from "../../runtime/alarms.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Hold } from "../../scheduler/types.ts";
import type { Ledger } from "../ledger.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";

/** The jobs that have not ended, and which of them need another look. */
export class LiveJobs {
  readonly tasks = new Map<string, LiveTask>();
  readonly byHold = new WeakMap<Hold, LiveTask>();
  readonly alarms: Alarms<LiveJob>;
  readonly #jobs = new Map<string, LiveJob>();
  readonly #touched = new Set<LiveJob>();
  readonly #dependents = new Map<string, Set<LiveJob>>();
  readonly #countByQueue = new Map<string, number>();

  constructor(
    clock: Clock,
    private readonly ledger: Ledger,
  ) {
    this.alarms = new Alarms(clock, (job) => this.touch(job));
  }

  get(id: string): LiveJob | undefined {
    return this.#jobs.get(id);
  }

  all(): Iterable<LiveJob> {
    return this.#jobs.values();
  }

  countIn(queue: string): number {
    return this.#countByQueue.get(queue) ?? 0;
  }

  /** The jobs whose `after` waits for this one. */
  dependentsOf(id: string): Iterable<LiveJob> {
    return this.#dependents.get(id) ?? [];
  }

  add(job: LiveJob): void {
    this.#jobs.set(job.id, job);
    this.#countByQueue.set(job.record.queue, this.countIn(job.record.queue) + 1);
    for (const { job: id } of job.record.awaiting) {
      this.#dependents.set(id, (this.#dependents.get(id) ?? new Set<LiveJob>()).add(job));
    }
    this.touch(job);
  }

  /** It has ended. It can still be found until that is stored, so that it is always in one place or the other. */
  remove(job: LiveJob): void {
    const { queue, awaiting } = job.record;
    if (this.countIn(queue) > 1) this.#countByQueue.set(queue, this.countIn(queue) - 1);
    else this.#countByQueue.delete(queue);
    for (const { job: id } of awaiting) this.#dependents.get(id)?.delete(job);
    this.#dependents.delete(job.id);
    this.alarms.set(job, undefined);
    this.ledger.afterCommit(() => this.#jobs.delete(job.id));
  }

  touch(job: LiveJob, withinMs = 0): void {
    this.#touched.add(job);
    this.ledger.wake(withinMs);
  }

  touchAll(): void {
    for (const job of this.#jobs.values()) this.touch(job);
  }

  save(job: LiveJob, withinMs = 0): void {
    this.ledger.changes.jobs.set(job.id, job.record);
    this.touch(job, withinMs);
  }

  /** Also yields those that are touched meanwhile. */
  *takeTouched(): Generator<LiveJob> {
    for (const job of this.#touched) {
      this.#touched.delete(job);
      yield job;
    }
  }
}
