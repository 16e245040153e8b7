// A log is a series of segments. The first is `logs/JOB/TASK.log`, and most logs have no other. Later ones are
// `logs/JOB/TASK.more/OFFSET`. What is held for an attached reader is a second series, `held/JOB/TASK/OFFSET`. A
// segment that follows output which was never stored is called `OFFSET.CAUSE.FROM`, and may be empty.
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { GAP_CAUSES, type GapCause } from "../../model/log-gaps.ts";
import { ignoreMissing } from "../../runtime/system-error.ts";
import type { TaskRef } from "../contract.ts";

/** Where the segments of one series are. */
export interface SegmentSeries {
  /** The segment at offset 0, if it is not in the folder. */
  readonly first?: string;
  readonly folder: string;
}

export interface Segment {
  readonly path: string;
  readonly start: number;
  /** The output from `from` up to this segment was never stored. */
  readonly gap?: { readonly from: number; readonly cause?: GapCause };
}

export function jobFolder(dataDir: string, jobId: string): string {
  return join(dataDir, "logs", asFileName(jobId));
}

/** What the names of all of a task's log files begin with. */
export function logStem(dataDir: string, { id, jobId }: TaskRef): string {
  return join(jobFolder(dataDir, jobId), asFileName(id));
}

export function logSeries(stem: string): Required<SegmentSeries> {
  return { first: `${stem}.log`, folder: `${stem}.more` };
}

export function heldFolder(dataDir: string, jobId?: string): string {
  return join(dataDir, "held", jobId === undefined ? "" : asFileName(jobId));
}

export function heldSeries(dataDir: string, { id, jobId }: TaskRef): SegmentSeries {
  return { folder: join(heldFolder(dataDir, jobId), asFileName(id)) };
}

export function segmentAt({ first, folder }: SegmentSeries, start: number, gap?: Segment["gap"]): Segment {
  if (start === 0 && first) return { path: first, start };
  return { path: join(folder, gap ? `${start}.${gap.cause ?? "unknown"}.${gap.from}` : `${start}`), start, gap };
}

/** Lists the segments of a series in the order of their offsets. */
export function segmentsOf(series: SegmentSeries): Segment[] {
  const later = namesIn(series.folder).flatMap((name) => {
    const [, start, written, from] = /^(\d+)(?:\.(\w+)\.(\d+))?$/.exec(name) ?? [];
    const cause = GAP_CAUSES.find((known) => known === written);
    if (start === undefined) return [];
    const gap = from === undefined ? undefined : { from: Number(from), cause };
    return [{ path: join(series.folder, name), start: Number(start), gap }];
  });
  later.sort((a, b) => a.start - b.start);
  return series.first && existsSync(series.first) ? [segmentAt(series, 0), ...later] : later;
}

/** Returns a segment's size, or undefined if it has been dropped. */
export function sizeOf({ path }: Segment): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.size;
}

export async function removeSeries({ first, folder }: Required<SegmentSeries>): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  await rm(first, { force: true });
}

export function namesIn(folder: string): string[] {
  try {
    // Most logs have one segment or none, and checking first is far cheaper than failing to list.
    return existsSync(folder) ? readdirSync(folder) : [];
  } catch (error) {
    return ignoreMissing(error) ?? [];
  }
}

/** Node's own recursive mkdir never returns once the current directory has been deleted. */
export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path));
  mkdirSync(path, { mode: 0o700 });
}

export function isId(name: string): boolean {
  return /^[\w-]+$/.test(name);
}

export function asFileName(id: string): string {
  if (!isId(id)) throw new Error(`${JSON.stringify(id)} is not an id`);
  return id;
}
