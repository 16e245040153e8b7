// How a listener stops: it takes no new connection, ends its endless answers, and finishes the others.
import type { Server, ServerResponse } from "node:http";

/** How long open requests get to finish. It is well within the 30 s that Kubernetes and `muster stop` allow. */
const DRAIN_TIMEOUT_MS = 10_000;

/** Turns off Fastify's limit on a hook, which is no longer than a drain may take and would make the stop fail. */
export const NO_HOOK_TIMEOUT = { pluginTimeout: 0 } as const;

/** Each response's stop signal is made on first use, since few responses need one. */
const stops = new WeakMap<ServerResponse, AbortController>();

/** Returns a signal that aborts when the server begins to stop. */
export function stopSignal(response: ServerResponse): AbortSignal {
  return stopOf(response).signal;
}

/**
 * Tracks the server's requests. The returned function stops it listening, and resolves once they have been answered or
 * have run out of time.
 */
export function drainable(server: Server): () => Promise<void> {
  const open = new Set<ServerResponse>();
  let onEmpty: (() => void) | undefined;
  const signalStop = (response: ServerResponse): void => {
    response.shouldKeepAlive = false;
    stopOf(response).abort();
  };
  const cutOff = (): void => {
    for (const response of open) response.destroy();
    onEmpty?.();
  };
  server.prependListener("request", (_request, response) => {
    open.add(response);
    if (onEmpty) signalStop(response);
    response.on("close", () => {
      if (open.delete(response) && open.size === 0) onEmpty?.();
    });
  });
  return () =>
    new Promise((resolve) => {
      onEmpty = resolve;
      if (server.listening) server.close();
      for (const response of open) signalStop(response);
      if (open.size === 0) resolve();
      else setTimeout(cutOff, DRAIN_TIMEOUT_MS).unref();
    });
}

function stopOf(response: ServerResponse): AbortController {
  const stop = stops.get(response) ?? new AbortController();
  stops.set(response, stop);
  return stop;
}
