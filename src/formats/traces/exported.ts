import { messageOf } from "../../model/errors.ts";
import { refusal } from "../source.ts";

export interface Exported {
  readonly line: number;
  readonly value: unknown;
}

export function isJson(text: string): boolean {
  return /^\s*(\{|\[\s*[{\]])/.test(text);
}

/** The objects in what `muster get -o json` printed, once or several times over, each with its line. */
export function* readExport(file: string, text: string): Generator<Exported> {
  for (const { line, source, starts } of documentsIn(file, text)) {
    let document: unknown;
    try {
      document = JSON.parse(source);
    } catch (error) {
      throw refusal(`${file}:${line}`, `what starts here is not valid JSON: ${messageOf(error)}`);
    }
    const { items, next } = Object(document);
    if (next !== undefined && next !== null) {
      throw refusal(
        `${file}:${line}`,
        'this is only one page of a list, as its "next" shows; export it without --limit',
      );
    }
    const values: unknown[] = Array.isArray(document) ? document : Array.isArray(items) ? items : [document];
    let objects = 0;
    for (const value of values) {
      const isInner = value !== document && typeof value === "object" && value !== null;
      yield { line: (isInner ? starts[objects++] : undefined) ?? line, value };
    }
  }
}

/** JSON.parse takes one value and knows no lines. `starts` has the lines of what is in a document's outermost list. */
function* documentsIn(file: string, text: string): Generator<{ line: number; source: string; starts: number[] }> {
  const open: string[] = [];
  let [line, firstLine, from] = [1, 1, 0];
  let starts: number[] = [];
  for (const { 0: token, index } of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[[\]{}\n]/g)) {
    if (token === "\n") line++;
    else if (token === "{" || token === "[") {
      if (open.length === 0) firstLine = line;
      if (open.length <= 2 && open.indexOf("[") === open.length - 1 && open.length > 0) starts.push(line);
      open.push(token);
    } else if ((token === "}" || token === "]") && open.pop() && open.length === 0) {
      yield { line: firstLine, source: text.slice(from, index + 1), starts };
      [from, starts] = [index + 1, []];
    }
  }
  if (open.length > 0) throw refusal(`${file}:${firstLine}`, "the JSON that starts here is cut short");
  if (text.slice(from).trim() !== "") throw refusal(`${file}:${line}`, "there is text after the end of the JSON");
}
