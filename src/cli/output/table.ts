import { type Colour, paint, printable } from "./terminal.ts";

export type Cell = string | number | undefined | { readonly text: string; readonly colour: Colour | undefined };

const GAP = "  ";

/** Aligns rows. It remembers its widths, so rows that come later line up with the first ones. */
export class TextTable {
  readonly #widths: number[] = [];

  lines(rows: readonly (readonly Cell[])[]): string[] {
    const cells = rows.map((row) => row.map(prepare));
    for (const row of cells) {
      for (const [at, { text }] of row.entries()) this.#widths[at] = Math.max(this.#widths[at] ?? 0, text.length);
    }
    return cells.map((row) =>
      row
        .map(({ text, colour }, at) => paint(text, colour) + " ".repeat((this.#widths[at] ?? 0) - text.length))
        .join(GAP)
        .trimEnd(),
    );
  }
}

/** An empty cell is printed as a dash, so that `awk` finds each column in its place. */
function prepare(cell: Cell): { text: string; colour?: Colour } {
  if (typeof cell === "object") return { text: printable(cell.text), colour: cell.colour };
  return { text: cell === undefined || cell === "" ? "-" : printable(`${cell}`) };
}
