import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import type { TopologyLevel } from "../model/topology.ts";

export type Format = "json" | "yaml";

export interface OutputOptions {
  readonly output?: Format;
}

export function outputOption(...more: string[]): Option {
  return new Option("-o, --output <format>", "how to print the result").choices(["json", "yaml", ...more]);
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function integer(text: string): number {
  if (!/^[+-]?\d{1,15}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function count(text: string): number {
  if (integer(text) < 1) throw new InvalidArgumentError("Expected 1 or more.");
  return Number(text);
}

export function durationMs(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export function levelsOption(): Option {
  const level = (text: string): TopologyLevel => {
    const [, name, label] = /^\s*([^=\s]+)=(\S+)\s*$/.exec(text) ?? [];
    if (name !== undefined && label !== undefined) return { name, label };
    throw new InvalidArgumentError("Expected NAME=LABEL for each level, such as rack=example.com/rack.");
  };
  return new Option("--topology <name=label>", "a level of its nodes' topology, widest first (repeatable)").argParser(
    (text, earlier: TopologyLevel[] = []) => [...earlier, ...text.split(",").map(level)],
  );
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** Refuses an empty value, so that an unset variable cannot make `cancel --queue "$Q"` match everything. */
export function nonEmpty(text: string): string {
  if (/^[\s,]*$/.test(text)) throw new InvalidArgumentError("It is empty.");
  return text;
}

/** Refuses a second value, which would silently take the place of the first. */
export function once(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("It can be given only once.");
  return nonEmpty(text);
}

export function joined(text: string, earlier: string | undefined): string {
  return earlier === undefined ? nonEmpty(text) : `${earlier},${nonEmpty(text)}`;
}

export interface JobFilters {
  readonly label?: string;
  readonly queue?: string;
  readonly state?: string;
  readonly node?: string;
  readonly since?: string;
  readonly allUsers?: boolean;
}

/** Picks the filters that were given out of a command's options. */
export function filtersIn({ label, queue, state, node, since, allUsers }: JobFilters): JobFilters {
  const all = Object.entries({ label, queue, state, node, since, allUsers });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

export function addJobFilters(command: Command): Command {
  return command
    .optionsGroup("Filters:")
    .option("-l, --label <selector>", "key=value, key!=value, key or !key, joined by commas", joined)
    .option("--queue <queue>", "in this queue, or one under it", nonEmpty)
    .option("--state <states>", "states, or queued, active, finished or cancelled, joined by commas", joined)
    .option("--node <node>", "that ran on this node", nonEmpty)
    .option("--since <time>", "made since a time, or within a duration such as 2h", nonEmpty)
    .option("--all-users", "everyone's jobs, not only yours");
}

/** Returns the flag whose value commander keeps under this key. */
export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
