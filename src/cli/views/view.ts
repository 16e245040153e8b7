import type { Kinds, MusterClient } from "../../client/client.ts";
import type { EventQuery } from "../../model/schemas/requests.ts";
import { type Cell, Table } from "../output/table.ts";

export type Kind = keyof Kinds;
export type Item<K extends Kind> = Kinds[K]["item"];

export interface Column<Shown> {
  readonly title: string;
  readonly cell: (item: Shown) => Cell;
  /** Only with `-o wide`. */
  readonly wide?: boolean;
}

/** A line of `describe`. One with no value is left out. */
export type Fact = readonly [label: string, value: Cell];

/** How one kind is listed. */
export interface View<K extends Kind> {
  readonly filters: readonly (keyof Kinds[K]["query"] & string)[];
  readonly columns: readonly Column<Item<K>>[];
}

/** How a kind whose objects have names is shown one at a time. */
export interface ObjectView<K extends Kind> extends View<K> {
  /** What the API finds this very object by. */
  key(item: Item<K>): string;
  facts(item: Item<K>): Fact[];
  /** The filter for its events. */
  events(item: Item<K>): Partial<EventQuery>;
  /** Further parts of `describe`, by heading. */
  sections?(item: Item<K>, client: MusterClient): Promise<Record<string, string[]>>;
}

export function factLines(facts: readonly Fact[]): string[] {
  const known = facts.filter(([, value]) => value !== undefined && value !== "");
  return new Table().lines(known.map(([label, value]) => [{ text: `${label}:`, colour: "bold" }, value]));
}

export function header<Shown>(columns: readonly Column<Shown>[]): Cell[] {
  return columns.map(({ title }) => ({ text: title, colour: "bold" }));
}

export function row<Shown>(columns: readonly Column<Shown>[], item: Shown): Cell[] {
  return columns.map(({ cell }) => cell(item));
}

export function rows<Shown>(columns: readonly Column<Shown>[], items: readonly Shown[]): Cell[][] {
  return items.length === 0 ? [] : [header(columns), ...items.map((item) => row(columns, item))];
}
