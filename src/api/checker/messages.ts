// What the server's thread and the checker's say to each other.
import type { Fault } from "../../model/errors.ts";
import type { ReaderName } from "./readers.ts";

export interface Order {
  readonly reader: ReaderName;
  readonly terms: readonly unknown[];
  readonly bytes: Uint8Array;
  readonly bodyValues: number;
}

/** The reading comes as serialized pieces, since taking in a large one whole would hold the server's thread. */
export interface Result {
  readonly pieces: Uint8Array[];
  readonly footprint: number;
}

export type Outcome = Result | { readonly fault: Fault };
