import { constants } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { messageOf } from "../../model/errors.ts";
import { refusal, type Source } from "../source.ts";
import { placeOf, textOf } from "../text.ts";

/** A trace is read as one string. */
export const MOST_TRACE_BYTES = constants.MAX_STRING_LENGTH;

/** A file's text, whether plain or gzip, UTF-8 or UTF-16 with its BOM, with any line ending. */
export function traceText({ name, bytes: packed }: Source): string {
  const tooLarge = refusal(name, `has more than ${MOST_TRACE_BYTES >> 20} MiB of text; replay a part of it`);
  if (packed.length > MOST_TRACE_BYTES) throw tooLarge;
  let bytes = packed;
  try {
    if (packed[0] === 0x1f && packed[1] === 0x8b) bytes = gunzipSync(packed, { maxOutputLength: MOST_TRACE_BYTES });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge : refusal(name, `is a damaged gzip file: ${messageOf(error)}`);
  }
  // Old logs have Latin-1 in their comments. A stray byte in a number still makes its row malformed.
  const text = textOf(bytes);
  if (text.includes("\0")) {
    throw refusal(
      placeOf(name, text, text.indexOf("\0")),
      "a zero byte is not text; UTF-16 needs a byte order mark, and of packed files only gzip is read",
    );
  }
  return text;
}
