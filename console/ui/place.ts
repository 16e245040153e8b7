// Keeps the reader's place as they go from page to page.
import { type RefObject, useEffect, useRef } from "react";
import { useLocation, useSearch } from "wouter";

const lastQueries = new Map<string, string>();
let isGoingBack = false;

addEventListener("popstate", () => (isGoingBack = true), { capture: true });

/** The address of a list as the reader last had it, with its filters and its page. */
export function lastAddressOf(path: string): string {
  const query = lastQueries.get(path);
  return query ? `${path}?${query}` : path;
}

/** Starts a new page at its top, for the keyboard and a screen reader too. On the way back, the browser scrolls. */
export function usePlace(main: RefObject<HTMLElement | null>): void {
  const [[path], query] = [useLocation(), useSearch()];
  const shown = useRef(path);
  useEffect(() => {
    if (path.lastIndexOf("/") === 0) lastQueries.set(path, query);
    if (shown.current !== path) {
      main.current?.focus({ preventScroll: true });
      if (!isGoingBack) scrollTo(0, 0);
    }
    shown.current = path;
    isGoingBack = false;
  }, [main, path, query]);
}
