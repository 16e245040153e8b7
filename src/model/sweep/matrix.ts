// The values of one parameter of a matrix. Ranges stay as they are written, and are never expanded.

import { MusterError } from "../errors.ts";
import { quote } from "../wording.ts";

export interface Values {
  readonly count: number;
  /** The length of the longest. */
  readonly longest: number;
  at(position: number): string;
}

const RANGE = /^(-?\d{1,15})\.\.(-?\d{1,15})(?:\.\.([1-9]\d{0,14}))?$/;
const LIKE_RANGE = /^-?\d[\d.e-]*\.\.[\d.e-]+$/i;

/** Splits `A,B` into its entries. `\,` is a comma within one. */
export function splitEntries(text: string): string[] {
  return text.split(/(?<!\\),/).map((entry) => entry.trim().replaceAll("\\,", ","));
}

/** Each entry is a value, or a range of whole numbers: `FIRST..LAST` or `FIRST..LAST..STEP`. */
export function valuesOf(entries: readonly string[]): Values {
  const parts = entries.map(valuesOfEntry);
  return {
    count: parts.reduce((sum, { count }) => sum + count, 0),
    longest: parts.reduce((most, { longest }) => Math.max(most, longest), 0),
    at(position) {
      let rest = position;
      for (const part of parts) {
        if (rest < part.count) return part.at(rest);
        rest -= part.count;
      }
      throw new Error(`there is no value at ${position}`);
    },
  };
}

function valuesOfEntry(entry: string): Values {
  const [, from, to, step = "1"] = RANGE.exec(entry) ?? [];
  if (from === undefined || to === undefined) {
    if (entry.length > 64 || !LIKE_RANGE.test(entry)) return { count: 1, longest: entry.length, at: () => entry };
    const advice = "write whole numbers as FIRST..LAST or FIRST..LAST..STEP, and list any others";
    throw new MusterError("Invalid", `${quote(entry)} is not a range; ${advice}`);
  }
  const [first, last] = [Number(from), Number(to)];
  const stride = last < first ? -Number(step) : Number(step);
  // As in a shell, a leading zero gives all of the numbers the same width.
  const width = [from, to].some((end) => /^0\d/.test(end)) ? Math.max(from.length, to.length) : 0;
  return {
    count: Math.floor((last - first) / stride) + 1,
    longest: Math.max(from.length, to.length),
    at(position) {
      const value = first + position * stride;
      return value < 0 ? `${value}` : `${value}`.padStart(width, "0");
    },
  };
}
