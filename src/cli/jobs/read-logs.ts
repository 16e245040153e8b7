import type { MusterClient } from "../../client/client.ts";
import type { LogChunk, LogQuery } from "../../model/schemas/requests.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { isOutage, persist } from "../connection/session.ts";
import { note } from "../output/terminal.ts";

const RETRY = { firstMs: 100, longestMs: 2000 };
/** Just after a restart, the server is up before it has reached its clusters. */
const QUIET_FAILURES = 6;
/** A stream that lasted this long was working, even if its tasks said nothing. */
const HEALTHY_AFTER_MS = 120_000;

/** For each task, how far each of its attempts has been read. */
type Positions = Map<string, Map<number, number>>;

/** Hands over each byte of a job's output once. After a broken connection the server starts over, and this skips. */
export async function readLogs(
  client: MusterClient,
  id: string,
  query: LogQuery,
  take: (chunk: LogChunk) => Promise<void>,
): Promise<void> {
  const positions: Positions = new Map();
  const wantsLast = query.attempt === undefined && !query.allAttempts;
  for (let failures = 1; ; failures++) {
    // The attempt that was a task's last may not be so any more, and its end is still owed.
    const allAttempts = query.allAttempts || (wantsLast && query.follow && positions.size > 0) || undefined;
    const openedAt = Date.now();
    try {
      for await (const chunk of client.logs(id, { ...query, allAttempts })) {
        const [first = chunk.attempt] = positions.get(chunk.task)?.keys() ?? [];
        const news = wantsLast && chunk.attempt < first ? undefined : advance(positions, chunk);
        if (!news) continue;
        failures = 1;
        await take(news);
      }
      return;
    } catch (error) {
      if (!isOutage(error)) throw error;
      // The server gets a minute to come back. A cluster that it cannot reach gets as long as the job lasts.
      const { status } = await persist(() => client.get("jobs", id));
      if (Date.now() - openedAt > HEALTHY_AFTER_MS) failures = 1;
      if (failures > QUIET_FAILURES && (!query.follow || status.finishedAt !== undefined)) throw error;
      if (failures === QUIET_FAILURES) note(`${error.message}; still trying`);
      await sleep(systemClock, backoffMs(RETRY, failures));
    }
  }
}

/** The part of a chunk that has not been read before, if there is any. */
function advance(positions: Positions, { task, attempt, offset, data }: LogChunk): LogChunk | undefined {
  const attempts = positions.get(task) ?? new Map<number, number>();
  const position = attempts.get(attempt) ?? 0;
  if (offset + data.length <= position) return undefined;
  if (offset > position) note(`${task}: ${offset - position} bytes of output were dropped by the log's size cap`);
  positions.set(task, attempts.set(attempt, offset + data.length));
  const start = Math.max(offset, position);
  return { task, attempt, offset: start, data: data.subarray(start - offset) };
}
