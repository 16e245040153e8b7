// Keeps the page current. The watch stream only signals that something has changed: at its first event the page
// disconnects, refetches what it shows, and pauses before it watches again. So a server that stores thousands of events
// a second sends this page hardly any of them.
import { sleep, systemClock } from "../../src/runtime/clock.ts";
import { cache, hasCode, noticeSignOut, refresh } from "./cache.ts";
import { client, insights } from "./client.ts";
import { keepInContact, untilLost } from "./contact.ts";
import { whileVisible } from "./visibility.ts";

const PAUSE = { shortestMs: 500, longestMs: 4000, timesTheWork: 4, longestForWorkMs: 8000 };
/** The page refreshes at least this often, since estimates move with time. */
const LONGEST_QUIET_MS = 20_000;
const RETRY_MS = 2000;

export async function keepLive(signal: AbortSignal): Promise<void> {
  await Promise.all([keepInContact(signal, askWhoAnswers), followChanges(signal)]);
}

async function askWhoAnswers(signal: AbortSignal): Promise<void> {
  try {
    cache.setQueryData(["server"], await client.server({ signal }));
  } catch (error) {
    noticeSignOut(error);
    if (!hasCode(error, "Unauthorized")) throw error;
  }
}

async function followChanges(signal: AbortSignal): Promise<void> {
  let [seen, pauseMs] = [-1, PAUSE.shortestMs];
  while (!signal.aborted) {
    const inContact = AbortSignal.any([signal, untilLost()]);
    try {
      const { cursor, hadToWait } = await whileVisible(signal, (shown) => nextChange(seen, shown));
      pauseMs = hadToWait || seen < 0 ? PAUSE.shortestMs : Math.min(2 * pauseMs, PAUSE.longestMs);
      seen = cursor;
      const startMs = Date.now();
      await Promise.race([refresh(), sleep(systemClock, LONGEST_QUIET_MS, inContact)]);
      const forTheWorkMs = Math.min((Date.now() - startMs) * PAUSE.timesTheWork, PAUSE.longestForWorkMs);
      await sleep(systemClock, Math.max(pauseMs, forTheWorkMs), inContact);
      inContact.throwIfAborted();
    } catch (error) {
      noticeSignOut(error);
      seen = -1;
      await sleep(systemClock, RETRY_MS, signal);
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
