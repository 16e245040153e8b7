import { createHash } from "node:crypto";
import { type Bytes, CHUNK_BYTES } from "../model/files.ts";

export function hashOf(chunk: Uint8Array | string): string {
  return createHash("sha256").update(chunk).digest("hex");
}

/** Yields the bytes in whole chunks, and then the rest if there is any. */
export async function* chunksOf(bytes: Bytes): AsyncGenerator<Buffer> {
  let [pieces, size]: [Uint8Array[], number] = [[], 0];
  for await (let piece of bytes) {
    while (size + piece.length >= CHUNK_BYTES) {
      yield Buffer.concat([...pieces, piece], CHUNK_BYTES);
      [piece, pieces, size] = [piece.subarray(CHUNK_BYTES - size), [], 0];
    }
    pieces.push(piece);
    size += piece.length;
  }
  if (size > 0) yield Buffer.concat(pieces);
}
