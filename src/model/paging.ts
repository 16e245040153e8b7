// Turns the words of a query into what the store can look for, and what it finds into pages.
import { MusterError } from "./errors.ts";
import type { Position } from "./schemas/page-query.ts";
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

export interface Paging {
  readonly limit: number;
  readonly cursor?: string;
  readonly count?: boolean;
}

/** Returns the things that come after the cursor, in the order of their names, and where the first of them stands. */
export function namesAfter<Named extends readonly [string, unknown]>(
  { limit, cursor = "", count }: Paging,
  things: Iterable<Named>,
): { rest: Named[]; position?: Position } {
  const all = [...things].sort(([a], [b]) => (a < b ? -1 : 1));
  const rest = all.filter(([name]) => name > cursor);
  const offset = all.length - rest.length;
  return count ? { rest, position: { offset, total: all.length, previous: all[offset - limit - 1]?.[0] } } : { rest };
}

/** A page of things that are small, and quick to show. */
export function pageByName<Thing, Item>(
  query: Paging,
  things: Iterable<readonly [string, Thing]>,
  view: (thing: Thing) => Item,
): Page<Item> {
  const { limit } = query;
  const { rest, ...counted } = namesAfter(query, things);
  const items = rest.slice(0, limit).map(([, thing]) => view(thing));
  return { items, next: rest.length > limit ? rest[limit - 1]?.[0] : undefined, ...counted };
}
