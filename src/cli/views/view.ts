import type { Kinds, MusterClient } from "../../client/client.ts";
import type { EventQuery } from "../../model/schemas/requests.ts";
import { type Cell, TextTable } from "../output/table.ts";

export type ListedKind = keyof Kinds;
export type ListedItem<K extends ListedKind> = Kinds[K]["item"];

export interface TextColumn<Shown> {
  readonly title: string;
  readonly cell: (item: Shown) => Cell;
  /** Whether the column is shown only with `-o wide`. */
  readonly wide?: boolean;
  /** Whether the column is shown only if an item has something in it. */
  readonly optional?: boolean;
}

export function columnsUsed<Shown>(
  columns: readonly TextColumn<Shown>[],
  items: readonly Shown[],
): TextColumn<Shown>[] {
  return columns.filter(({ optional, cell }) => !optional || items.some((item) => cell(item) !== undefined));
}

/** A line of `describe`. One with no value is left out. */
export type Fact = readonly [label: string, value: Cell];

/** How one kind is listed. */
export interface ListView<K extends ListedKind> {
  readonly filters: readonly (keyof Kinds[K]["query"] & string)[];
  readonly columns: readonly TextColumn<ListedItem<K>>[];
}

/** How a kind whose objects have names is shown one at a time. */
export interface DetailView<K extends ListedKind> extends ListView<K> {
  /** Returns the id or name by which the API finds exactly this object. */
  key(item: ListedItem<K>): string;
  facts(item: ListedItem<K>): Fact[];
  /** Returns the filter that selects the object's events. */
  events(item: ListedItem<K>): Partial<EventQuery>;
  /** Returns further sections for `describe`, by heading. */
  sections?(item: ListedItem<K>, client: MusterClient): Promise<Record<string, string[]>>;
}

export function factLines(facts: readonly Fact[]): string[] {
  const known = facts.filter(([, value]) => value !== undefined && value !== "");
  return new TextTable().lines(known.map(([label, value]) => [{ text: `${label}:`, colour: "bold" }, value]));
}

export function header<Shown>(columns: readonly TextColumn<Shown>[]): Cell[] {
  return columns.map(({ title }) => ({ text: title, colour: "bold" }));
}

export function row<Shown>(columns: readonly TextColumn<Shown>[], item: Shown): Cell[] {
  return columns.map(({ cell }) => cell(item));
}

export function rows<Shown>(columns: readonly TextColumn<Shown>[], items: readonly Shown[]): Cell[][] {
  const used = columnsUsed(columns, items);
  return items.length === 0 ? [] : [header(used), ...items.map((item) => row(used, item))];
}
