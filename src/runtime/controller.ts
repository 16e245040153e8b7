import { Alarms } from "./alarms.ts";
import { type Backoff, backoffMs } from "./backoff.ts";
import type { Clock } from "./clock.ts";

/** Work that never waits for I/O would keep the event loop from going round, so there is a pause after this many keys. */
const KEYS_TO_A_STRETCH = 256;

export interface ControllerOptions<Key> {
  readonly clock: Clock;
  readonly workers: number;
  readonly backoff: Backoff;
  /** Reads the current state of whatever the key names, and moves it on. If it throws, it is tried again. */
  readonly reconcile: (key: Key) => Promise<void>;
  readonly onError: (key: Key, error: unknown) => void;
}

/** A work queue of keys, and its workers. A key is never worked on twice at once, and never dropped. */
export class Controller<Key> {
  readonly #waiting = new Set<Key>();
  /** Keys being worked on, and whether each was added again meanwhile. */
  readonly #working = new Map<Key, boolean>();
  readonly #failures = new Map<Key, number>();
  readonly #later: Alarms<Key>;
  #leftOfStretch = KEYS_TO_A_STRETCH;
  #stopped = false;

  constructor(private readonly options: ControllerOptions<Key>) {
    this.#later = new Alarms(options.clock, (key) => this.add(key));
  }

  /** Whether keys wait for a worker. */
  get isBackedUp(): boolean {
    return this.#waiting.size > 0;
  }

  add(key: Key): void {
    if (this.#stopped) return;
    this.#later.set(key, undefined);
    if (this.#working.has(key)) this.#working.set(key, true);
    else this.#waiting.add(key);
    this.#fill();
  }

  /** Adds the key after a wait, unless it is added sooner. */
  addAfter(key: Key, waitMs: number): void {
    if (!this.#stopped) this.#later.set(key, this.options.clock.now() + waitMs);
  }

  /** Starts nothing more. Work that has begun runs to its end. */
  stop(): void {
    this.#stopped = true;
    this.#waiting.clear();
    this.#later.clear();
  }

  #fill(): void {
    for (const key of this.#waiting) {
      if (this.#working.size >= this.options.workers || this.#leftOfStretch === 0) return;
      if (--this.#leftOfStretch === 0) this.options.clock.after(0, () => this.#beginStretch());
      this.#waiting.delete(key);
      this.#working.set(key, false);
      void this.#work(key);
    }
  }

  #beginStretch(): void {
    this.#leftOfStretch = KEYS_TO_A_STRETCH;
    this.#fill();
  }

  async #work(key: Key): Promise<void> {
    const { backoff, reconcile, onError } = this.options;
    try {
      await reconcile(key);
      this.#failures.delete(key);
    } catch (error) {
      if (this.#stopped) return;
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      this.addAfter(key, backoffMs(backoff, failures));
      onError(key, error);
    }
    const again = this.#working.get(key);
    this.#working.delete(key);
    if (again) this.add(key);
    else this.#fill();
  }
}
