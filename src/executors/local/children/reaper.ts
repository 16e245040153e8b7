import * as libc from "./libc.ts";

const WNOHANG = 1;
const WEXITED = 4;
const WNOWAIT = 0x100_0000;
const P_ALL = 0;
const PR_SET_CHILD_SUBREAPER = 36;
/** macOS gives ru_maxrss in bytes, and other systems in KiB. */
const MAXRSS_UNIT = libc.IS_MACOS ? 1 : 1024;

/** What a process used, together with the descendants that it had reaped. */
export interface Spent {
  readonly cpuSeconds: number;
  /** The peak of the largest one among those processes, with its mapped files. */
  readonly largestBytes: number;
}

export interface Exit extends Spent {
  /** A child that a signal ends has 128 plus the signal's number. */
  readonly code: number;
}

type Listener = (exit: Exit) => void;

const waiting = new Map<number, Listener>();
const status = new Int32Array(1);
const info = new Int32Array(libc.OPAQUE_BYTES / Int32Array.BYTES_PER_ELEMENT);
const usage = libc.newRusage();
let listenerOfOrphan: ((pid: number) => Listener | undefined) | undefined;

// The handler is installed before the first child exists, so that no exit is missed.
process.on("SIGCHLD", reap);

/** Waits for a child, which must have been started in this tick. */
export function exitOf(pid: number): Promise<Exit> {
  return new Promise((resolve) => waiting.set(pid, resolve));
}

/**
 * On Linux, makes this process the parent of its descendants' orphans, since only a parent learns what a process used.
 * `listenerOf` is called while /proc still shows the orphan. Every child is reaped here from now on, so Node's own may
 * only be run synchronously.
 */
export function adoptOrphans(listenerOf: (pid: number) => Listener | undefined): void {
  if (libc.prctl?.(PR_SET_CHILD_SUBREAPER, "long", 1) === 0) listenerOfOrphan = listenerOf;
}

/** Reaps the children that have ended. One SIGCHLD may stand for several. */
export function reap(): void {
  if (!listenerOfOrphan) {
    // Each child is waited for by pid, since Node waits for its own.
    for (const [pid, listener] of waiting) collect(pid, listener);
    return;
  }
  for (let pid = nextEnded(); pid !== 0; pid = nextEnded()) {
    if (!collect(pid, waiting.get(pid) ?? listenerOfOrphan(pid))) return;
  }
}

/** Returns the pid of a child that has ended, or 0, and leaves that child as it is. */
function nextEnded(): number {
  return libc.waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT) === 0 ? libc.pidInSiginfo(info) : 0;
}

function collect(pid: number, listener: Listener | undefined): boolean {
  if (libc.wait4(pid, status, WNOHANG, usage) !== pid) return false;
  waiting.delete(pid);
  const [word = 0] = status;
  const signal = word & 0x7f;
  const { cpuSeconds, maxrss } = libc.readRusage(usage);
  listener?.({
    code: signal === 0 ? (word >> 8) & 0xff : 128 + signal,
    cpuSeconds,
    largestBytes: maxrss * MAXRSS_UNIT,
  });
  return true;
}
