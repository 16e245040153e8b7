// Fills the pages of lists, which are bounded in bytes as well as in items.

import { MusterError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { namesAfter, type Paging } from "../model/paging.ts";
import { jsonPieces } from "../model/pieces.ts";
import type { Position } from "../model/schemas/page-query.ts";
import type { Page } from "../model/schemas/requests.ts";
import { quote } from "../model/wording.ts";
import type { Pace } from "./pace.ts";
import type { Slice } from "./scan.ts";

/** Something to list, which is made into an item only if the page has room. */
export interface Entry<Item> {
  /** Where the list goes on after it. */
  readonly cursor: string;
  readonly view: () => Item | Promise<Item> | false;
}

/** A page ends with the item that takes it past its bytes, so even the largest item is listed. */
export async function fillPage<Item>(
  pace: Pace,
  limit: number,
  entries: AsyncIterable<Entry<Item>> | Iterable<Entry<Item>>,
): Promise<Page<Item>> {
  const items: Item[] = [];
  let [pageBytes, next] = [0, ""];
  for await (const { cursor, view } of entries) {
    if (items.length === limit || pageBytes >= LIMITS.pageBytes) return { items, next };
    const item = await view();
    if (item === false) continue;
    items.push(item);
    next = cursor;
    for (const piece of jsonPieces(item)) {
      const bytes = Buffer.byteLength(piece);
      pageBytes += bytes;
      await pace.hold(bytes);
      await pace.pause();
    }
  }
  return { items, next: undefined };
}

/** The slice has one more than the limit, to learn whether there is a next page. */
export function sliceFor({ limit, cursor }: Paging): Slice {
  if (cursor === undefined) return { limit: limit + 1 };
  if (/^\d{1,15}$/.test(cursor)) return { limit: limit + 1, cursor: Number(cursor) };
  throw new MusterError("Invalid", `${quote(cursor)} is not a cursor; use "next" of the page before`);
}

export async function* storedEntries<Record, Item>(
  batches: AsyncIterable<readonly Record[]>,
  position: (record: Record) => number | string,
  view: (record: Record) => Item | Promise<Item>,
): AsyncGenerator<Entry<Item>> {
  for await (const batch of batches) {
    for (const record of batch) yield { cursor: `${position(record)}`, view: () => view(record) };
  }
}

/** A page of things that are in memory. Other work goes on meanwhile, so `view` gives false for one that has gone. */
export async function fillPageByName<Thing, Item>(
  pace: Pace,
  query: Paging,
  things: Iterable<readonly [string, Thing]>,
  view: (thing: Thing) => Item | false,
): Promise<Page<Item>> {
  const { rest, ...counted } = namesAfter(query, things);
  const entries = rest.map(([name, thing]) => ({ cursor: name, view: () => view(thing) }));
  return { ...(await fillPage<Item>(pace, query.limit, entries)), ...counted };
}

/** Adds the page's position, if the query asks for it. `cursors` yields those of the whole list, from its start. */
export async function withPosition<Item, Cursor>(
  page: Page<Item>,
  { limit, count }: Paging,
  cursors: AsyncIterable<readonly Cursor[]>,
  isBeforePage: (cursor: Cursor) => boolean,
): Promise<Page<Item>> {
  if (!count) return page;
  const position: Position = { offset: 0, total: 0 };
  let before: Cursor[] = [];
  for await (const batch of cursors) {
    const passed = batch.filter(isBeforePage);
    before = [...before, ...passed].slice(-limit - 1);
    position.offset += passed.length;
    position.total += batch.length;
    if (position.total <= position.offset + LIMITS.countedItems) continue;
    Object.assign(position, { total: position.offset + LIMITS.countedItems, hasMore: true });
    break;
  }
  return { ...page, position: { ...position, previous: before.length > limit ? `${before[0]}` : undefined } };
}
