// Keeps the page current. The watch stream only signals that something has changed: at its first event the page
// disconnects, refetches what it shows, and pauses before it watches again. So a server that stores thousands of events
// a second sends this page hardly any of them.
import { hasCode, noticeSignOut, refresh } from "./cache.ts";
import { insights } from "./client.ts";
import { Signal } from "./signal.ts";
import { whileVisible } from "./visibility.ts";

const PAUSE = { shortestMs: 500, longestMs: 4000, timesTheWork: 4 };
/** The page refreshes at least this often, since estimates move with time and a connection may die in silence. */
const LONGEST_QUIET_MS = 20_000;
const RETRY_MS = 2000;

/** When the server was last heard, if it cannot be reached now. */
export const lostAt = new Signal<number | undefined>(undefined);

export async function keepLive(signal: AbortSignal): Promise<void> {
  let [seen, pauseMs, heardAt] = [-1, PAUSE.shortestMs, Date.now()];
  while (!signal.aborted) {
    try {
      const { cursor, hadToWait } = await whileVisible(signal, (shown) => nextChange(seen, shown));
      pauseMs = hadToWait || seen < 0 ? PAUSE.shortestMs : Math.min(2 * pauseMs, PAUSE.longestMs);
      [seen, heardAt] = [cursor, Date.now()];
      lostAt.set(undefined);
      await Promise.race([refresh(), sleep(LONGEST_QUIET_MS)]);
      await sleep(Math.max(pauseMs, (Date.now() - heardAt) * PAUSE.timesTheWork));
    } catch (error) {
      noticeSignOut(error);
      if (signal.aborted || hasCode(error, "Unauthorized")) return;
      seen = -1;
      lostAt.set(heardAt);
      await sleep(RETRY_MS);
    }
  }
}

/** Resolves once the id of the last event differs from `seen`, or after a long silence. */
async function nextChange(seen: number, signal: AbortSignal): Promise<{ cursor: number; hadToWait: boolean }> {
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
