import { QueryCache, QueryClient } from "@tanstack/react-query";
import { type ErrorCode, MusterError } from "../../src/model/errors.ts";
import { Signal } from "./signal.ts";

/** An answer that is kept lets Back show a list at once, so that the browser can scroll to where the reader was. */
const KEPT_MS = 15 * 60_000;

/** Why the server no longer takes this page's session. */
export const signedOut = new Signal<string | undefined>(undefined);

export function hasCode(error: unknown, code: ErrorCode): error is MusterError {
  return error instanceof MusterError && error.code === code;
}

export function noticeSignOut(error: unknown): void {
  if (hasCode(error, "Unauthorized")) signedOut.set(error.message);
}

/** Nothing here retries or refetches by itself, since live.ts says when to ask again. */
export const cache = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  defaultOptions: {
    // A server on this machine can be reached with no network.
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always", gcTime: KEPT_MS },
    mutations: { networkMode: "always" },
  },
});

/** Refetches what is on the screen. A query whose answer events do not change is marked `meta: {still: true}`. */
export async function refresh(): Promise<void> {
  const loading = cache
    .getQueryCache()
    .findAll({ fetchStatus: "fetching", predicate: ({ state }) => !state.dataUpdatedAt });
  await cache.invalidateQueries({ predicate: ({ meta, state }) => !meta?.still || state.status === "error" });
  // A first fetch that is under way is not begun again, though its answer may be from before the change.
  await cache.invalidateQueries({ predicate: (query) => !query.meta?.still && loading.includes(query) });
}
