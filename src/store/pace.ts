import { setImmediate } from "node:timers/promises";
import type { Database } from "./tables.ts";

/** How a read makes way for other work. Each method throws if the read is to stop. */
export interface Pace {
  /** Call this between two short pieces of work on the server's thread. */
  pause(): Promise<void>;
  /** Runs one statement, which must be short. */
  query<Result>(statement: () => Promise<Result>): Promise<Result>;
  /** Call this before taking so many more bytes into memory. */
  hold(bytes: number): Promise<void>;
}

/** Where a read gets its rows, and at what pace. */
export interface Source {
  readonly db: Database;
  readonly pace: Pace;
}

/** The server's own reads wait for no user's, and have no deadline. */
export const OWN_PACE: Pace = {
  pause: () => setImmediate(),
  query: (statement) => statement(),
  hold: () => Promise.resolve(),
};

export function rowsOf<Row>({ pace }: Source, query: { execute(): Promise<Row[]> }): Promise<Row[]> {
  return pace.query(() => query.execute());
}
