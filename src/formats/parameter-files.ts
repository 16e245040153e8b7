// Reads the files of `eachLine` and `eachRow`. Every value stays the text that it is in the file.

import { CsvError, parse } from "csv-parse/sync";
import { LIMITS } from "../model/limits.ts";
import { faultOfNames } from "../model/sweep/names.ts";
import { list, plural, quote } from "../model/wording.ts";
import { refusal, type Source } from "./source.ts";
import { decodeText } from "./text.ts";

const DELIMITERS = [",", ";", "\t"];
/** Excel takes such a first line for the name of the delimiter. */
const DECLARATION = /^"?sep=(.)"?[,;\t]*(?:\n|$)/i;
/** This leaves room for the million empty rows that a spreadsheet may save after the last full one. */
const MOST_RECORDS = 2 * LIMITS.arrayTasks;
const IF_TITLE = "the first row must name the columns, with no title above it";

interface Row {
  readonly line: number;
  readonly cells: string[];
}

/** Returns the lines that are not blank, without the spaces around them. */
export function readLines(source: Source): string[] {
  const lines = decodeText(source, "a value on each line")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "");
  checkCount(source.name, lines.length, "line");
  return lines;
}

/** Reads a table whose first row names the columns. Rows and columns that are wholly empty are left out. */
export function readTable(source: Source): { columns: string[]; rows: string[][] } {
  const { name } = source;
  const text = decodeText(source, "a table saved as CSV");
  const [declaration = "", declared] = DECLARATION.exec(text) ?? [];
  // The declaration leaves its line behind, so that the others keep their numbers.
  const body = declaration ? `\n${text.slice(declaration.length)}` : text;
  const [header, ...rest] = parseRows(name, body, declared ? [declared] : delimitersOf(name, body));
  if (!header) throw refusal(name, "is empty; expected a row of headings, and a row for each task");
  // Files that were joined have the headings again.
  const rows = rest.filter(({ cells }) => cells.some((cell, at) => cell !== header.cells[at]));
  const kept = header.cells.flatMap((heading, at) => (heading === "" ? [] : [at]));
  // pandas and R number the rows, in a first column with no heading.
  if (header.cells[0] === "" && rows.every(({ cells }) => /^\d+$/.test(cells[0] ?? "")))
    for (const { cells } of rows) cells[0] = "";
  for (const row of rows) checkRow(name, header, row, kept.at(-1) ?? 0);
  const columns = kept.map((at) => header.cells[at] ?? "");
  const fault = faultOfNames(columns);
  if (fault) throw refusal(`${name}:${header.line}`, `${fault.message} (${IF_TITLE})`);
  checkCount(name, rows.length, "row");
  return { columns, rows: rows.map(({ cells }) => kept.map((at) => cells[at] ?? "")) };
}

/** The headings show the delimiter. A single heading shows none, so then any of them in a row is a fault. */
function delimitersOf(file: string, text: string): string[] {
  const [blank = ""] = /^[\s,;]*\n/.exec(text) ?? [];
  const line = blank.split("\n").length;
  const [headings = ""] = text
    .slice(blank.length)
    .replace(/"[^"]*"/g, "")
    .split("\n", 1);
  const found = DELIMITERS.filter((delimiter) => headings.trim().includes(delimiter));
  if (found.length < 2) return found.length === 1 ? found : DELIMITERS;
  const fitting = found.filter((delimiter) => {
    const widths = parseRows(file, text, [delimiter], line + 100).map(({ cells }) => cells.length);
    return widths.every((width) => width === widths[0]);
  });
  if (fitting.length === 1) return fitting;
  const cause = `the columns could be separated by ${list(found.map(quote), "or")}`;
  throw refusal(`${file}:${line}`, `${cause}; say which in a first line such as sep=${found[0]}`);
}

/** Gives the rows that are not empty, among the first `most`. */
function parseRows(file: string, text: string, delimiter: string[], most = MOST_RECORDS): Row[] {
  const options = { delimiter, record_delimiter: "\n", relax_column_count: true, relax_quotes: true, trim: true };
  // The parser can tell each record's line itself, but that doubles its time.
  const linesIn = (cells: readonly string[]): number =>
    cells.reduce((sum, cell) => sum + (cell.includes("\n") ? cell.split("\n").length - 1 : 0), 1);
  let records: string[][];
  try {
    records = parse(text, { ...options, to: most });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const before = error.records ? parse(text, { ...options, to: Number(error.records) }) : [];
    const line = before.reduce((sum, cells) => sum + linesIn(cells), 1);
    throw refusal(`${file}:${line}`, 'the quotation marks of this row do not pair up; inside a cell, write ""');
  }
  if (records.length === MOST_RECORDS) checkCount(file, records.length, "row");
  const rows: Row[] = [];
  let line = 1;
  for (const cells of records) {
    if (cells.some((cell) => cell !== "")) rows.push({ line, cells });
    line += linesIn(cells);
  }
  return rows;
}

function checkRow(file: string, header: Row, { line, cells }: Row, lastColumn: number): void {
  const place = `${file}:${line}`;
  const stray = cells.findIndex((cell, at) => cell !== "" && !header.cells[at]);
  if (stray >= 0) {
    const cause = `${quote(cells[stray] ?? "")} is in column ${stray + 1}, which has no heading on line ${header.line}`;
    throw refusal(place, `${cause}; ${IF_TITLE}, and a value with a separator in it must be in quotes`);
  }
  if (cells.length > lastColumn) return;
  const cause = `this row has ${plural(cells.length, "cell")}, and line ${header.line} has ${lastColumn + 1} headings`;
  throw refusal(place, `${cause}; give it a cell for each, even an empty one`);
}

function checkCount(file: string, count: number, noun: string): void {
  if (count === 0) throw refusal(file, `has no ${noun} of values, so there would be no task`);
  if (count <= LIMITS.arrayTasks) return;
  throw refusal(file, `has more than ${LIMITS.arrayTasks} ${noun}s, the most for one job; split it`, "TooLarge");
}
