import { chunksOf, hashOf } from "../../files/chunks.ts";
import { type Bytes, CHUNK_BYTES } from "../../model/files.ts";
import type { StoredChunk } from "../../store/files.ts";
import type { ChunkStore, Pins } from "./chunk-store.ts";

/** A chunk this large gets a blob of its own, and so is collected by itself. Smaller ones share one. */
const ALONE_BYTES = 1024 * 1024;
const BATCH_CHUNKS = 1000;
const BATCHES_AT_ONCE = 3;

/**
 * Stores content for one owner, apart from the chunks that they have already. Small chunks are packed together, so a
 * folder of many files costs few writes, and memory holds only a few batches at a time.
 */
export class ChunkWriter {
  readonly #stored = new Map<string, StoredChunk>();
  readonly #seen = new Set<string>();
  readonly #storing: Promise<void>[] = [];
  #batch = new Map<string, Buffer>();
  #batchBytes = 0;

  constructor(
    private readonly store: ChunkStore,
    readonly owner: string,
    private readonly pins: Pins,
  ) {}

  /** Returns the hashes of the content's chunks. They are stored by the time that `finish` resolves. */
  async write(content: Bytes): Promise<string[]> {
    const hashes: string[] = [];
    for await (const chunk of chunksOf(content)) {
      const hash = hashOf(chunk);
      hashes.push(hash);
      if (this.#seen.has(hash)) continue;
      if (this.#batchBytes + chunk.length > CHUNK_BYTES || this.#batch.size === BATCH_CHUNKS) await this.#flush();
      this.#seen.add(hash);
      this.#batch.set(hash, chunk);
      this.#batchBytes += chunk.length;
    }
    return hashes;
  }

  /** Says whether the owner has room for that much more, and if so keeps it for this writer. */
  claimRoom(bytes: number): Promise<boolean> {
    return this.store.claimRoom(this.owner, bytes, this.pins);
  }

  /** Takes chunks that the owner has already, and returns the hashes of those that they lack. */
  async reuse(hashes: readonly string[]): Promise<string[]> {
    const found = await this.store.find(this.owner, hashes, this.pins);
    for (const [hash, chunk] of found) this.#stored.set(hash, chunk);
    return hashes.filter((hash) => !found.has(hash));
  }

  async finish(): Promise<void> {
    await this.#flush();
    await Promise.all(this.#storing.splice(0));
  }

  has(hash: string): boolean {
    return this.#stored.has(hash);
  }

  placeOf(hash: string): StoredChunk {
    const chunk = this.#stored.get(hash);
    if (!chunk) throw new Error(`the chunk ${hash} has not been stored`);
    return chunk;
  }

  async #flush(): Promise<void> {
    if (this.#batch.size === 0) return;
    const storing = this.#store(this.#batch);
    // A failure is thrown when its turn comes to be awaited.
    storing.catch(() => undefined);
    [this.#batch, this.#batchBytes] = [new Map(), 0];
    if (this.#storing.push(storing) >= BATCHES_AT_ONCE) await this.#storing.shift();
  }

  async #store(batch: ReadonlyMap<string, Buffer>): Promise<void> {
    const missing = new Set(await this.reuse([...batch.keys()]));
    const fresh = [...batch].filter(([hash]) => missing.has(hash));
    const alone = fresh.filter(([, { length }]) => length >= ALONE_BYTES).map((chunk) => [chunk]);
    const packed = fresh.filter(([, { length }]) => length < ALONE_BYTES);
    const blobs = packed.length > 0 ? [...alone, packed] : alone;
    const stored = await Promise.all(blobs.map((contents) => this.store.put(this.owner, contents, this.pins)));
    for (const chunk of stored.flat()) this.#stored.set(chunk.hash, chunk);
  }
}
