// A measure of plain data that bounds both the memory that it takes and the time to check, copy or store it.
import { LIMITS } from "./limits.ts";

/**
 * Counts a byte for each character of a text or a key, and `LIMITS.valueBytes` for each value. It stops once it has
 * passed `most`, so asking whether something is small costs little however large it is.
 */
export function footprintOf(value: unknown, most = Number.POSITIVE_INFINITY): number {
  if (typeof value === "string") return LIMITS.valueBytes + value.length * (isWide(value) ? 2 : 1);
  let bytes: number = LIMITS.valueBytes;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && bytes <= most; at++) bytes += footprintOf(value[at], most - bytes);
  } else if (isContainer(value)) {
    for (const key in value) {
      if (value[key] !== undefined) bytes += key.length + footprintOf(value[key], most - bytes);
      if (bytes > most) break;
    }
  }
  return bytes;
}

/** V8 keeps such a text at two bytes a character. In a short one that matters less than the time to look. */
function isWide(text: string): boolean {
  return text.length > 64 && /[\u0100-\uffff]/.test(text);
}

export function isDeeperThan(value: unknown, levels: number): boolean {
  return isContainer(value) && (levels === 0 || Object.values(value).some((part) => isDeeperThan(part, levels - 1)));
}

/** Whether the value is a list or a mapping. */
export function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
