import { type ReactNode, useState } from "react";
import { useAddress } from "./address.ts";
import { Icon } from "./icon.tsx";

export interface Column<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ReactNode;
  /** `number` aligns right; `fill` takes the spare width; `narrow`, `wide`, `wider` and `widest` need such a screen. */
  readonly kind?: string;
}

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  isChosen?: (row: Row) => boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, isChosen }: TableProps<Row>): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it may scroll sideways, and a keyboard must be able to do that
    <div className="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ name, kind }) => (
              <th key={name} className={kind} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)} className={isChosen?.(row) ? "chosen" : undefined}>
              {columns.map(({ name, kind, cell }) => (
                <td key={name} className={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The server's cursors lead only forwards. After a reload the way back is not known, so it is to the first page. */
export function Pager({ name, next, children }: { name: string; next?: string; children?: ReactNode }): ReactNode {
  const [params, change] = useAddress();
  const [before, setBefore] = useState<ReadonlyMap<string, string>>(new Map());
  const cursor = params.get(name) ?? "";
  if (!cursor && !next) return null;
  const forward = (): void => {
    setBefore(new Map(before).set(next ?? "", cursor));
    change({ [name]: next });
  };
  return (
    <footer className="pager">
      <span className="muted">{children}</span>
      <button type="button" disabled={!cursor} onClick={() => change({ [name]: before.get(cursor) })}>
        <Icon name="left" /> {cursor && !before.has(cursor) ? "First" : "Previous"}
      </button>
      <button type="button" disabled={!next} onClick={forward}>
        Next <Icon name="right" />
      </button>
    </footer>
  );
}
