import { type ReactNode, useRef } from "react";
import type { Page } from "../../src/model/schemas/requests.ts";
import { useAddress } from "./address.ts";
import { count, counted } from "./amounts.ts";
import { Icon } from "./icon.tsx";

/** So few items are counted at a glance. */
const FEW_ITEMS = 10;

interface PagerProps {
  /** The key in the address that has the page's cursor. */
  name?: string;
  page: Page<unknown>;
  noun: string;
  children?: ReactNode;
}

/** Says where a page is in its list, and leads to its neighbours. The page must have been asked for with `count`. */
export function Pager({ name = "cursor", page: { items, next, position }, noun, children }: PagerProps): ReactNode {
  const [, change] = useAddress();
  const footer = useRef<HTMLElement>(null);
  const { offset = 0, total = items.length, hasMore, previous } = position ?? {};
  const isOnlyPage = offset === 0 && next === undefined;
  if (isOnlyPage && items.length <= FEW_ITEMS) return null;
  const all = `${hasMore ? "more than " : ""}${counted(total, noun)}`;
  const range = items.length > 0 ? `${count(offset + 1)}–${count(offset + items.length)}` : "None";
  // A button that is only marked as disabled keeps the focus on the last page.
  const turn = (isPossible: boolean, cursor: string | undefined) => ({
    "aria-disabled": !isPossible,
    onClick(): void {
      if (!isPossible) return;
      change({ [name]: cursor });
      const list = footer.current?.closest(".panel, .page");
      if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
    },
  });
  return (
    <footer ref={footer} className="pager">
      <span className="muted" role="status">
        {isOnlyPage ? all : `${range} of ${all}`}
        {children}
      </span>
      {!isOnlyPage && (
        <>
          <button type="button" {...turn(offset > 0, previous)}>
            <Icon name="left" /> Previous
          </button>
          <button type="button" {...turn(next !== undefined, next)}>
            Next <Icon name="right" />
          </button>
        </>
      )}
    </footer>
  );
}

/** Returns a page of a list that the console has whole. Its cursors are offsets. */
export function usePageOf<Item>(all: readonly Item[], size: number, name = "cursor"): Page<Item> {
  const [params] = useAddress();
  const offset = Math.min(Math.max(Number.parseInt(params.get(name) ?? "", 10) || 0, 0), all.length);
  return {
    items: all.slice(offset, offset + size),
    next: offset + size < all.length ? `${offset + size}` : undefined,
    position: { offset, total: all.length, previous: offset > size ? `${offset - size}` : undefined },
  };
}
