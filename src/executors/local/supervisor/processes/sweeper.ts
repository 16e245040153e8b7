import { type Cancel, systemClock } from "../../../../runtime/clock.ts";
import type { ProcessFamilies } from "./families.ts";
import { type ProcessFamily, signal } from "./family.ts";

const LONGEST_PAUSE_MS = 100;
/** How many rounds a task's end waits for a process that could not be identified, and that is most likely unrelated. */
const MOST_DOUBTS = 10;

interface Sweep {
  readonly done: () => void;
  warning: NodeJS.Signals | undefined;
  doubts: number;
}

/** Kills whatever is left of a task. Tasks that end together share a scan of the processes. */
export class Sweeper {
  readonly #families: ProcessFamilies;
  readonly #sweeps = new Map<ProcessFamily, Sweep>();
  #pauseMs = 0;
  #cancel: Cancel | undefined;

  constructor(families: ProcessFamilies) {
    this.#families = families;
  }

  /**
   * Resolves when the family has no member left. The members get the `warning` signal now, and SIGKILL at `killAtMs`.
   */
  clear(family: ProcessFamily, warning?: NodeJS.Signals): Promise<void> {
    return new Promise((done) => {
      this.#sweeps.set(family, { done, warning, doubts: 0 });
      this.#plan(0);
    });
  }

  #plan(pauseMs: number): void {
    this.#cancel?.();
    this.#pauseMs = pauseMs;
    this.#cancel = systemClock.after(pauseMs, () => this.#round());
  }

  #round(): void {
    const isCertain = this.#families.scan([...this.#sweeps.keys()]);
    for (const [family, sweep] of this.#sweeps) {
      if (!family.hasSession) this.#families.releaseSession(family);
      if (signalMembers(family, sweep) || (!isCertain && sweep.doubts++ < MOST_DOUBTS)) continue;
      this.#sweeps.delete(family);
      sweep.done();
    }
    if (this.#sweeps.size > 0) this.#plan(Math.min(2 * this.#pauseMs || 1, LONGEST_PAUSE_MS));
  }
}

/**
 * Signals the members, and returns true while there is one to wait for. A member that became another user is out of
 * reach.
 */
function signalMembers(family: ProcessFamily, sweep: Sweep): boolean {
  const { members } = family;
  if (members.length === 0) return false;
  const isDue = performance.now() >= family.killAtMs;
  // One signal to the group cannot be outrun by forking.
  if (isDue && family.hasSession) family.killGroup();
  const name = isDue ? "SIGKILL" : (sweep.warning ?? 0);
  sweep.warning = undefined;
  return members.filter(({ pid }) => signal(pid, name)).length > 0;
}
