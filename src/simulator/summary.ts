// The figures in words, for the terminal and the report alike.

import { formatDuration } from "../model/duration.ts";
import type { Waits } from "./figures.ts";
import type { Simulation } from "./simulate.ts";

export const WAIT_TITLES = ["Jobs", "Mean wait", "Longest wait", "Mean bounded slowdown"];

export function showWaits({ jobs, meanWaitSeconds, maxWaitSeconds, meanBoundedSlowdown }: Waits): string[] {
  return [
    showCount(jobs),
    showSpan(meanWaitSeconds * 1000),
    showSpan(maxWaitSeconds * 1000),
    meanBoundedSlowdown.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }),
  ];
}

export function headlines({ figures }: Simulation): [label: string, value: string][] {
  if ("gpuAllocation" in figures) {
    return [
      ["Jobs", showCount(figures.jobs)],
      ["Placed", showCount(figures.placed)],
      ["GPU allocation", `${(figures.gpuAllocation * 100).toFixed(2)}%`],
    ];
  }
  const lines = showWaits(figures).map((value, at): [string, string] => [WAIT_TITLES[at] ?? "", value]);
  lines.push([`Utilisation of ${figures.resource}`, `${(figures.utilization * 100).toFixed(1)}%`]);
  if (figures.preemptions > 0) lines.push(["Preemptions", showCount(figures.preemptions)]);
  return lines;
}

export function showCount(count: number): string {
  return count.toLocaleString("en");
}

export function showSpan(ms: number): string {
  return formatDuration(ms < 10_000 ? Math.round(ms) : Math.round(ms / 1000) * 1000, 2);
}
