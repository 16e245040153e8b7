import type { TraceJob } from "../formats/traces/trace.ts";
import type { Allocation, Demand } from "../scheduler/types.ts";

export interface PlayedTask {
  readonly job: PlayedJob;
  readonly allocation: Allocation;
  readonly startMs: number;
  readonly endMs: number;
  /** Of tasks that end at one time, the first to have started ends first. */
  readonly turn: number;
}

/** One job during a replay. Only this knows how long its tasks will run; the scheduler sees them end. */
export class PlayedJob {
  readonly running = new Set<PlayedTask>();
  readonly isGang: boolean;
  /** For each group, the run times of its waiting tasks, last first. */
  readonly #waiting: number[][];
  #gangStartMs: number | undefined;
  #cluster: string | undefined;
  #ended = 0;
  #waitedMs = 0;
  #ranMs = 0;
  longestWaitMs = 0;

  constructor(
    readonly traced: TraceJob,
    private readonly first: Demand,
  ) {
    const cut = (runMs: number): number => Math.min(runMs, first.timeLimitMs ?? runMs);
    this.isGang = first.minimums !== undefined;
    this.#waiting = traced.groups.map(
      ({ count, runsMs }) => runsMs?.map(cut).reverse() ?? new Array(count).fill(cut(traced.times?.runMs ?? 0)),
    );
  }

  get id(): string {
    return this.first.job;
  }

  get queue(): string {
    return this.first.queue;
  }

  get isWaiting(): boolean {
    return this.#waiting.some((tasks) => tasks.length > 0);
  }

  /** An array's wait and run time are the means of its tasks'. A wait includes attempts that were preempted. */
  get means(): { waitMs: number; runMs: number } {
    return { waitMs: this.#waitedMs / this.#ended, runMs: this.#ranMs / this.#ended };
  }

  demand(): Demand {
    const { clusters, groups } = this.first;
    return {
      ...this.first,
      clusters: this.#cluster === undefined ? clusters : [this.#cluster],
      groups: groups.map((group, at) => ({
        ...group,
        waiting: this.#waiting[at]?.length ?? 0,
        together: this.#gangStartMs === undefined ? group.together : 0,
      })),
    };
  }

  /** A task that joins an elastic gang late ends with the rest. */
  start(allocation: Allocation, nowMs: number, turn: number): PlayedTask {
    const runMs = this.#waiting[allocation.group]?.pop();
    if (runMs === undefined) throw new Error(`job ${this.traced.name} was given room for a task that it does not have`);
    this.#cluster = allocation.cluster;
    if (this.isGang) this.#gangStartMs ??= nowMs;
    const startMs = this.#gangStartMs ?? nowMs;
    const task = { job: this, allocation, startMs, endMs: startMs + runMs, turn };
    this.running.add(task);
    return task;
  }

  end(task: PlayedTask): void {
    const waitMs = task.startMs - (this.first.sinceMs ?? 0);
    this.running.delete(task);
    this.#ended++;
    this.#waitedMs += waitMs;
    this.#ranMs += task.endMs - task.startMs;
    this.longestWaitMs = Math.max(this.longestWaitMs, waitMs);
    if (this.isGang) for (const tasks of this.#waiting) tasks.length = 0;
  }

  /** Puts a task back among the waiting. It will start again from its beginning. */
  evict(task: PlayedTask): void {
    this.running.delete(task);
    this.#waiting[task.allocation.group]?.push(task.endMs - task.startMs);
    if (this.isGang && this.running.size === 0) this.#gangStartMs = this.#cluster = undefined;
  }
}
