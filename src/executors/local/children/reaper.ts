import { wait4 } from "./libc.ts";

const WNOHANG = 1;

const waiting = new Map<number, (exitCode: number) => void>();
const status = new Int32Array(1);

// The handler is installed before the first child exists, so that no exit is missed.
process.on("SIGCHLD", reap);

/**
 * Waits for a child, which must have been started in this tick. A child that a signal ends has 128 plus the signal's
 * number.
 */
export function exitCodeOf(pid: number): Promise<number> {
  return new Promise((resolve) => waiting.set(pid, resolve));
}

/** One signal may stand for several exits. Each child is waited for by pid, since Node waits for its own. */
function reap(): void {
  for (const [pid, resolve] of waiting) {
    if (wait4(pid, status, WNOHANG, null) !== pid) continue;
    waiting.delete(pid);
    const [word = 0] = status;
    const signal = word & 0x7f;
    resolve(signal === 0 ? (word >> 8) & 0xff : 128 + signal);
  }
}
