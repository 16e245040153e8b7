import type { Reading, Totals } from "../../../contract.ts";
import type { Spent } from "../../children/reaper.ts";
import { type ProcessFamily, signal } from "../processes/family.ts";
import type { Process, ProcessTable } from "../processes/table.ts";

/** If all processes but the largest hold less than this together, what they share with it does not matter. */
const NEGLIGIBLE = { bytes: 4 * 2 ** 20, share: 0.02 };
/** The kernel's counts of pages are approximate. */
const PEAK_MARGIN = 1.1;

/**
 * What one task has used. Each way to measure misses something and none counts anything twice, so the largest figure
 * stands.
 */
export class Meter {
  /** The time of the processes that the supervisor has reaped, with all that they had reaped. */
  #reapedSeconds = 0;
  /** The time of every process as of its last sample. This covers those that nobody in the task reaps. */
  #sampledSeconds = 0;
  readonly #lastSeen = new Map<number, { readonly birth: number; readonly seconds: number }>();
  #cpuSeconds: number | undefined;
  #stamp = "";
  #sumBytes = 0;
  #largestBytes = 0;
  #dividedBytes: number | undefined;
  /** The most that one process was seen to have of mapped files, which the kernel's peaks include. */
  #fileBytes = 0;
  #peakBytes = 0;

  constructor(
    readonly family: ProcessFamily,
    private readonly table: ProcessTable,
  ) {}

  get totals(): Totals {
    const cpuSeconds = this.#cpuSeconds === undefined ? undefined : Number(this.#cpuSeconds.toFixed(6));
    return { cpuSeconds, peakMemory: this.#peakBytes || undefined };
  }

  get reading(): Reading {
    return { ...this.totals, memory: this.#memoryBytes || undefined };
  }

  /** The memory of the last sample, with a page counted in full for each process that shares it. */
  get sumBytes(): number {
    return this.#sumBytes;
  }

  /** True if the sum may be well above the truth, which only `divide` can tell. */
  get mayShare(): boolean {
    return this.#sumBytes - this.#largestBytes > Math.max(NEGLIGIBLE.bytes, NEGLIGIBLE.share * this.#largestBytes);
  }

  get #memoryBytes(): number | undefined {
    if (!this.mayShare) return this.#sumBytes;
    return this.#dividedBytes && Math.min(Math.max(this.#dividedBytes, this.#largestBytes), this.#sumBytes);
  }

  /** Reads the members of the last scan. It returns false, and reads nothing, if none has run since the last sample. */
  sample(): boolean {
    const stamp = this.family.members.map((member) => member.stamp).join();
    if (stamp === this.#stamp) return false;
    this.#stamp = stamp;
    this.#sumBytes = this.#largestBytes = 0;
    let liveSeconds = 0;
    // Parents are read first. A child that is reaped meanwhile is then missed for once, and is not counted twice.
    for (const member of this.family.members.toSorted((a, b) => a.birth - b.birth)) {
      const usage = this.table.usageOf(member);
      if (!usage) continue;
      liveSeconds += usage.ownSeconds + usage.childrenSeconds;
      this.#noteSeconds(member, usage.ownSeconds);
      this.#sumBytes += usage.residentBytes;
      this.#largestBytes = Math.max(this.#largestBytes, usage.residentBytes);
      this.#fileBytes = Math.max(this.#fileBytes, usage.fileBytes);
      this.#notePeak(usage.peakBytes - this.#fileBytes);
      this.#noteTotal(liveSeconds);
    }
    for (const pid of this.#lastSeen.keys()) if (!signal(pid, 0)) this.#lastSeen.delete(pid);
    this.#notePeak(this.mayShare ? this.#largestBytes : this.#sumBytes);
    if (!this.mayShare) this.#dividedBytes = undefined;
    return true;
  }

  /** Measures the memory slowly, with each shared page counted once. */
  async divide(): Promise<number> {
    const shares = new Map<Process, number>();
    for (const member of this.family.members) shares.set(member, await this.table.proportionalBytes(member));
    let bytes = 0;
    // If a worker has ended since it was read, the others have taken over its part of the pages.
    for (const [member, share] of shares) bytes += Math.min(share, this.table.usageOf(member)?.residentBytes ?? 0);
    this.#dividedBytes = bytes;
    this.#notePeak(bytes);
    return bytes;
  }

  /** Counts a process that the supervisor has reaped: the task's main one, or an orphan. */
  addReaped({ cpuSeconds, largestBytes }: Spent): void {
    this.#reapedSeconds += cpuSeconds;
    this.#noteTotal(0);
    // A figure up to the supervisor's own peak may be only that, inherited through posix_spawn.
    if (!this.table.mayBeInherited(largestBytes / PEAK_MARGIN)) this.#notePeak(largestBytes - this.#fileBytes);
  }

  #noteSeconds({ pid, birth }: Process, seconds: number): void {
    const before = this.#lastSeen.get(pid);
    this.#sampledSeconds += seconds - (before?.birth === birth ? before.seconds : 0);
    this.#lastSeen.set(pid, { birth, seconds });
  }

  #noteTotal(liveSeconds: number): void {
    this.#cpuSeconds = Math.max(this.#cpuSeconds ?? 0, this.#reapedSeconds + liveSeconds, this.#sampledSeconds);
  }

  #notePeak(bytes: number): void {
    this.#peakBytes = Math.max(this.#peakBytes, bytes);
  }
}
