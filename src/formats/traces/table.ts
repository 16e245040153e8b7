import { parse } from "csv-parse/sync";
import { list, plural, quote } from "../../model/wording.ts";
import { refusal } from "../source.ts";
import { malformed } from "./trace.ts";

const DELIMITERS = ["|", ",", ";", "\t"];
/** A title or a shell's prompt may come before the header. */
const HEADER_WITHIN_LINES = 20;

/** One row's values, by the names of their columns. */
export class Cells {
  constructor(
    private readonly columns: ReadonlyMap<string, number>,
    private readonly values: readonly string[],
  ) {}

  /** Returns a cell's text, which is empty if there is no such column. */
  text(column: string): string {
    return this.values[this.columns.get(column.toLowerCase()) ?? -1] ?? "";
  }

  /** `12.0` is how pandas writes a count. `12.000` may be twelve thousand, and `1.2E+04` may have lost digits. */
  whole(column: string): number {
    const text = this.text(column);
    const [, decimals = "", exponent] = /^\d\.(\d+)e\+?(\d\d?)$/i.exec(text) ?? [];
    const isExact = /^\d+(\.00?)?$/.test(text) || decimals.length >= Number(exponent);
    if (isExact && Number.isSafeInteger(Number(text))) return Number(text);
    throw this.wrong(column, "a whole number, in digits alone");
  }

  wrong(column: string, expected: string): Error {
    return malformed(`${column} is ${this.text(column) ? quote(this.text(column)) : "empty"}; expected ${expected}`);
  }
}

/** Delimited text with a header, one row to a line. */
export class DelimitedTable {
  readonly #columns: Map<string, number>;

  private constructor(
    readonly file: string,
    private readonly lines: readonly string[],
    private readonly headerAt: number,
    private readonly header: readonly string[],
    private readonly split: (line: string) => string[],
  ) {
    this.#columns = new Map(header.map((name, at) => [keyOf(name), at]));
  }

  /** The table whose header has one of these columns, if there is one. */
  static find(file: string, lines: readonly string[], marks: readonly string[]): DelimitedTable | undefined {
    for (const [at, line] of lines.slice(0, HEADER_WITHIN_LINES).entries()) {
      if (line.includes("--format")) continue;
      for (const delimiter of DELIMITERS) {
        // sacct quotes nothing, so a quotation mark in a job's name is only text.
        const split = splitter(delimiter, delimiter !== "|" || line.includes('"'));
        const header = line.split(delimiter).map((name) => name.trim().replaceAll('"', ""));
        const isHeader = header.length > 1 && header.some((name) => marks.some((mark) => keyOf(mark) === keyOf(name)));
        if (isHeader) return new DelimitedTable(file, lines, at, header, split);
      }
    }
    return undefined;
  }

  has(column: string): boolean {
    return this.#columns.has(keyOf(column));
  }

  /** Throws if a column is missing. Each entry of `choices` names columns of which one will do. */
  require(choices: readonly (readonly string[])[], advice: string): void {
    const missing = choices.filter((names) => !names.some((name) => this.has(name))).map(([name = ""]) => name);
    if (missing.length === 0) return;
    throw refusal(`${this.file}:${this.headerAt + 1}`, `there is no column ${list(missing, "or")}; ${advice}`);
  }

  /** `cells` throws if the row is malformed. Empty rows, and the headers of files that were joined, are passed over. */
  *rows(): Generator<{ line: number; cells: () => Cells }> {
    const { lines, headerAt, header } = this;
    for (let at = headerAt + 1; at < lines.length; at++) {
      const text = lines[at] ?? "";
      if (/^[\s|,;"]*$/.test(text) || text === lines[headerAt]) continue;
      const cells = (): Cells => {
        const values = this.split(text).map((value) => value.trim());
        if (values.length === header.length) return new Cells(this.#columns, values);
        throw malformed(`it has ${plural(values.length, "field")}, and the header has ${header.length}`);
      };
      yield { line: at + 1, cells };
    }
  }
}

function keyOf(name: string): string {
  return name.toLowerCase().replace(/[ -]/g, "_");
}

function splitter(delimiter: string, mayQuote: boolean): (line: string) => string[] {
  return (line) => {
    if (!mayQuote || !line.includes('"')) return line.split(delimiter);
    try {
      return parse(line, { delimiter, trim: true, relax_quotes: true })[0] ?? [];
    } catch {
      throw malformed("its quotation marks do not pair up");
    }
  };
}
