import type { TraceJob } from "../formats/traces/trace.ts";
import { Heap } from "../scheduler/structures/heap.ts";
import type { Allocation, Eviction, Placement } from "../scheduler/types.ts";
import { type Accuracy, EstimateSampler } from "./accuracy.ts";
import { PlayedJob, type PlayedTask } from "./played-job.ts";
import { type Site, sizeOf } from "./site.ts";

const PASS_BUDGET = 10_000;

export interface Finished {
  readonly job: TraceJob;
  readonly queue: string;
  readonly waitMs: number;
  readonly longestWaitMs: number;
  readonly runMs: number;
}

/** How things stood from one instant until the next. */
export interface Moment {
  readonly atMs: number;
  readonly utilization: number;
  readonly waitingJobs: number;
}

export interface Replayed {
  /** The resource that utilisation and sizes are of. */
  readonly resource: string;
  readonly finished: readonly Finished[];
  readonly neverFit: readonly { readonly job: TraceJob; readonly message: string }[];
  readonly preemptions: number;
  readonly moments: readonly Moment[];
  readonly estimates: Accuracy | undefined;
}

export interface ReplayOptions {
  /** Up to so many jobs, spread over the trace, are given an estimate if they do not start as they arrive. */
  readonly estimates?: number;
  /** Is told how many jobs are over. */
  readonly onProgress?: (over: number) => void;
}

interface Arrival {
  readonly job: TraceJob;
  /** The job's place in the trace. */
  readonly turn: number;
  atMs: number;
  awaited: number;
}

/** Runs the jobs that have times through the scheduler. */
export function replay(
  site: Site,
  jobs: readonly TraceJob[],
  { estimates = 0, onProgress }: ReplayOptions = {},
): Replayed {
  return new Replay(site, jobs, estimates / jobs.length).run(onProgress);
}

class Replay {
  readonly #arrivals = new Heap<Arrival>((a, b) => a.atMs - b.atMs || a.turn - b.turn);
  readonly #ends = new Heap<PlayedTask>((a, b) => a.endMs - b.endMs || a.turn - b.turn);
  readonly #dependants = new Map<string, Arrival[]>();
  readonly #jobs = new Map<string, PlayedJob>();
  readonly #waiting = new Set<PlayedJob>();
  readonly #tasks = new Map<Allocation, PlayedTask>();
  readonly #finished: Finished[] = [];
  readonly #neverFit: { job: TraceJob; message: string }[] = [];
  readonly #resource: string;
  readonly #sampler: EstimateSampler;
  /** The jobs that have arrived at this instant, and have not started. */
  readonly #newcomers = new Set<string>();
  #nowMs = 0;
  #turns = 0;
  #used = 0;
  #preemptions = 0;

  constructor(
    private readonly site: Site,
    jobs: readonly TraceJob[],
    partSampled: number,
  ) {
    this.#sampler = new EstimateSampler(site.scheduler, partSampled);
    const isInUse = (resource: string): boolean => jobs.some((job) => sizeOf(job, resource) > 0);
    this.#resource = ["gpu", "cpu", ...site.capacity.keys()].find((r) => site.capacity.has(r) && isInUse(r)) ?? "cpu";
    const timed = jobs.flatMap((job, turn) => (job.times ? { job, turn, atMs: job.times.submitMs, awaited: 0 } : []));
    const names = new Set(timed.map(({ job }) => job.name));
    for (const arrival of timed) {
      for (const name of new Set(arrival.job.after)) {
        if (!names.has(name)) continue;
        arrival.awaited++;
        this.#dependants.get(name)?.push(arrival) ?? this.#dependants.set(name, [arrival]);
      }
      if (arrival.awaited === 0) this.#arrivals.add(arrival);
    }
  }

  /** At one instant come all ends, then all arrivals, and then the scheduler decides. */
  run(onProgress?: (over: number) => void): Replayed {
    const capacity = Number(this.site.capacity.get(this.#resource) ?? 1n);
    const moments: Moment[] = [];
    let wakeAtMs = Number.POSITIVE_INFINITY;
    for (;;) {
      const nextMs = Math.min(this.#arrivals.first?.atMs ?? Infinity, this.#ends.first?.endMs ?? Infinity);
      // With nothing running and nothing to come, a job may still wait for its budget.
      const isAwaited = this.#waiting.size > 0 && wakeAtMs > this.#nowMs && wakeAtMs < Infinity;
      if (nextMs === Infinity && !isAwaited) break;
      this.#nowMs = wakeAtMs > this.#nowMs ? Math.min(nextMs, wakeAtMs) : nextMs;
      this.site.scheduler.setTime(this.#nowMs);
      for (let task = this.#ends.first; task && task.endMs <= this.#nowMs; task = this.#ends.first) this.#end(task);
      for (let next = this.#arrivals.first; next && next.atMs <= this.#nowMs; next = this.#arrivals.first) {
        this.#arrive(next);
      }
      wakeAtMs = this.#decide() ?? Infinity;
      this.#sampleEstimates();
      moments.push({ atMs: this.#nowMs, utilization: this.#used / capacity, waitingJobs: this.#waiting.size });
      onProgress?.(this.#finished.length + this.#neverFit.length);
    }
    for (const { id, traced } of this.#jobs.values()) {
      const why = this.site.scheduler.explain(id)?.message ?? "no reason is known";
      this.#neverFit.push({ job: traced, message: `it still waited when all else had ended: ${why}` });
    }
    for (const { job } of new Set([...this.#dependants.values()].flat())) {
      this.#neverFit.push({ job, message: "it comes after a job that never ended" });
    }
    const [finished, neverFit, estimates] = [this.#finished, this.#neverFit, this.#sampler.accuracy()];
    return { resource: this.#resource, finished, neverFit, preemptions: this.#preemptions, moments, estimates };
  }

  #arrive(arrival: Arrival): void {
    const { job } = arrival;
    this.#arrivals.delete(arrival);
    const demand = this.site.demandOf(job, this.#turns++, this.#nowMs);
    const message = this.site.whyNever(demand);
    if (message !== undefined) {
      this.#neverFit.push({ job, message });
      return this.#releaseDependants(job);
    }
    const played = new PlayedJob(job, demand);
    this.#jobs.set(played.id, played);
    this.#waiting.add(played);
    this.site.scheduler.setDemand(demand);
    this.#newcomers.add(played.id);
  }

  #sampleEstimates(): void {
    const sizes = { held: this.site.nodes + this.#tasks.size, waiting: this.#waiting.size };
    for (const job of this.#newcomers) this.#sampler.noteWaiting(job, this.#nowMs, sizes);
    this.#newcomers.clear();
  }

  #decide(): number | undefined {
    for (;;) {
      const { placements, evictions, done, wakeAtMs } = this.site.scheduler.pass(PASS_BUDGET);
      for (const placement of placements) this.#start(placement);
      for (const eviction of evictions) this.#evict(eviction);
      if (done && evictions.length === 0) return wakeAtMs;
    }
  }

  #start({ job: id, allocations }: Placement): void {
    const job = this.#jobs.get(id) as PlayedJob;
    for (const allocation of allocations) {
      const task = job.start(allocation, this.#nowMs, this.#turns++);
      this.#tasks.set(allocation, task);
      this.#ends.add(task);
      this.#used += Number(allocation.shape.resources.get(this.#resource) ?? 0n);
    }
    if (job.isGang || !job.isWaiting) this.#waiting.delete(job);
    this.#newcomers.delete(id);
    this.#sampler.noteStart(id, this.#nowMs);
  }

  #evict({ job: id, allocations, whole }: Eviction): void {
    const job = this.#jobs.get(id) as PlayedJob;
    this.#preemptions++;
    for (const task of whole
      ? [...job.running]
      : allocations.flatMap((allocation) => this.#tasks.get(allocation) ?? [])) {
      this.#release(task);
      job.evict(task);
    }
    if (!job.isGang || job.running.size === 0) this.#waiting.add(job);
    this.site.scheduler.setDemand(job.demand());
  }

  #end(task: PlayedTask): void {
    const { job } = task;
    // What an elastic gang still asks for ends with it.
    if (job.isGang && job.isWaiting) this.site.scheduler.withdraw(job.id);
    this.#release(task);
    job.end(task);
    if (job.running.size > 0 || job.isWaiting) return;
    this.#jobs.delete(job.id);
    this.#finished.push({ job: job.traced, queue: job.queue, longestWaitMs: job.longestWaitMs, ...job.means });
    this.#releaseDependants(job.traced);
  }

  #release(task: PlayedTask): void {
    this.#ends.delete(task);
    this.#tasks.delete(task.allocation);
    this.#used -= Number(task.allocation.shape.resources.get(this.#resource) ?? 0n);
    this.site.scheduler.release(task.allocation);
  }

  #releaseDependants({ name }: TraceJob): void {
    for (const arrival of this.#dependants.get(name) ?? []) {
      arrival.atMs = Math.max(arrival.atMs, this.#nowMs);
      if (--arrival.awaited === 0) this.#arrivals.add(arrival);
    }
    this.#dependants.delete(name);
  }
}
