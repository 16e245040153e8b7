import { CST, Lexer } from "yaml";

/** Each repair reads the text again, so the bound is on the text's length times the number of repairs. */
const MOST_CHARACTERS_READ = 4 * 1024 * 1024;

/** The lexer adds these markers, and they are not in the text. */
export const MARKERS: readonly string[] = [CST.DOCUMENT, CST.SCALAR, CST.FLOW_END];

/**
 * kubectl lets quoted text and `[…]` go on in lines that are indented less than YAML asks, and many manifests do. This
 * indents those lines, which changes no value and no line's number.
 */
export function withFlowIndented(text: string): string {
  let repaired = text;
  for (let read = 0; read < MOST_CHARACTERS_READ; read += repaired.length) {
    const cut = firstCut(repaired);
    if (!cut) return repaired;
    const line = /\n[ \t]*(?=\S)/g;
    line.lastIndex = cut.at;
    // At the end of the file, or of a document, something is truly left open.
    if (!line.test(repaired) || repaired.startsWith("---", line.lastIndex)) break;
    repaired = `${repaired.slice(0, line.lastIndex)}${" ".repeat(cut.column + 1)}${repaired.slice(line.lastIndex)}`;
  }
  return text;
}

/** Where the lexer first gives up on something that is still open, and the column at which that began. */
function firstCut(text: string): { at: number; column: number } | undefined {
  const opened: number[] = [];
  let [offset, isText] = [0, false];
  const cutAt = (at: number): { at: number; column: number } => {
    const start = opened[0] ?? offset;
    return { at, column: start - text.lastIndexOf("\n", start) };
  };
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === CST.FLOW_END) return cutAt(text.lastIndexOf("\n", offset));
    const type: string | null = isText ? null : CST.tokenType(lexeme);
    isText = type === "scalar";
    if (type === "flow-seq-start" || type === "flow-map-start") opened.push(offset);
    if (type === "flow-seq-end" || type === "flow-map-end") opened.pop();
    const isQuoted = type === "single-quoted-scalar" || type === "double-quoted-scalar";
    if (isQuoted && !isClosed(lexeme)) return cutAt(offset + lexeme.length);
    if (!MARKERS.includes(lexeme)) offset += lexeme.length;
  }
  return undefined;
}

function isClosed(quoted: string): boolean {
  const inner = quoted.slice(1).replace(quoted[0] === '"' ? /\\./gs : /''/g, "");
  return inner.endsWith(quoted[0] ?? "");
}
