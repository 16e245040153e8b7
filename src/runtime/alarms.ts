import type { Cancel, Clock } from "./clock.ts";

/** At most one wake-up time for each key. */
export class Alarms<Key> {
  readonly #set = new Map<Key, { readonly atMs: number; readonly cancel: Cancel }>();

  constructor(
    private readonly clock: Clock,
    private readonly ring: (key: Key) => void,
  ) {}

  /** Replaces the key's alarm. With no time, the alarm is removed. */
  set(key: Key, atMs: number | undefined): void {
    const old = this.#set.get(key);
    if (old?.atMs === atMs) return;
    old?.cancel();
    this.#set.delete(key);
    if (atMs === undefined) return;
    const cancel = this.clock.after(atMs - this.clock.now(), () => {
      this.#set.delete(key);
      this.ring(key);
    });
    this.#set.set(key, { atMs, cancel });
  }

  has(key: Key): boolean {
    return this.#set.has(key);
  }

  clear(): void {
    for (const { cancel } of this.#set.values()) cancel();
    this.#set.clear();
  }
}
