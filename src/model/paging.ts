// Turns the words of a query into what the store can look for, and what it finds into pages.
import { MusterError } from "./errors.ts";
import type { Page } from "./schemas/requests.ts";
import { quote, suggest } from "./wording.ts";

export function parseStates(
  text: string | undefined,
  states: readonly string[],
  groups: Readonly<Record<string, readonly string[]>>,
): string[] | undefined {
  const meanings = new Map([
    ...Object.entries(groups),
    ...states.map((state) => [state.toLowerCase(), [state]] as const),
  ]);
  const named = text?.split(",").flatMap((word) => {
    const meaning = meanings.get(word.trim().toLowerCase());
    if (meaning) return meaning;
    throw new MusterError(
      "Invalid",
      `unknown state ${quote(word)}${suggest(word, [...Object.keys(groups), ...states])}`,
    );
  });
  return named && [...new Set(named)];
}

interface Paging {
  readonly limit: number;
  readonly cursor?: string;
}

/** Reads one more than the limit, to learn whether there is a next page. */
export async function storedPage<Record, Item>(
  { limit, cursor }: Paging,
  read: (slice: { limit: number; cursor?: number }) => Promise<Record[]>,
  position: (record: Record) => number,
  view: (record: Record) => Item,
): Promise<Page<Item>> {
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) {
    throw new MusterError("Invalid", `${quote(cursor)} is not a cursor; use "next" of the page before`);
  }
  const records = await read({ limit: limit + 1, cursor: cursor === undefined ? undefined : Number(cursor) });
  const last = records.length > limit ? records[limit - 1] : undefined;
  return { items: records.slice(0, limit).map(view), next: last && `${position(last)}` };
}

export function pageByName<Thing, Item>(
  { limit, cursor = "" }: Paging,
  things: Iterable<readonly [string, Thing]>,
  view: (thing: Thing) => Item,
): Page<Item> {
  const rest = [...things].filter(([name]) => name > cursor).sort(([a], [b]) => (a < b ? -1 : 1));
  const items = rest.slice(0, limit).map(([, thing]) => view(thing));
  return { items, next: rest.length > limit ? rest[limit - 1]?.[0] : undefined };
}
