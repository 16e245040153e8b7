import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { LIMITS } from "../model/limits.ts";
import { refusal, type Source } from "./source.ts";

/** A file as text, whichever way an editor saved it: UTF-8, or UTF-16 with its BOM, with any line ending. */
export function decodeText({ name, bytes }: Source, expected = "YAML or JSON"): string {
  if (bytes.length > LIMITS.bodyBytes) {
    throw refusal(name, `is larger than the limit of ${LIMITS.bodyBytes / 2 ** 20} MiB`, "TooLarge");
  }
  const text = textOf(bytes);
  if (text.includes("\0")) {
    const advice = `expected ${expected}, in UTF-8 or in UTF-16 with a byte order mark`;
    throw refusal(placeOf(name, text, text.indexOf("\0")), `this is not text; ${advice}`);
  }
  // The decoder puts this character in place of bytes that are not valid. In valid UTF-8, it was written so.
  const replaced = text.indexOf("\uFFFD");
  if (replaced >= 0 && !isUtf8(bytes)) {
    throw refusal(placeOf(name, text, replaced), "this is not valid UTF-8 or UTF-16; save the file as UTF-8");
  }
  return text;
}

/** Decodes text, with "\n" at the end of each line. Bytes that are not valid become U+FFFD. */
export function textOf(bytes: Uint8Array): string {
  return (
    legacyHookDecode(bytes, "utf-8")
      // A file that was converted for Windows twice has CR CR LF.
      .replace(/\r+\n?/g, (ends) => (ends.endsWith("\n") ? "\n" : "\n".repeat(ends.length)))
      // Files joined with `cat` have a BOM at the start of each.
      .replace(/^\uFEFF+/gm, "")
  );
}

export function placeOf(name: string, text: string, offset: number): string {
  let [line, start] = [1, 0];
  for (let end = text.indexOf("\n"); end >= 0 && end < offset; end = text.indexOf("\n", start)) {
    line++;
    start = end + 1;
  }
  return `${name}:${line}:${Math.min(offset, text.length) - start + 1}`;
}
