import type { Collection, Collections } from "../store/collections.ts";
import type { Committer } from "../store/committer.ts";

export const MOST_IN_LEDGER = 200;

/** A stored record of what people have done, which forgets its oldest entries. */
export class Ledger<Entry extends { readonly atMs: number }> {
  readonly #entries: Map<string, Entry>;

  constructor(
    private readonly committer: Committer,
    private readonly collection: Collection<Entry>,
    stored: Collections,
    private readonly keyOf: (entry: Entry) => string,
  ) {
    const oldestFirst = stored.all(collection).sort((a, b) => a.atMs - b.atMs);
    this.#entries = new Map(oldestFirst.map((entry) => [keyOf(entry), entry]));
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key);
  }

  /** Returns the entries, oldest first. */
  all(): Entry[] {
    return [...this.#entries.values()];
  }

  /** Adds an entry, in place of any with its key. */
  add(entry: Entry): void {
    const key = this.keyOf(entry);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    this.committer.changes.collections.set(this.collection, key, entry);
    for (const oldest of [...this.#entries.keys()].slice(0, -MOST_IN_LEDGER)) this.delete(oldest);
  }

  delete(key: string): void {
    if (this.#entries.delete(key)) this.committer.changes.collections.set(this.collection, key, undefined);
  }
}
