// Keeps the reader's place as they go from page to page.
import { type RefObject, useEffect, useRef } from "react";
import { useLocation, useSearch } from "wouter";

const SCROLLED = "muster.scrolled";
/** A page that is loaded again has so long to grow to where the reader was. */
const SETTLES_MS = 3000;

const lastQueries = new Map<string, string>();
let isGoingBack = false;

addEventListener("popstate", () => (isGoingBack = true), { capture: true });
addEventListener("pagehide", () => sessionStorage.setItem(SCROLLED, `${scrollY} ${location.href}`));

/** The address of a list as the reader last had it, with its filters and its page. */
export function lastAddressOf(path: string): string {
  const query = lastQueries.get(path);
  return query ? `${path}?${query}` : path;
}

/**
 * Starts a new page at its top, for the keyboard and a screen reader too. On the way back the browser scrolls, and the
 * focus goes to the link that was followed.
 */
export function usePlace(main: RefObject<HTMLElement | null>): void {
  const [[path], query] = [useLocation(), useSearch()];
  const shown = useRef(path);
  useEffect(scrollAsBeforeReload, []);
  useEffect(() => {
    if (path.lastIndexOf("/") === 0) lastQueries.set(path, query);
    if (shown.current !== path) {
      const links = isGoingBack ? [...(main.current?.querySelectorAll("a") ?? [])] : [];
      (links.find(({ pathname }) => pathname.endsWith(shown.current)) ?? main.current)?.focus({ preventScroll: true });
      if (!isGoingBack) scrollTo(0, 0);
    }
    shown.current = path;
    isGoingBack = false;
  }, [main, path, query]);
}

/** The browser gives up on its own scrolling before the first answers have come. */
function scrollAsBeforeReload(): void {
  const [top, address] = sessionStorage.getItem(SCROLLED)?.split(" ") ?? [];
  if (address !== location.href) return;
  const growth = new ResizeObserver(() => {
    scrollTo(0, Number(top));
    if (scrollY + 1 > Number(top)) growth.disconnect();
  });
  growth.observe(document.body);
  setTimeout(() => growth.disconnect(), SETTLES_MS);
}
