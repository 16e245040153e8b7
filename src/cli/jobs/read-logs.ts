import type { MusterClient } from "../../client/client.ts";
import { type Gap, gapBefore } from "../../model/log-gaps.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { LogChunk, LogQuery } from "../../model/schemas/requests.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep, systemClock } from "../../runtime/clock.ts";
import { isOutage, retryOnOutage } from "../connection/session.ts";
import { note } from "../output/terminal.ts";
import { Attachment } from "./attachment.ts";
import { titleOf } from "./outcome.ts";

const RETRY = { firstMs: 100, longestMs: 2000 };
/** This many failures go unreported, since a server that has just restarted is up before it reaches its clusters. */
const QUIET_FAILURES = 6;
/** A stream that lasted this long was working, even if its tasks said nothing. */
const HEALTHY_AFTER_MS = 120_000;

/** For each task, how far each of its attempts has been read. */
type Positions = Map<string, Map<number, number>>;

/** Where a job's output goes. */
export interface LogSink {
  take(chunk: LogChunk): Promise<void>;
  /** Marks that some of the task's output is missing after what has been taken so far. */
  mark(source: Pick<LogChunk, "task" | "attempt" | "parameters">, gap: Gap): Promise<void>;
  end(): Promise<void>;
}

/** Hands over each byte of a job's output once, and ends the sink. Answers with how many gaps the output has. */
export async function readLogs(client: MusterClient, id: string, query: LogQuery, sink: LogSink): Promise<number> {
  const positions: Positions = new Map();
  const attachment = query.attached ? new Attachment(client, id) : undefined;
  let gaps = 0;
  const pass = async (chunk: LogChunk): Promise<boolean> => {
    const { task, attempt, parameters, offset, data } = chunk;
    const attempts = positions.get(task) ?? new Map<number, number>();
    const position = attempts.get(attempt) ?? 0;
    const reached = Math.max(offset + data.length, position);
    positions.set(task, attempts.set(attempt, reached));
    const gap = gapBefore(chunk, position);
    if (gap) {
      gaps++;
      await sink.mark(chunk, gap);
    }
    const start = Math.max(offset, position);
    if (reached > start)
      await sink.take({ task, attempt, parameters, offset: start, data: data.subarray(start - offset) });
    // Repeated output is reported too, since a server that has restarted may have missed the first report.
    attachment?.took(chunk, reached);
    return reached > position;
  };
  try {
    await readThroughOutages(client, id, query, positions, pass);
    return gaps;
  } finally {
    attachment?.close();
    await sink.end();
  }
}

export function describeGaps(job: Job, gaps: number): string {
  const marks = gaps === 1 ? "a gap, marked by a line" : `${gaps} gaps, each marked by a line`;
  return `the output of ${titleOf(job)} has ${marks} with "[muster:"`;
}

/** Reads logs, and reconnects after an outage. The server then starts over, so `pass` says whether a chunk was new. */
async function readThroughOutages(
  client: MusterClient,
  id: string,
  query: LogQuery,
  positions: Positions,
  pass: (chunk: LogChunk) => Promise<boolean>,
): Promise<void> {
  const wantsLast = query.attempt === undefined && !query.allAttempts;
  for (let failures = 1; ; failures++) {
    // The attempt that was a task's last may not be so any more, and its end is still owed.
    const allAttempts = query.allAttempts || (wantsLast && query.follow && positions.size > 0) || undefined;
    const openedAt = Date.now();
    try {
      for await (const chunk of client.logs(id, { ...query, allAttempts })) {
        const [first = chunk.attempt] = positions.get(chunk.task)?.keys() ?? [];
        if (wantsLast && chunk.attempt < first) continue;
        if (await pass(chunk)) failures = 1;
      }
      return;
    } catch (error) {
      if (!isOutage(error)) throw error;
      // The server gets a minute to come back. A cluster that it cannot reach gets as long as the job lasts.
      const { status } = await retryOnOutage(() => client.get("jobs", id));
      if (Date.now() - openedAt > HEALTHY_AFTER_MS) failures = 1;
      if (failures > QUIET_FAILURES && (!query.follow || status.finishedAt !== undefined)) throw error;
      if (failures === QUIET_FAILURES) note(`${error.message}; still trying`);
      await sleep(systemClock, backoffMs(RETRY, failures));
    }
  }
}
