import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { isOnePiece, jsonPieces } from "../../model/pieces.ts";
import { ANSWER_BYTES } from "./bounds.ts";

/**
 * Returns what to send for a handler's result. A large one is written a piece to a turn, into buffers, so that it is
 * off the heap however slowly it is read.
 */
export async function payloadOf(result: unknown, reply: FastifyReply, turn: () => Promise<void>): Promise<unknown> {
  if (result?.constructor !== Object || isOnePiece(result)) return result;
  const pieces: Buffer[] = [];
  let bytes = 0;
  for (const text of jsonPieces(result)) {
    const piece = Buffer.from(text);
    pieces.push(piece);
    bytes += piece.length;
    // A change has been made by now, so its answer must go. It is about as large as what was changed.
    if (bytes > ANSWER_BYTES && reply.request.method === "GET") {
      throw new MusterError("TooLarge", `an answer may be at most ${ANSWER_BYTES >> 20} MiB; ask with a lower limit`);
    }
    await turn();
  }
  reply.type("application/json; charset=utf-8").header("content-length", bytes);
  return Readable.from(pieces);
}
