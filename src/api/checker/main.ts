// The program of the checker's thread.
import { serialize } from "node:v8";
import { parentPort, workerData } from "node:worker_threads";
import { withDescribed } from "../../formats/kinds/index.ts";
import { faultOf, MusterError } from "../../model/errors.ts";
import { footprintOf } from "../../model/footprint.ts";
import { piecesOf } from "../../model/pieces.ts";
import { parseBody } from "../bounds/body.ts";
import { AT_ONCE } from "../bounds/bounds.ts";
import type { Order, Outcome, Result } from "./messages.ts";
import { runReader } from "./readers.ts";

const MOST_FOOTPRINT = AT_ONCE.checkedBytes.all;
const kinds = withDescribed(workerData);

function carryOut(order: Order): Result {
  const reading = runReader(order.reader, parseBody(order.bytes, order), kinds, order.terms);
  const footprint = footprintOf(reading, MOST_FOOTPRINT);
  if (footprint > MOST_FOOTPRINT) {
    const limit = `once it is converted, a body may be at most ${MOST_FOOTPRINT >> 20} MiB`;
    throw new MusterError("TooLarge", `${limit}; send it in several calls`);
  }
  return { pieces: Array.from(piecesOf(reading), (piece) => new Uint8Array(serialize(piece))), footprint };
}

function answer(outcome: Outcome): void {
  parentPort?.postMessage(
    outcome,
    "pieces" in outcome ? outcome.pieces.map(({ buffer }) => buffer as ArrayBuffer) : [],
  );
}

parentPort?.on("message", (order: Order) => {
  try {
    answer(carryOut(order));
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    answer({ fault: faultOf(error) });
  }
});
