import { MusterError } from "./errors.ts";
import { isContainer } from "./footprint.ts";
import { LIMITS } from "./limits.ts";

/** A manifest is some levels down in a batch or a message. */
const DEEPEST = LIMITS.yamlDepth + 3;
const BACKSLASH = 0x5c;

/**
 * Parses JSON that someone else wrote. Its values are counted first, since each may take twenty times the room of its
 * text. `what` names the text in messages, as in "a body".
 */
export function parseJson(text: string, what: string, mostValues: number, deepest = DEEPEST): unknown {
  const { values, depth } = measureJson(text, mostValues);
  if (depth > deepest) throw new MusterError("Invalid", `nesting may be at most ${LIMITS.yamlDepth} deep`);
  if (values > mostValues) throw new MusterError("TooLarge", `${what} may have at most ${mostValues} values`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new MusterError("Invalid", `${what} is not valid JSON`);
  }
  if (hasProtoKey(value)) throw new MusterError("Invalid", `${what} cannot have a key "__proto__"`);
  return value;
}

/** Counts the values and levels of JSON without making them. It stops once there are more than `mostValues`. */
export function measureJson(text: string, mostValues: number): { values: number; depth: number } {
  let [values, level, depth, hasJustOpened] = [1, 0, 0, false];
  for (let at = 0; at < text.length && values <= mostValues; at++) {
    const character = text[at] as string;
    if (character <= " ") continue;
    const closes = character === "]" || character === "}";
    if (character === "," || (hasJustOpened && !closes)) values++;
    hasJustOpened = character === "[" || character === "{";
    if (hasJustOpened) depth = Math.max(depth, ++level);
    else if (closes) level--;
    else if (character === '"') at = closingQuote(text, at);
  }
  return { values, depth };
}

export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Code that copies such a key by assignment would change a prototype. */
function hasProtoKey(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasProtoKey);
  return isContainer(value) && (Object.hasOwn(value, "__proto__") || Object.values(value).some(hasProtoKey));
}
