import { LIMITS } from "../model/limits.ts";
import { refusal, type Source } from "./source.ts";

/** A file as text, whichever way an editor saved it: UTF-8 or UTF-16, with a BOM or not, with any line ending. */
export function decodeText({ name, bytes }: Source): string {
  if (bytes.length > LIMITS.bodyBytes) {
    throw refusal(name, `is larger than the limit of ${LIMITS.bodyBytes / 2 ** 20} MiB`, "TooLarge");
  }
  const encoding = detectEncoding(bytes);
  // Files joined with `cat` have a BOM at the start of each.
  const tidy = (text: string): string => text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
  let text: string;
  try {
    text = tidy(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    const lossy = tidy(new TextDecoder(encoding).decode(bytes));
    const place = placeOf(name, lossy, lossy.indexOf("\uFFFD"));
    throw refusal(place, `this is not valid ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
  if (text.includes("\0")) {
    throw refusal(placeOf(name, text, text.indexOf("\0")), "this is not text; expected YAML or JSON, saved as UTF-8");
  }
  return text;
}

/** With no BOM, UTF-16 shows in the zero half of its first character, which in YAML and JSON is ASCII. */
function detectEncoding([first, second]: Uint8Array): string {
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  return "utf-8";
}

export function placeOf(name: string, text: string, offset: number): string {
  const lines = text.slice(0, offset).split("\n");
  return `${name}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}
