// A table's order, which is kept in the address as a column's name, with a minus before it for the reverse.
import type { ReactNode } from "react";
import { useAddress } from "./address.ts";

export type SortKey = string | number | undefined;

interface Sortable<Row> {
  readonly name: string;
  readonly sortBy?: (row: Row) => SortKey;
}

interface Sorting {
  readonly column: string;
  readonly direction: "ascending" | "descending";
}

const NATURAL = new Intl.Collator("en", { numeric: true });

export function useSorting(): Sorting | undefined {
  const [params] = useAddress();
  const [, minus, column] = /^(-?)(.+)$/s.exec(params.get("sort") ?? "") ?? [];
  return column === undefined ? undefined : { column, direction: minus ? "descending" : "ascending" };
}

/** Rows that have no value come last, either way. */
export function sorted<Row>(
  rows: readonly Row[],
  columns: readonly Sortable<Row>[],
  sorting?: Sorting,
): readonly Row[] {
  const keyOf = columns.find(({ name }) => name === sorting?.column)?.sortBy;
  if (!keyOf) return rows;
  const sign = sorting?.direction === "descending" ? -1 : 1;
  const known = rows.filter((row) => keyOf(row) !== undefined);
  return [
    ...known.sort((a, b) => sign * compare(keyOf(a), keyOf(b))),
    ...rows.filter((row) => keyOf(row) === undefined),
  ];
}

/** Numbers come before texts. */
function compare(a: SortKey, b: SortKey): number {
  if (typeof a === "number") return typeof b === "number" ? a - b : -1;
  return typeof b === "number" ? 1 : NATURAL.compare(`${a}`, `${b}`);
}

export function SortButton({ column }: { column: string }): ReactNode {
  const [params, change] = useAddress();
  const sort = params.get("sort") === column ? `-${column}` : column;
  return (
    <button type="button" className="plain" onClick={() => change({ sort }, { replace: true })}>
      {column}
    </button>
  );
}
