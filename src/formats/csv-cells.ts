// Writes RFC 4180 CSV that is safe to open in a spreadsheet.

/**
 * Where a spreadsheet would begin a formula: at the start of a cell, and after any sign that it may be set to take for
 * the end of one.
 */
const FORMULA = /(^|[,;])(?=[\s"]*[=+\-@＝＋－＠])/g;

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export function textCell(text: string): string {
  const inert = text.replace(/\p{Cc}/gu, " ").replace(FORMULA, "$1'");
  return /[",;]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** A number is no formula, whatever its sign, so it stays one that can be calculated with. */
export function valueCell(text: string): string {
  return NUMBER.test(text) ? text : textCell(text);
}

export function csvText(rows: readonly (readonly (string | number | undefined)[])[]): string {
  return rows.map((row) => `${row.join(",")}\r\n`).join("");
}
