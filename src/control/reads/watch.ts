import { sleep } from "../../runtime/clock.ts";
import type { EventFilter } from "../../store/history.ts";
import type { EventRecord } from "../../store/records.ts";
import type { Kernel } from "../kernel/index.ts";

const BATCH = 1000;
/** A busy server commits hundreds of times a second. Each watcher reads at most this often. */
const PAUSE_MS = 50;

/** Yields the events after the cursor as they are stored. A slow reader costs no memory: it only falls behind. */
export async function* followEvents(
  { committer, history, clock }: Pick<Kernel, "committer" | "history" | "clock">,
  filter: Omit<EventFilter, "limit"> & { readonly cursor: number },
  signal: AbortSignal,
): AsyncGenerator<EventRecord[]> {
  for (let { cursor } = filter; ; ) {
    await committer.eventAfter(cursor, signal);
    if (signal.aborted) return;
    const stored = committer.storedEventId;
    const events = await history.events({ ...filter, cursor, limit: BATCH }, "asc");
    const isBehind = events.length === BATCH;
    cursor = Math.max(events.at(-1)?.id ?? 0, isBehind ? 0 : stored);
    if (events.length > 0) yield events;
    await sleep(clock, isBehind ? 0 : PAUSE_MS, signal);
  }
}
