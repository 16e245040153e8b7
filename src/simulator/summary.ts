// The figures in words, for the terminal and the report alike.

import { formatDuration } from "../model/duration.ts";
import type { Accuracy, Errors } from "./accuracy.ts";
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
  return figures.estimates ? [...lines, ...accuracyLines(figures.estimates)] : lines;
}

function accuracyLines({ jobs, medianWaitSeconds, fromLimits, likely }: Accuracy): [label: string, value: string][] {
  const show = ({ medianErrorSeconds: seconds }: Errors): string =>
    seconds === null ? "most had no time" : showSpan(seconds * 1000);
  return [
    [
      "Start estimates checked",
      `${showCount(jobs)}, of jobs that waited (median ${showSpan(medianWaitSeconds * 1000)})`,
    ],
    ["Median error, from time limits", show(fromLimits)],
    ["Median error, likely start", show(likely)],
  ];
}

export function showCount(count: number): string {
  return count.toLocaleString("en");
}

export function showSpan(ms: number): string {
  return formatDuration(ms < 10_000 ? Math.round(ms) : Math.round(ms / 1000) * 1000, 2);
}
