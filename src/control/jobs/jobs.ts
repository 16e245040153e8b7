import { Alarms } from "../../runtime/alarms.ts";
import type { Clock } from "../../runtime/clock.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import type { Hold } from "../../scheduler/types.ts";
import type { Ledger } from "../kernel/committer.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";

export const JOBS_TO_A_TURN = 1000;

/** The jobs that have not ended, and which of them need another look. */
export class LiveJobs {
  readonly tasks = new Map<string, LiveTask>();
  readonly byHold = new WeakMap<Hold, LiveTask>();
  /** Jobs whose deletion is not stored yet. To write one's record meanwhile would bring it back. */
  readonly erasing = new Set<string>();
  readonly alarms: Alarms<LiveJob>;
  readonly #jobs = new Map<string, LiveJob>();
  readonly #touched = new Set<LiveJob>();
  readonly #dependents = new Map<string, Set<LiveJob>>();
  readonly #countByQueue = new Map<string, number>();
  readonly #ended = new KeyedLock();
  /** Oldest last. */
  #toTouch: LiveJob[] = [];

  constructor(
    clock: Clock,
    private readonly ledger: Ledger,
  ) {
    this.alarms = new Alarms(clock, (job) => this.touch(job));
  }

  get size(): number {
    return this.#jobs.size;
  }

  get(id: string): LiveJob | undefined {
    return this.#jobs.get(id);
  }

  all(): Iterable<LiveJob> {
    return this.#jobs.values();
  }

  /** The records of jobs that have ended are not in memory, so whatever reads one to change it takes its turn here. */
  lockEnded<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#ended.run("", work);
  }

  countIn(queue: string): number {
    return this.#countByQueue.get(queue) ?? 0;
  }

  /** The jobs whose `after` waits for this one. */
  dependentsOf(id: string): Iterable<LiveJob> {
    return this.#dependents.get(id) ?? [];
  }

  /** The same, which wait for it no longer. */
  takeDependentsOf(id: string): Iterable<LiveJob> {
    const dependents = this.dependentsOf(id);
    this.#dependents.delete(id);
    return dependents;
  }

  add(job: LiveJob): void {
    this.#jobs.set(job.id, job);
    this.#countByQueue.set(job.record.queue, this.countIn(job.record.queue) + 1);
    for (const { job: id } of job.record.awaiting) {
      this.#dependents.set(id, (this.#dependents.get(id) ?? new Set<LiveJob>()).add(job));
    }
    this.touch(job);
  }

  /** The same job goes on as another class of thing, with the same record. It has no tasks, and waits for no other. */
  replace(old: LiveJob, job: LiveJob): void {
    this.alarms.set(old, undefined);
    this.#touched.delete(old);
    this.#jobs.set(job.id, job);
    this.ledger.changes.definitions.set(job.id, job.definition);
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

  /** If they are many, it takes several turns, so that requests are answered in between. */
  touchAll(): void {
    this.#toTouch = [...this.#jobs.values()].reverse();
    this.touchMore();
  }

  /** Goes on with `touchAll`. False if that is through. */
  touchMore(): boolean {
    const jobs = this.#toTouch.splice(-JOBS_TO_A_TURN).reverse();
    for (const job of jobs) if (this.#jobs.get(job.id) === job) this.touch(job);
    return jobs.length > 0;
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
