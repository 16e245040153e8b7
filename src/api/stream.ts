import type { FastifyReply } from "fastify";
import { stopSignal } from "./drain.ts";

const KEEP_ALIVE_MS = 15_000;
export const NDJSON = "application/x-ndjson";
/** This header tells a follower that the response would never end by itself. */
export const ENDLESS_HEADER = "muster-endless";
/** The last line of a log that is cut short. */
export const STOPPING_LINE = `${JSON.stringify({ code: "Unavailable", detail: "the server is stopping" })}\n`;

export interface Stream {
  /** Resolves once the reader has caught up, or has gone. */
  write(data: string | Uint8Array): Promise<void>;
  end(): void;
}

/** Returns a signal that aborts when the response is over, or its reader has gone. */
export function closeSignal({ raw }: FastifyReply): AbortSignal {
  const closed = new AbortController();
  if (raw.destroyed) closed.abort();
  raw.once("close", () => closed.abort());
  return closed.signal;
}

/** Marks a response as endless, and returns a signal that aborts when it closes or the server begins to stop. */
export function endlessSignal(reply: FastifyReply): AbortSignal {
  reply.raw.setHeader(ENDLESS_HEADER, "true");
  const over = new AbortController();
  for (const signal of [closeSignal(reply), stopSignal(reply.raw)]) {
    if (signal.aborted) over.abort();
    signal.addEventListener("abort", () => over.abort());
  }
  return over.signal;
}

/** Begins a long answer. `keepAlive` is sent now and then, so that proxies do not take silence for death. */
export function openStream(reply: FastifyReply, contentType: string, keepAlive?: string): Stream {
  const { raw } = reply.hijack();
  raw.writeHead(200, {
    "content-type": contentType,
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "x-accel-buffering": "no",
  });
  raw.flushHeaders();
  const timer = keepAlive === undefined ? undefined : setInterval(() => raw.write(keepAlive), KEEP_ALIVE_MS).unref();
  raw.once("close", () => clearInterval(timer));
  let drained: Promise<void> | undefined;
  return {
    async write(data) {
      if (raw.destroyed || raw.write(data)) return;
      drained ??= new Promise((resolve) => {
        const done = (): void => {
          raw.off("drain", done).off("close", done);
          drained = undefined;
          resolve();
        };
        raw.on("drain", done).on("close", done);
      });
      await drained;
    },
    end() {
      clearInterval(timer);
      raw.end();
    },
  };
}
