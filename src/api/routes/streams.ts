import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import { gapBefore, gapMark } from "../../model/log-gaps.ts";
import { event } from "../../model/schemas/event.ts";
import { type LogChunk, logQuery, outputTaken, watchQuery } from "../../model/schemas/requests.ts";
import { needs } from "../access/rules.ts";
import { MEDIUM, STREAM } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { closeSignal, endlessSignal, NDJSON, openStream, STOPPING_LINE } from "../stream.ts";
import { type App, described, namedJob } from "./schemas.ts";

const NEWLINE = 0x0a;
const resumable = z.looseObject({ "last-event-id": watchQuery.shape.cursor });
const logs = z
  .string()
  .describe(`Plain text; or with "Accept: ${NDJSON}", lines of {task, attempt, offset, data, gap, parameters}`);

export function streamRoutes(app: App, { reads }: Control, checker: Checker): void {
  app.get(
    "/v1/watch",
    {
      config: needs("viewer", STREAM),
      schema: {
        ...described("watch", "Events as they are stored, as server-sent events", event),
        querystring: watchQuery,
        headers: resumable,
      },
    },
    async ({ actor, query, headers }, reply) => {
      const signal = endlessSignal(reply);
      const watch = await reads.watch(actor, { ...query, cursor: headers["last-event-id"] ?? query.cursor }, signal);
      const stream = openStream(reply, "text/event-stream", ":\n\n");
      try {
        await stream.write(`event: cursor\nid: ${watch.cursor}\ndata: ${watch.cursor}\n\n`);
        await watch.relay((batch) => stream.write(batch.map(({ frame }) => frame).join("")));
      } finally {
        stream.end();
      }
    },
  );

  app.get(
    "/v1/jobs/:job/logs",
    {
      config: needs("viewer", STREAM),
      schema: { ...described("getLogs", "The output of a job's tasks", logs), params: namedJob, querystring: logQuery },
    },
    async ({ actor, params, query, headers }, reply) => {
      const signal = query.follow ? endlessSignal(reply) : closeSignal(reply);
      const send = await reads.logs(actor, params.job, query, signal);
      const isFramed = headers.accept?.includes(NDJSON) ?? false;
      const stream = isFramed ? openStream(reply, NDJSON, "\n") : openStream(reply, "text/plain; charset=utf-8");
      const encode = isFramed ? frame : plainText();
      try {
        await send((chunk) => stream.write(encode(chunk)), signal);
        signal.throwIfAborted();
        stream.end();
      } catch (error) {
        // Plain text has no way to say that it is incomplete, other than to break off.
        if (!isFramed) return void reply.raw.destroy();
        const code = error instanceof MusterError ? error.code : "Unavailable";
        await stream.write(signal.aborted ? STOPPING_LINE : `${JSON.stringify({ code, detail: messageOf(error) })}\n`);
        stream.end();
      }
    },
  );

  app.post(
    "/v1/jobs/:job/logs/taken",
    {
      config: needs("user", MEDIUM),
      schema: {
        ...described("reportTaken", "How much of its job's output an attached reader has", z.object({})),
        params: namedJob,
        body: outputTaken,
      },
    },
    async (request) => {
      await reads.noteOutputTaken(request.actor, request.params.job, await checker.read(request, "outputTaken"));
      return {};
    },
  );
}

/** Makes an encoder that passes on the tasks' own bytes, with a line in place of each gap. */
function plainText(): (chunk: LogChunk) => Uint8Array {
  const positions = new Map<string, number>();
  let isMidLine = false;
  return (chunk) => {
    const { task, attempt, offset, data } = chunk;
    const key = `${task} ${attempt}`;
    const gap = gapBefore(chunk, positions.get(key) ?? 0);
    positions.set(key, offset + data.length);
    const text = gap ? Buffer.concat([Buffer.from(`${isMidLine ? "\n" : ""}${gapMark(gap)}\n`), data]) : data;
    if (text.length > 0) isMidLine = text.at(-1) !== NEWLINE;
    return text;
  };
}

function frame({ data, ...chunk }: LogChunk): string {
  const base64 = Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
  return `${JSON.stringify({ ...chunk, data: base64 })}\n`;
}
