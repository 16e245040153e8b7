// The watch stream is used as a doorbell. At its first event the page hangs up, asks again for what it shows, and rests
// before it listens again. So a server that stores thousands of events a second sends this page hardly any of them.
import { hasCode, noticeSignOut, refresh } from "./cache.ts";
import { insights } from "./client.ts";
import { Signal } from "./signal.ts";
import { whileVisible } from "./visibility.ts";

const REST = { shortestMs: 500, longestMs: 4000, timesTheWork: 4 };
/** Estimates move with time alone, and a connection that has died in silence must be noticed. */
const LONGEST_QUIET_MS = 20_000;
const RETRY_MS = 2000;

/** When the server was last heard, if it cannot be reached now. */
export const lostAt = new Signal<number | undefined>(undefined);

export async function keepLive(signal: AbortSignal): Promise<void> {
  let [seen, restMs, heardAt] = [-1, REST.shortestMs, Date.now()];
  while (!signal.aborted) {
    try {
      const { cursor, hadToWait } = await whileVisible(signal, (shown) => nextRing(seen, shown));
      restMs = hadToWait || seen < 0 ? REST.shortestMs : Math.min(2 * restMs, REST.longestMs);
      [seen, heardAt] = [cursor, Date.now()];
      lostAt.set(undefined);
      await Promise.race([refresh(), sleep(LONGEST_QUIET_MS)]);
      await sleep(Math.max(restMs, (Date.now() - heardAt) * REST.timesTheWork));
    } catch (error) {
      noticeSignOut(error);
      if (signal.aborted || hasCode(error, "Unauthorized")) return;
      seen = -1;
      lostAt.set(heardAt);
      await sleep(RETRY_MS);
    }
  }
}

/** Resolves once the last event is another than `seen`, or after a long quiet. */
async function nextRing(seen: number, signal: AbortSignal): Promise<{ cursor: number; hadToWait: boolean }> {
  const quiet = AbortSignal.timeout(LONGEST_QUIET_MS);
  let hadToWait = false;
  try {
    for await (const cursor of insights.cursors(AbortSignal.any([signal, quiet]))) {
      if (cursor !== seen) return { cursor, hadToWait };
      hadToWait = true;
    }
  } catch (error) {
    if (!quiet.aborted || !hadToWait) throw error;
  }
  return { cursor: seen, hadToWait };
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
