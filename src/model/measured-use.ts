// How measurements are put into words. What was not measured is unknown, and never 0.

import { showBytes } from "./files.ts";
import type { Hours } from "./schemas/usage.ts";

/** A GPU is idle below this utilization, in percent. A program that only holds a GPU can show a percent or two. */
export const IDLE_BELOW = 5;

/** What is recorded of a job over time. */
export type Measure = "cpu" | "memory" | "gpuUtilization" | "gpuMemory";

export const UNKNOWN = "unknown";

export function coresText(cores: number | undefined): string {
  return cores === undefined ? UNKNOWN : cores.toFixed(2);
}

export function bytesText(bytes: number | undefined): string {
  return bytes === undefined ? UNKNOWN : showBytes(Math.round(bytes));
}

export function percentText(percent: number | undefined): string {
  return percent === undefined ? UNKNOWN : `${Math.round(percent)}%`;
}

export function gpuMemoryText(used: number | undefined, total: number | undefined): string {
  return used === undefined || total === undefined ? bytesText(used) : `${bytesText(used)}/${bytesText(total)}`;
}

/** Idle GPU-hours, and out of how many, if much of the time was not measured. */
export function idleText({ gpuHours, measuredGpuHours, idleGpuHours }: Hours): string {
  if (idleGpuHours === undefined) return gpuHours > 0 ? UNKNOWN : "";
  const [idle, measured] = [idleGpuHours.toFixed(2), measuredGpuHours.toFixed(2)];
  return measuredGpuHours < 0.9 * gpuHours ? `${idle}/${measured}` : `${idle}`;
}

// These take the figures that are known, and give undefined if none is.

export function highest(figures: readonly (number | undefined)[]): number | undefined {
  let most: number | undefined;
  for (const figure of figures) if (figure !== undefined && (most === undefined || figure > most)) most = figure;
  return most;
}

export function mean(figures: readonly (number | undefined)[]): number | undefined {
  const known = figures.filter((figure) => figure !== undefined);
  return known.length > 0 ? known.reduce((a, b) => a + b) / known.length : undefined;
}
