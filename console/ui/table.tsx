import type { ReactNode } from "react";
import { useSignal } from "../api/signal.ts";
import { Facts } from "./layout.tsx";
import { type ScreenWidth, screenWidths } from "./screen.ts";

export interface Column<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ReactNode;
  /** CSS classes: `number` aligns right, `fill` takes the spare width, and `wrap` may have several lines. */
  readonly kind?: string;
  /** On a narrower screen, the column's values go under their rows. */
  readonly needs?: ScreenWidth;
}

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  isChosen?: (row: Row) => boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, isChosen }: TableProps<Row>): ReactNode {
  const widths = useSignal(screenWidths);
  const shown = columns.filter(({ needs }) => needs === undefined || widths.includes(needs));
  const folded = columns.filter((column) => !shown.includes(column));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it may scroll sideways, and a keyboard must be able to do that
    <div className="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ name, kind }) => (
              <th key={name} className={kind} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        {rows.map((row) => (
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
