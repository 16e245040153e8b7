import { rmSync } from "node:fs";
import type { GapCause } from "../../model/log-gaps.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import type { OutputHolds, TaskRef } from "../contract.ts";
import { heldFolder, heldSeries, isId, makeFolder, namesIn } from "./layout.ts";
import { SegmentWriter } from "./segment-writer.ts";

const MIB = 2 ** 20;
const SEGMENT_BYTES = 4 * MIB;
/** A task that can be made to wait does so while this much is held for its job. */
export const WAIT_ABOVE_BYTES = 32 * MIB;
/**
 * Pods, and tasks that are ending, cannot be made to wait. Past these bounds their output is left to the log's own cap.
 */
const BOUNDS = { jobBytes: 1024 * MIB, clusterBytes: 4096 * MIB, assuredJobBytes: 2 * WAIT_ABOVE_BYTES };
/**
 * Output is held this long without a renewal, which is longer than the command line waits for a server to come back.
 */
const LEASE_MS = 90_000;

interface HeldJob {
  /** The writers of the job's held output, by task. */
  readonly writers: Map<string, SegmentWriter>;
  bytes: number;
  readonly waiting: Set<() => void>;
}

/**
 * The output that jobs' attached readers have yet to take. Each job's output is in a folder, so it outlasts this
 * process.
 */
export class HeldOutput implements OutputHolds {
  readonly #jobs = new Map<string, HeldJob>();
  readonly #leases: Alarms<string>;
  #bytes = 0;

  constructor(
    private readonly dataDir: string,
    private readonly clock: Clock = systemClock,
    private readonly bounds = BOUNDS,
  ) {
    this.#leases = new Alarms(clock, (jobId) => this.release(jobId));
  }

  /** Takes over what an earlier process held. */
  recover(): void {
    for (const jobId of namesIn(heldFolder(this.dataDir)).filter(isId)) {
      this.renew(jobId);
      for (const id of namesIn(heldFolder(this.dataDir, jobId)).filter(isId))
        this.#change({ id, jobId }, (writer) => writer.resume());
    }
  }

  renew(jobId: string): void {
    const folder = heldFolder(this.dataDir, jobId);
    if (!this.#jobs.has(jobId)) this.#jobs.set(jobId, { writers: new Map(), bytes: 0, waiting: new Set() });
    this.#leases.set(jobId, this.clock.now() + LEASE_MS);
    try {
      makeFolder(folder);
    } catch {
      // The output itself will meet the same fault, and its log will say so.
    }
  }

  taken(task: TaskRef, offset: number): void {
    const job = this.#jobs.get(task.jobId);
    if (!job?.writers.has(task.id)) return;
    this.#change(task, (writer) => writer.drop(({ end }) => end <= offset));
    if (!job.writers.has(task.id)) removeFolder(heldSeries(this.dataDir, task).folder);
    if (job.bytes < WAIT_ABOVE_BYTES) wake(job);
  }

  release(jobId: string): void {
    const job = this.#jobs.get(jobId);
    if (!job) return;
    this.#jobs.delete(jobId);
    this.#leases.set(jobId, undefined);
    this.#bytes -= job.bytes;
    wake(job);
    removeFolder(heldFolder(this.dataDir, jobId));
  }

  keep(task: TaskRef, offset: number, data: Uint8Array): void {
    this.#add(task, offset, (writer) => writer.write(data));
  }

  skip(task: TaskRef, offset: number, bytes: number, cause: GapCause): void {
    this.#add(task, offset, (writer) => writer.skip(bytes, cause));
  }

  /** Whether the task should wait for its reader. If so, `resume` is called once it need not. */
  holdsBack({ id, jobId }: TaskRef, resume: () => void): boolean {
    const job = this.#jobs.get(jobId);
    if (!job?.writers.has(id) || job.bytes < WAIT_ABOVE_BYTES) return false;
    job.waiting.add(resume);
    return true;
  }

  /** Stops, and leaves what is held for the next process. */
  close(): void {
    this.#leases.clear();
    this.#jobs.clear();
  }

  #add(task: TaskRef, offset: number, add: (writer: SegmentWriter) => void): void {
    const { jobBytes, clusterBytes, assuredJobBytes } = this.bounds;
    const bytes = this.#jobs.get(task.jobId)?.bytes;
    if (bytes === undefined || bytes >= (this.#bytes < clusterBytes ? jobBytes : assuredJobBytes)) return;
    this.#change(task, (writer) => {
      writer.moveTo(offset);
      add(writer);
    });
  }

  #change(task: TaskRef, change: (writer: SegmentWriter) => void): void {
    const job = this.#jobs.get(task.jobId);
    if (!job) return;
    const writer = job.writers.get(task.id) ?? new SegmentWriter(heldSeries(this.dataDir, task), SEGMENT_BYTES);
    const before = writer.diskBytes;
    change(writer);
    // An array may have far more tasks than a process may have open files.
    writer.close();
    const after = writer.diskBytes;
    job.bytes += after - before;
    this.#bytes += after - before;
    if (after > 0) job.writers.set(task.id, writer);
    else job.writers.delete(task.id);
  }
}

function removeFolder(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // The next process finds the folder, and releases it when nobody renews it.
  }
}

function wake({ waiting }: HeldJob): void {
  const woken = [...waiting];
  waiting.clear();
  for (const resume of woken) resume();
}
