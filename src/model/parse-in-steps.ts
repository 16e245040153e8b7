// Reads back a long text of `JSON.stringify`, which has no spaces and no faults, with other work in between.
import { closingQuote } from "./json.ts";
import { addPiece } from "./pieces.ts";

/** So many characters take a few milliseconds to parse. */
const STEP_LENGTH = 128 * 1024;

export function* parseInSteps(text: string): Generator<void, unknown> {
  return text.length <= STEP_LENGTH ? JSON.parse(text) : (yield* valueAt(text, 0)).value;
}

/** Reads the list, mapping or text that starts here. `end` is the position after it. */
function* valueAt(text: string, start: number): Generator<void, { value: unknown; end: number }> {
  if (text[start] === '"') {
    const end = closingQuote(text, start) + 1;
    return { value: JSON.parse(text.slice(start, end)), end };
  }
  const [open, close, value] = text[start] === "[" ? ["[", "]", []] : ["{", "}", {}];
  let at = start;
  do {
    const from = at + 1;
    const end = endOfRun(text, from);
    if (end === undefined) {
      const key = open === "{" ? yield* valueAt(text, from) : undefined;
      const member = yield* valueAt(text, key ? key.end + 1 : from);
      addPiece(value, [[], key ? { [key.value as string]: member.value } : [member.value]]);
      at = member.end;
    } else {
      addPiece(value, [[], JSON.parse(open + text.slice(from, end) + close)]);
      at = end;
    }
    yield;
  } while (text[at] === ",");
  return { value, end: at + 1 };
}

/** The comma or bracket after as many members as one step takes. It is undefined if the first alone is too long. */
function endOfRun(text: string, from: number): number | undefined {
  let [level, end]: [number, number | undefined] = [0, undefined];
  for (let at = from, last = from + STEP_LENGTH; at < text.length && at < last; at++) {
    const character = text[at];
    if (character === '"') {
      const closing = closingQuote(text, at);
      // A text cannot be read in parts, so the first member's own key and text may have any length.
      if (end === undefined && level === 0) last += closing - at;
      at = closing;
    } else if (character === "[" || character === "{") level++;
    else if ((character === "]" || character === "}") && level-- === 0) return at;
    else if (character === "," && level === 0) end = at;
  }
  return end;
}
