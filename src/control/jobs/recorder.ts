import { highest, mean } from "../../model/measured-use.ts";
import { toNumber } from "../../model/quantity.ts";
import type { MeasuredPiece } from "../../store/measurements.ts";
import type { Kernel } from "../kernel/index.ts";
import type { Sample } from "./gauge.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";
import { MeasuredStep, stepFor } from "./measured-step.ts";

/** A piece is rewritten at each save until it has so many steps, and then leaves memory. */
const STEPS_TO_A_PIECE = 8;

/** The latest steps of one group. Only the last is still added to, so the others are kept as the text that is stored. */
class Piece {
  isSaved = false;
  isClosed = false;
  readonly fromMs: number;
  readonly #earlier: string[] = [];
  #last = new MeasuredStep();

  constructor(
    readonly group: string,
    /** The arrival of the task that was measured first. The piece is saved along with that task's usage. */
    readonly arrival: number,
    atMs: number,
  ) {
    this.fromMs = Math.floor(atMs);
    this.#last.cover(atMs, atMs);
  }

  get isFull(): boolean {
    return this.#earlier.length + 1 >= STEPS_TO_A_PIECE;
  }

  /** Returns the step for a reading. One that comes late counts as if it came with the latest. */
  stepOf(atMs: number, spanMs: number, stepMs: number): MeasuredStep {
    this.isSaved = false;
    if (Math.floor(atMs / stepMs) > Math.floor(this.#last.untilMs / stepMs)) {
      this.#earlier.push(JSON.stringify(this.#last.stored));
      this.#last = new MeasuredStep();
    }
    const untilMs = Math.max(atMs, this.#last.untilMs);
    this.#last.cover(untilMs - spanMs, untilMs);
    return this.#last;
  }

  recordFor({ id: job }: LiveJob): MeasuredPiece {
    const { group, fromMs } = this;
    return { job, group, fromMs, steps: `[${[...this.#earlier, JSON.stringify(this.#last.stored)]}]` };
  }
}

/**
 * Records what jobs use over time, for each group and not for each task. Memory holds only the steps of the last few
 * minutes, and nothing is read back after a restart: a new piece begins, and readers add the pieces up.
 */
export class Recorder {
  readonly #pieces = new Map<LiveJob, Piece[]>();

  constructor(private readonly deps: Pick<Kernel, "committer">) {}

  /** Only a job that a round of readings has met is recorded, so one that is over within seconds costs nothing. */
  follow(job: LiveJob): void {
    if (job.record.finishedAtMs === undefined && !this.#pieces.has(job)) this.#pieces.set(job, []);
  }

  add(task: LiveTask, sample: Sample): void {
    const { job, record, allocation } = task;
    const pieces = this.#pieces.get(job);
    if (!pieces || job.record.finishedAtMs !== undefined) return;
    // The time of a task's end is by its cluster's clock, which may be ahead.
    const atMs = Math.min(sample.atMs, job.nowMs);
    const { spanMs, cpu, memory, newPeak, gpus = [] } = sample;
    let piece = pieces.find(({ group, isClosed }) => group === record.group && !isClosed);
    if (!piece) {
      piece = new Piece(record.group, record.arrival, atMs);
      pieces.push(piece);
    }
    const ageMs = atMs - (job.record.startedAtMs ?? job.record.createdAtMs);
    const step = piece.stepOf(atMs, spanMs, stepFor(ageMs, this.#pieces.size));
    // A reading after a gap stands for no time, and must still be seen.
    const taskMs = Math.max(spanMs, 1);
    const held = (resource: string): number => toNumber(allocation?.shape.resources.get(resource));
    const peak = highest([memory, newPeak]);
    const utilization = mean(gpus.map((gpu) => gpu.utilization));
    const gpuMemory = highest(gpus.map((gpu) => gpu.memory));
    if (cpu !== undefined) step.levelOf("cpu").add(taskMs, cpu, cpu, held("cpu"));
    if (peak !== undefined) step.levelOf("memory").add(taskMs, memory, peak, held("memory"));
    if (utilization !== undefined) step.levelOf("gpuUtilization").add(taskMs, utilization, utilization, undefined);
    if (gpuMemory !== undefined)
      step.levelOf("gpuMemory").add(taskMs, gpuMemory, gpuMemory, highest(gpus.map((gpu) => gpu.memoryTotal)));
  }

  /** Returns the job's pieces that may be ahead of the store. */
  latest(job: LiveJob, group: string): MeasuredPiece[] {
    return this.#pieces.get(job)?.flatMap((piece) => (piece.group === group ? piece.recordFor(job) : [])) ?? [];
  }

  /** Has the next commit store the pieces that have changed, and whose arrival is due. */
  save(isDue: (arrival: number) => boolean): void {
    for (const [job, pieces] of this.#pieces) {
      for (const piece of pieces) {
        if (piece.isSaved || !isDue(piece.arrival)) continue;
        this.#store(job, piece);
        piece.isClosed = piece.isFull;
        if (piece.isClosed) this.deps.committer.afterCommit(() => pieces.splice(pieces.indexOf(piece), 1));
      }
    }
  }

  /** Stores the rest of a job that has ended, in the commit of its end. */
  finish(job: LiveJob): void {
    const pieces = this.#pieces.get(job);
    if (!pieces) return;
    for (const piece of pieces) if (!piece.isSaved) this.#store(job, piece);
    this.deps.committer.afterCommit(() => this.#pieces.delete(job));
  }

  #store(job: LiveJob, piece: Piece): void {
    const record = piece.recordFor(job);
    this.deps.committer.changes.measurements.set(`${record.job} ${record.fromMs} ${record.group}`, record);
    piece.isSaved = true;
  }
}
