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

export interface Paging {
  readonly limit: number;
  readonly cursor?: string;
}

/** The things that come after the cursor, in the order of their names. */
export function namesAfter<Named extends readonly [string, unknown]>(
  cursor: string | undefined,
  things: Iterable<Named>,
): Named[] {
  return [...things].filter(([name]) => name > (cursor ?? "")).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** A page of things that are small, and quick to show. */
export function pageByName<Thing, Item>(
  { limit, cursor }: Paging,
  things: Iterable<readonly [string, Thing]>,
  view: (thing: Thing) => Item,
): Page<Item> {
  const rest = namesAfter(cursor, things);
  const items = rest.slice(0, limit).map(([, thing]) => view(thing));
  return { items, next: rest.length > limit ? rest[limit - 1]?.[0] : undefined };
}
