import { formatDuration } from "../../model/duration.ts";
import { quote } from "../../model/wording.ts";
import { type Marked, readDuration } from "./values.ts";

/** Kueue's marks that give a time limit in seconds. The last that is set wins. */
export const SECONDS_MARKS = [
  ["annotations", "provreq.kueue.x-k8s.io/maxRunDurationSeconds"],
  ["labels", "kueue.x-k8s.io/max-exec-time-seconds"],
] as const;

/** Throws an error that names the mark at fault. */
export function timeLimitOf(marked: Marked): string | undefined {
  let limit: string | undefined;
  for (const [place, key] of SECONDS_MARKS) {
    const seconds = marked[place]?.[key];
    if (seconds === undefined) continue;
    if (!/^[1-9]\d{0,8}$/.test(seconds)) {
      throw new Error(`${place.slice(0, -1)} ${key}: ${quote(seconds)} is not a whole number of seconds, 1 or more`);
    }
    limit = formatDuration(Number(seconds) * 1000);
  }
  return readDuration(marked, "muster.dev/time-limit") ?? limit;
}
