import { rmSync } from "node:fs";
import type { GapCause } from "../../model/log-gaps.ts";
import { Alarms } from "../../runtime/alarms.ts";
import { type Clock, systemClock } from "../../runtime/clock.ts";
import type { OutputHolds, TaskRef } from "../contract.ts";
import { heldFolder, heldRow, isId, makeFolder, namesIn } from "./layout.ts";
import { RowWriter } from "./row-writer.ts";

const MIB = 2 ** 20;
const SEGMENT_BYTES = 4 * MIB;
/** A task that can be made to wait does so while this much is held for its job. */
export const WAIT_ABOVE_BYTES = 32 * MIB;
/** Others cannot wait: pods, and tasks that are ending. Past these bounds their output is left to the log's own cap. */
const BOUNDS = { jobBytes: 1024 * MIB, clusterBytes: 4096 * MIB, assuredJobBytes: 2 * WAIT_ABOVE_BYTES };
/** Longer than the command line waits for a server to come back. */
const LEASE_MS = 90_000;

interface Hold {
  /** By task. */
  readonly rows: Map<string, RowWriter>;
  bytes: number;
  readonly waiting: Set<() => void>;
}

/** The output that jobs' attached readers have yet to take. A hold is a folder, so it outlasts this process. */
export class HeldOutput implements OutputHolds {
  readonly #holds = new Map<string, Hold>();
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
        this.#change({ id, jobId }, (row) => row.resume());
    }
  }

  renew(jobId: string): void {
    const folder = heldFolder(this.dataDir, jobId);
    if (!this.#holds.has(jobId)) this.#holds.set(jobId, { rows: new Map(), bytes: 0, waiting: new Set() });
    this.#leases.set(jobId, this.clock.now() + LEASE_MS);
    try {
      makeFolder(folder);
    } catch {
      // The output itself will meet the same fault, and its log will say so.
    }
  }

  taken(task: TaskRef, offset: number): void {
    const hold = this.#holds.get(task.jobId);
    if (!hold?.rows.has(task.id)) return;
    this.#change(task, (row) => row.drop(({ end }) => end <= offset));
    if (!hold.rows.has(task.id)) removeFolder(heldRow(this.dataDir, task).folder);
    if (hold.bytes < WAIT_ABOVE_BYTES) wake(hold);
  }

  release(jobId: string): void {
    const hold = this.#holds.get(jobId);
    if (!hold) return;
    this.#holds.delete(jobId);
    this.#leases.set(jobId, undefined);
    this.#bytes -= hold.bytes;
    wake(hold);
    removeFolder(heldFolder(this.dataDir, jobId));
  }

  keep(task: TaskRef, offset: number, data: Uint8Array): void {
    this.#add(task, offset, (row) => row.write(data));
  }

  skip(task: TaskRef, offset: number, bytes: number, cause: GapCause): void {
    this.#add(task, offset, (row) => row.skip(bytes, cause));
  }

  /** Whether the task should wait for its reader. If so, `resume` is called once it need not. */
  holdsBack({ id, jobId }: TaskRef, resume: () => void): boolean {
    const hold = this.#holds.get(jobId);
    if (!hold?.rows.has(id) || hold.bytes < WAIT_ABOVE_BYTES) return false;
    hold.waiting.add(resume);
    return true;
  }

  /** Leaves what is held for the next process. */
  close(): void {
    this.#leases.clear();
    this.#holds.clear();
  }

  #add(task: TaskRef, offset: number, add: (row: RowWriter) => void): void {
    const { jobBytes, clusterBytes, assuredJobBytes } = this.bounds;
    const bytes = this.#holds.get(task.jobId)?.bytes;
    if (bytes === undefined || bytes >= (this.#bytes < clusterBytes ? jobBytes : assuredJobBytes)) return;
    this.#change(task, (row) => {
      row.moveTo(offset);
      add(row);
    });
  }

  #change(task: TaskRef, change: (row: RowWriter) => void): void {
    const hold = this.#holds.get(task.jobId);
    if (!hold) return;
    const row = hold.rows.get(task.id) ?? new RowWriter(heldRow(this.dataDir, task), SEGMENT_BYTES);
    const before = row.diskBytes;
    change(row);
    // An array may have far more rows than a process may have open files.
    row.close();
    const after = row.diskBytes;
    hold.bytes += after - before;
    this.#bytes += after - before;
    if (after > 0) hold.rows.set(task.id, row);
    else hold.rows.delete(task.id);
  }
}

function removeFolder(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // The next process finds the folder, and releases it when nobody renews it.
  }
}

function wake({ waiting }: Hold): void {
  const woken = [...waiting];
  waiting.clear();
  for (const resume of woken) resume();
}
