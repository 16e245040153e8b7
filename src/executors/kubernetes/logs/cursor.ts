import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { makeFolder } from "../../logs/layout.ts";

const FILE_BYTES = 128;

const cursor = z.object({
  /** The latest time of any line that was copied; 0 before the first. Output and errors can be a little out of order. */
  atUs: z.number(),
  /** Where the first line with that time begins in the copy. */
  offset: z.number(),
  /**
   * True if no more is owed from the kubelet's file that has that line: it was read to its end, or the gap is marked.
   */
  isSpent: z.boolean().optional(),
  /** True if the container has ended for good, and the copy has all that it ever will. */
  isFinal: z.boolean().optional(),
});

/** A line by which the copy of a log finds its place again, since the kubelet's own offsets do not last. */
export type Cursor = Readonly<z.output<typeof cursor>>;

/** What one stream of a log leaves for the next. */
export interface CopyPosition {
  cursor: Cursor;
  /** True if the latest line came so long after it was written that the kubelet may have rotated twice meanwhile. */
  isLate: boolean;
}

export function loadCursor(path: string): Cursor {
  try {
    return cursor.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return { atUs: 0, offset: 0 };
  }
}

/** Writes over the old cursor in place, which needs no more space on the disk. */
export function saveCursor(path: string, saved: Cursor): void {
  try {
    makeFolder(dirname(path));
    writeFileSync(path, JSON.stringify(saved).padEnd(FILE_BYTES), { flag: existsSync(path) ? "r+" : "w", mode: 0o600 });
  } catch {
    // An older cursor leads to the same place, or else to a gap that is marked.
  }
}
