import { formatDuration } from "../../model/duration.ts";
import { readQuantity, showQuantity } from "../../model/quantity.ts";
import type { Resources } from "../../model/resources.ts";
import { shellWord } from "../../model/shell-word.ts";
import type { Cell } from "../output/table.ts";
import type { Colour } from "../output/terminal.ts";

const STATE_COLOURS: Readonly<Record<string, Colour>> = {
  Running: "cyan",
  Bound: "cyan",
  Completed: "green",
  Ready: "green",
  Halted: "red",
  Idle: "dim",
  Healthy: "green",
  Open: "green",
  Synced: "green",
  Approved: "green",
  Valid: "green",
  Unreachable: "red",
  Quarantined: "red",
  Failing: "red",
  Failed: "red",
  Rejected: "red",
  Killed: "dim",
  Skipped: "dim",
  Stopped: "dim",
};

export function state(name: string | undefined): Cell {
  return name && { text: name, colour: STATE_COLOURS[name] ?? "yellow" };
}

export function reason(status: { reason?: string; message?: string }): string {
  return [status.reason, status.message].filter(Boolean).join(": ");
}

function between(from: string, to: string | undefined): number {
  return (to === undefined ? Date.now() : Date.parse(to)) - Date.parse(from);
}

function roughly(ms: number): string {
  return formatDuration(ms - (ms % 1000), 2);
}

export function age(time: string): string {
  return roughly(between(time, undefined));
}

export function moment(time: string | undefined): Cell {
  return time && `${time} (${age(time)} ago)`;
}

export function fromNow(time: string): string {
  const ms = -between(time, undefined);
  return ms < 1000 ? "now" : `in ${roughly(ms)}`;
}

export function futureMoment(time: string | undefined): Cell {
  return time && `${time} (${fromNow(time)})`;
}

/** Returns the text to append to a waiting job's reason, if its start has an estimate. */
export function expectedStart(status: { estimatedStartAt?: string; likelyStartAt?: string }): string {
  const [byLimits, likely] = [status.estimatedStartAt, status.likelyStartAt].map((time) => time && fromNow(time));
  if (likely && likely !== byLimits)
    return ` (likely to start ${likely}${byLimits ? `; ${byLimits} by time limits` : ""})`;
  return byLimits ? ` (should start ${byLimits})` : "";
}

export function runTime({ startedAt, finishedAt }: { startedAt?: string; finishedAt?: string }): Cell {
  return startedAt && roughly(between(startedAt, finishedAt));
}

export function pairs(values: Readonly<Record<string, string | number>> = {}): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${value}`)
    .join();
}

const LONGEST_SHOWN_VALUE = 48;

/** Formats a task's parameters for one line. A long value loses its middle, since paths differ at their ends. */
export function parameterList(parameters: Readonly<Record<string, string>> = {}): string {
  const half = LONGEST_SHOWN_VALUE / 2;
  const brief = (value: string): string =>
    value.length > LONGEST_SHOWN_VALUE ? `${value.slice(0, half - 1)}…${value.slice(-half)}` : value;
  return pairs(Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, brief(value)])));
}

/** Formats counts of tasks by state, as in `2 Bound, 1 Failed`. */
export function taskCounts(counts: Readonly<Record<string, number>>): string {
  return Object.entries(counts)
    .map(([state, count]) => `${count} ${state}`)
    .join(", ");
}

function amount(resource: string, written = "0"): string {
  const quantity = readQuantity(written);
  return quantity ? showQuantity(resource, quantity.amount) : written;
}

export function amountIn(amounts: Resources, resource: string): string | undefined {
  return amounts[resource] && amount(resource, amounts[resource]);
}

export function resources(amounts: Resources = {}): string {
  return pairs(Object.fromEntries(Object.entries(amounts).map(([name, written]) => [name, amount(name, written)])));
}

interface ResourceUse {
  readonly used: Resources;
  readonly capacity: Resources;
}

/** Formats the use of one resource against its capacity, as in `1.5/8`. */
export function usage({ used, capacity }: ResourceUse, resource: string): Cell {
  return capacity[resource] && `${amount(resource, used[resource])}/${amount(resource, capacity[resource])}`;
}

export function allUsage(use: ResourceUse): string {
  return Object.keys(use.capacity)
    .map((resource) => `${resource}=${usage(use, resource)}`)
    .join();
}

/** Quotes a command's words as one would type them in a shell. */
export function commandLine(words: readonly string[] = []): string {
  return words.map(shellWord).join(" ");
}
