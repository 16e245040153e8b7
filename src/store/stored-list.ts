import { createHash } from "node:crypto";
import type { Collections } from "./collections.ts";
import { LISTS, PIECES } from "./swarms.ts";

const MEAN_PIECE = 256;
const LONGEST_PIECE = 1024;

/** A stored list of distinct strings, in order. A change writes only the pieces that it touches. */
export class StoredList {
  constructor(
    readonly name: string,
    public items: readonly string[] = [],
    private pieces: readonly string[] = [],
  ) {}

  /** Gives a way to get each list by its name. One that was never stored is empty. */
  static load(collections: Collections): (name: string) => StoredList {
    const contents = new Map(collections.all(PIECES).map(({ name, items }) => [name, items]));
    const lists = new Map(collections.all(LISTS).map(({ name, pieces }) => [name, pieces]));
    return (name) => {
      const pieces = lists.get(name) ?? [];
      const items = pieces.flatMap((digest) => contents.get(`${name}/${digest}`) ?? []);
      return new StoredList(name, items, pieces);
    };
  }

  set(collections: Collections, items: readonly string[]): void {
    if (items.length === 0 && this.items.length === 0) return;
    const stale = new Set(this.pieces);
    const pieces = cut(items).map((piece) => {
      const digest = createHash("sha256").update(JSON.stringify(piece)).digest("base64url").slice(0, 22);
      const name = `${this.name}/${digest}`;
      if (!stale.delete(digest)) collections.set(PIECES, name, { name, items: piece });
      return digest;
    });
    for (const digest of stale) collections.set(PIECES, `${this.name}/${digest}`, undefined);
    collections.set(LISTS, this.name, pieces.length > 0 ? { name: this.name, pieces } : undefined);
    this.items = items;
    this.pieces = pieces;
  }
}

/** Where a piece ends depends on the item and not on its position, so an insertion shifts no later piece. */
function cut(items: readonly string[]): string[][] {
  const pieces: string[][] = [];
  let start = 0;
  items.forEach((item, at) => {
    if (hash(item) % MEAN_PIECE !== 0 && at + 1 - start < LONGEST_PIECE && at + 1 < items.length) return;
    pieces.push(items.slice(start, at + 1));
    start = at + 1;
  });
  return pieces;
}

/** The FNV-1a hash, without its weak low bits. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return value >>> 12;
}
