import type { MusterClient } from "../../client/client.ts";
import type { LogChunk, LogQuery } from "../../model/schemas/requests.ts";
import { persist } from "../connection/session.ts";
import { note } from "../output/terminal.ts";

/** Hands over each byte of a job's output once. After a broken connection the server starts over, and this skips. */
export async function readLogs(
  client: MusterClient,
  id: string,
  query: LogQuery,
  take: (chunk: LogChunk) => Promise<void>,
): Promise<void> {
  /** For each task, how far each of its attempts has been read. */
  const positions = new Map<string, Map<number, number>>();
  const wantsLast = query.attempt === undefined && !query.allAttempts;
  await persist(async (reached) => {
    // The attempt that was a task's last may not be so any more, and its end is still owed.
    const allAttempts = query.allAttempts || (wantsLast && query.follow && positions.size > 0) || undefined;
    for await (const chunk of client.logs(id, { ...query, allAttempts })) {
      const { task, attempt, offset, data } = chunk;
      const attempts = positions.get(task) ?? new Map<number, number>();
      const [first = attempt] = attempts.keys();
      const position = attempts.get(attempt) ?? 0;
      if ((wantsLast && attempt < first) || offset + data.length <= position) continue;
      reached();
      if (offset > position) note(`${task}: ${offset - position} bytes of output were dropped by the log's size cap`);
      positions.set(task, attempts.set(attempt, offset + data.length));
      const start = Math.max(offset, position);
      await take({ task, attempt, offset: start, data: data.subarray(start - offset) });
    }
  });
}
