/** Sets of UIDs, by key. */
export class UidIndex {
  readonly #sets = new Map<string, Set<string>>();

  /** Returns a copy, so that the index may change meanwhile. */
  get(key: string): string[] {
    return [...(this.#sets.get(key) ?? [])];
  }

  has(key: string): boolean {
    return this.#sets.has(key);
  }

  keys(): Iterable<string> {
    return this.#sets.keys();
  }

  add(key: string, uid: string): void {
    this.#sets.get(key)?.add(uid) ?? this.#sets.set(key, new Set([uid]));
  }

  delete(key: string, uid: string): void {
    const set = this.#sets.get(key);
    if (set?.delete(uid) && set.size === 0) this.#sets.delete(key);
  }
}
