import { parseDuration } from "./duration.ts";
import { MusterError } from "./errors.ts";
import { quote } from "./wording.ts";

/** Reads a query's time, which is a date or a duration before now. */
export function parseSince(text: string | undefined, nowMs: number): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return nowMs - parseDuration(text);
  const atMs = Date.parse(text);
  if (Number.isNaN(atMs))
    throw new MusterError("Invalid", `${quote(text)} is not a time; write it like 2027-06-01T09:30Z`);
  return atMs;
}

export function toTime(ms: number): string;
export function toTime(ms: number | undefined): string | undefined;
export function toTime(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
