import { valuesOf } from "./matrix.ts";
import type { Parameters } from "./placeholders.ts";

/** The name of the parameter that `eachLine` gives. */
export const LINE = "line";

export const SWEEP_FIELDS = ["eachRow", "eachLine", "matrix"] as const;

export interface ParameterTable {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

/** The values of `eachLine` and `eachRow`. There can be a million, so they are stored apart from their job. */
export interface SweepRows {
  readonly lines?: readonly string[];
  readonly table?: ParameterTable;
}

type Matrix = Readonly<Record<string, readonly string[]>>;

interface Axis {
  readonly names: readonly string[];
  readonly count: number;
  at(position: number): readonly string[];
}

export function isSweep(spec: Partial<Record<(typeof SWEEP_FIELDS)[number], unknown>>): boolean {
  return SWEEP_FIELDS.some((field) => spec[field] !== undefined);
}

/** Every combination of a row, a line and the matrix's values. The matrix's last parameter changes fastest. */
export class Sweep {
  readonly #axes: Axis[] = [];
  readonly size: number;
  readonly #counts: { readonly rows: number; readonly lines: number };

  constructor(matrix: Matrix = {}, { table, lines }: SweepRows = {}) {
    if (table) this.#axes.push({ names: table.columns, count: table.rows.length, at: (at) => table.rows[at] ?? [] });
    if (lines) this.#axes.push({ names: [LINE], count: lines.length, at: (at) => lines.slice(at, at + 1) });
    for (const [name, entries] of Object.entries(matrix)) {
      const values = valuesOf(entries);
      this.#axes.push({ names: [name], count: values.count, at: (at) => [values.at(at)] });
    }
    this.size = this.#axes.reduce((product, { count }) => product * count, 1);
    this.#counts = { rows: table?.rows.length ?? 1, lines: lines?.length ?? 1 };
  }

  /** Which row and which line the task of this index has. */
  positionsOf(index: number): { row: number; line: number } {
    const { rows, lines } = this.#counts;
    const combination = Math.floor(index / (this.size / rows / lines));
    return { row: Math.floor(combination / lines), line: combination % lines };
  }

  parametersOf(index: number): Parameters {
    const parameters: Record<string, string> = {};
    let stride = this.size;
    for (const { names, count, at } of this.#axes) {
      stride /= count;
      const values = at(Math.floor(index / stride) % count);
      for (const [column, name] of names.entries()) parameters[name] = values[column] ?? "";
    }
    return parameters;
  }
}
