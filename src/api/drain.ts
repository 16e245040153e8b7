// How a listener stops: it takes no new connection, ends its endless answers, and finishes the others.
import type { Server, ServerResponse } from "node:http";

/** Well within the 30 s that Kubernetes and `muster stop` allow. */
const PATIENCE_MS = 10_000;

/** Fastify's own limit on a hook is no longer than that, and a stop that met it would be a failure. */
export const PATIENT_HOOKS = { pluginTimeout: 0 } as const;

/** Each is made when it is first asked for, since few answers need one. */
const stops = new WeakMap<ServerResponse, AbortController>();

/** Aborts when the server begins to stop. */
export function stopSignal(response: ServerResponse): AbortSignal {
  return stopOf(response).signal;
}

/** Keeps count of the server's requests. The answer stops it listening, and resolves once they have been answered. */
export function drainable(server: Server): () => Promise<void> {
  const open = new Set<ServerResponse>();
  let onEmpty: (() => void) | undefined;
  const hurry = (response: ServerResponse): void => {
    response.shouldKeepAlive = false;
    stopOf(response).abort();
  };
  server.prependListener("request", (_request, response) => {
    open.add(response);
    if (onEmpty) hurry(response);
    response.on("close", () => {
      if (open.delete(response) && open.size === 0) onEmpty?.();
    });
  });
  return () =>
    new Promise((resolve) => {
      onEmpty = resolve;
      if (server.listening) server.close();
      for (const response of open) hurry(response);
      if (open.size === 0) resolve();
      else setTimeout(resolve, PATIENCE_MS).unref();
    });
}

function stopOf(response: ServerResponse): AbortController {
  const stop = stops.get(response) ?? new AbortController();
  stops.set(response, stop);
  return stop;
}
