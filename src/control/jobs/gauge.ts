import type { GpuReading, Reading } from "../../executors/contract.ts";
import { highest, IDLE_BELOW } from "../../model/measured-use.ts";
import type { MeasuredGpu, MeasuredUse } from "../../store/records.ts";

/** A reading speaks for the time since the one before it, unless that is longer than this. */
const LONGEST_GAP_MS = 45_000;
/** Kernels count CPU time in ticks, so a rate over a shorter time says little. */
const SHORTEST_RATE_MS = 1000;

/** A reading, with what follows from those before it. */
export interface Sample extends Pick<Reading, "cpu" | "memory" | "gpus"> {
  readonly atMs: number;
  /** The time for which it stands. After a gap, that is none. */
  readonly spanMs: number;
  /** The task's peak of memory, if that has risen since the reading before. */
  readonly newPeak?: number;
}

/** Adds up the readings of one running task. */
export class Gauge {
  #latest: Sample | undefined;
  #idleSinceMs: number | undefined;

  constructor(
    private readonly startedAtMs: number,
    /** After a restart, this begins with what had been stored. */
    public totals: MeasuredUse = {},
  ) {}

  /** The last reading, unless it is too old to say anything about now. */
  current(nowMs: number): Sample | undefined {
    return this.#latest && nowMs - this.#latest.atMs <= LONGEST_GAP_MS ? this.#latest : undefined;
  }

  /** Since when all of so many GPUs have been measured, with no gap, and found idle. */
  idleSinceMs(gpus: number, nowMs: number): number | undefined {
    return (this.current(nowMs)?.gpus?.length ?? 0) >= gpus ? this.#idleSinceMs : undefined;
  }

  take(reading: Reading, atMs: number): Sample {
    const before = this.current(atMs);
    const sinceMs = Math.max(atMs - (this.#latest?.atMs ?? this.startedAtMs), 0);
    const isFirst = !this.#latest && Object.keys(this.totals).length === 0;
    const spanMs = before || (isFirst && sinceMs <= LONGEST_GAP_MS) ? sinceMs : 0;
    const { totals } = this;
    const { cpu, cpuSeconds = totals.cpuSeconds, cpuOverMs = totals.cpuOverMs } = this.#cpuAfter(reading, spanMs, atMs);
    const { memory, gpus = [] } = reading;
    const peakMemory = highest([totals.peakMemory, reading.peakMemory, memory]);
    this.totals = {
      cpuSeconds,
      cpuOverMs,
      peakCpu: highest([this.totals.peakCpu, cpu]),
      peakMemory,
      gpus: gpus.length > 0 ? gpusAfter(this.totals.gpus ?? [], gpus, spanMs) : this.totals.gpus,
    };
    const isIdle = gpus.length > 0 && gpus.every(({ utilization = 100 }) => utilization < IDLE_BELOW);
    const isUnbroken = before?.gpus?.length === gpus.length;
    this.#idleSinceMs = isIdle ? ((isUnbroken ? this.#idleSinceMs : undefined) ?? atMs) : undefined;
    const newPeak = peakMemory === totals.peakMemory ? undefined : peakMemory;
    this.#latest = { atMs, spanMs, cpu: cpu ?? before?.cpu, memory, newPeak, gpus: reading.gpus };
    return this.#latest;
  }

  /** A source gives either the CPU time so far or the cores in use, and the other follows from that. */
  #cpuAfter({ cpuSeconds, cpu }: Reading, spanMs: number, atMs: number): MeasuredUse & Pick<Reading, "cpu"> {
    const { cpuSeconds: had = 0, cpuOverMs = 0 } = this.totals;
    if (cpuSeconds === undefined) {
      if (cpu === undefined || spanMs === 0) return { cpu };
      return { cpu, cpuSeconds: had + (cpu * spanMs) / 1000, cpuOverMs: cpuOverMs + spanMs };
    }
    const ranMs = Math.max(atMs - this.startedAtMs, 0);
    const stepMs = ranMs - cpuOverMs;
    const rate = stepMs >= SHORTEST_RATE_MS ? (Math.max(cpuSeconds - had, 0) * 1000) / stepMs : undefined;
    return { cpu: cpu ?? rate, cpuSeconds: Math.max(cpuSeconds, had), cpuOverMs: ranMs };
  }
}

function gpusAfter(known: readonly MeasuredGpu[], readings: readonly GpuReading[], spanMs: number): MeasuredGpu[] {
  const byId = new Map(known.map((gpu) => [gpu.id, gpu]));
  for (const { id, utilization, memory, memoryTotal } of readings) {
    const old = byId.get(id);
    const { measuredMs = 0, idleMs = 0, busyMs = 0, unknownMs = 0 } = old ?? {};
    const ms = utilization === undefined ? 0 : spanMs;
    byId.set(id, {
      id,
      measuredMs: measuredMs + ms,
      idleMs: idleMs + ((utilization ?? 0) < IDLE_BELOW ? ms : 0),
      busyMs: busyMs + Math.round((ms * (utilization ?? 0)) / 100),
      unknownMs: unknownMs + spanMs - ms,
      peakMemory: highest([old?.peakMemory, memory]),
      memoryTotal: memoryTotal ?? old?.memoryTotal,
    });
  }
  return [...byId.values()];
}
