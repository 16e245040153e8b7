// Knows whether the server answers. One that is stopped or cut off closes no connection, so it has to be asked.
import { sleep, systemClock } from "../../src/runtime/clock.ts";
import { Signal } from "./signal.ts";
import { untilShown } from "./visibility.ts";

const ASK_EVERY_MS = 3000;
const PATIENCE_MS = 5000;

/** When the server was last heard, if it does not answer now. */
export const lostAt = new Signal<number | undefined>(undefined);

let reads = new AbortController();

/** Aborts once the server is found not to answer, so that no read waits on a dead connection. */
export function untilLost(): AbortSignal {
  return reads.signal;
}

/** Asks every few seconds while the tab is shown, until `signal` aborts. `ask` rejects if the server gave no answer. */
export async function keepInContact(signal: AbortSignal, ask: (signal: AbortSignal) => Promise<void>): Promise<void> {
  for (let heardAtMs = Date.now(); !signal.aborted; await sleep(systemClock, ASK_EVERY_MS, signal)) {
    await untilShown();
    try {
      await ask(AbortSignal.timeout(PATIENCE_MS));
      heardAtMs = Date.now();
      lostAt.set(undefined);
    } catch {
      lostAt.set(heardAtMs);
      reads.abort(new Error("it does not answer"));
      reads = new AbortController();
    }
  }
}
