import { type ReactNode, useRef } from "react";
import { Facts } from "./layout.tsx";
import { type ScreenWidth, useRoom } from "./screen.ts";
import { SortButton, type SortKey, sorted, useSorting } from "./sorting.tsx";

export interface Column<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ReactNode;
  /** CSS classes: `number` aligns right, `fill` takes the spare width, and `wrap` may have several lines. */
  readonly kind?: string;
  /** On a narrower screen, or where the table would overflow, the column's values go under their rows. */
  readonly needs?: ScreenWidth;
  readonly sortBy?: (row: Row) => SortKey;
}

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  isChosen?: (row: Row) => boolean;
  /** The rows are the whole list, so the reader may sort them. */
  isSortable?: boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, isChosen, isSortable }: TableProps<Row>): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const widths = useRoom(box);
  const chosenSorting = useSorting();
  const sorting = isSortable ? chosenSorting : undefined;
  const shown = columns.filter(({ needs }) => needs === undefined || widths.includes(needs));
  const folded = columns.filter((column) => !shown.includes(column));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it may scroll sideways, and a keyboard must be able to do that
    <div ref={box} className="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ name, kind, sortBy }) => (
              <th
                key={name}
                className={kind}
                scope="col"
                aria-sort={name === sorting?.column ? sorting.direction : undefined}
              >
                {isSortable && sortBy ? <SortButton column={name} /> : name}
              </th>
            ))}
          </tr>
        </thead>
        {sorted(rows, columns, sorting).map((row) => (
          <tbody key={keyOf(row)} className={isChosen?.(row) ? "chosen" : undefined}>
            <tr>
              {shown.map(({ name, kind, cell }) => (
                <td key={name} className={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
            {folded.length > 0 && (
              <tr className="folded">
                <td colSpan={shown.length}>
                  <Facts facts={Object.fromEntries(folded.map(({ name, cell }) => [name, cell(row)]))} />
                </td>
              </tr>
            )}
          </tbody>
        ))}
      </table>
    </div>
  );
}
