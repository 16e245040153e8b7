import { randomUUID } from "node:crypto";
import type { BlobStore } from "../../blobs/blob-store.ts";
import { hashOf } from "../../files/chunks.ts";
import { MusterError } from "../../model/errors.ts";
import { largestOf, type Sized, showBytes, totalSize } from "../../model/files.ts";
import type { FileLimits } from "../../model/schemas/file-config.ts";
import { KeyedLock } from "../../runtime/keyed-lock.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import type { StoredChunk } from "../../store/files.ts";
import type { Kernel } from "../kernel/index.ts";

/** What has been uploaded is kept this long for a job to refer to it. */
export const UPLOAD_LIFE_MS = 24 * 3_600_000;
export const CHUNK_FOLDER = "chunks";
const CHECKS_AT_ONCE = 16;
const IF_LOST = "an admin can put it back from a backup of the store";

export interface FileDeps extends Pick<Kernel, "clock" | "committer" | "history" | "log"> {
  readonly blobs: BlobStore;
  readonly fileLimits: FileLimits;
  /** Why this server must neither store nor read jobs' files, if that is so. */
  readonly whyNoFiles?: string;
}

/** The blobs that one piece of work counts on, and that nothing refers to yet. They are not collected meanwhile. */
export type Pins = Set<string>;

/** Each user's chunks, by hash. Users share none, so knowing a hash tells nobody what another user has. */
export class ChunkStore {
  readonly #lock = new KeyedLock();
  readonly #pins = new Set<Pins>();
  /** The room that each piece of work has claimed, and has not yet filled. */
  readonly #claims = new Map<Pins, { readonly owner: string; bytes: number }>();
  readonly #used = new Map<string, { bytes: number }>();

  constructor(private readonly deps: FileDeps) {}

  /** Runs work that reads or changes the index, while nothing is collected. */
  exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    const { failure } = this.deps.committer;
    return failure ? Promise.reject(failure) : this.#lock.run("", work);
  }

  /** With the code `Unavailable`, work waits for a server that has the files. */
  checkUsable(code: "Unavailable" | "Unsupported" = "Unavailable"): void {
    if (this.deps.whyNoFiles !== undefined) throw new MusterError(code, this.deps.whyNoFiles);
  }

  async pinning<Result>(work: (pins: Pins) => Promise<Result>): Promise<Result> {
    this.checkUsable();
    const pins: Pins = new Set();
    this.#pins.add(pins);
    try {
      return await work(pins);
    } finally {
      this.#claims.delete(pins);
      // A collection that has begun may have read the index before the work's tree was in it.
      void this.#lock.run("", async () => this.#pins.delete(pins));
    }
  }

  isPinned(blob: string): boolean {
    return [...this.#pins].some((pins) => pins.has(blob));
  }

  /** Finds those of the chunks that the owner has. After a restore, the index may name blobs that are gone. */
  async find(owner: string, hashes: readonly string[], pins: Pins): Promise<Map<string, StoredChunk>> {
    const { history, blobs } = this.deps;
    const unchecked = new Set<string>();
    const chunks = await this.exclusively(async () => {
      const found = await history.files.chunks(owner, hashes);
      for (const { blob } of found) if (!pins.has(blob)) unchecked.add(blob);
      for (const blob of unchecked) pins.add(blob);
      return found;
    });
    const checks = new Semaphore(CHECKS_AT_ONCE);
    await Promise.all(
      [...unchecked].map((blob) => checks.run(async () => (await blobs.has(blob)) || pins.delete(blob))),
    );
    return new Map(chunks.filter(({ blob }) => pins.has(blob)).map((chunk) => [chunk.hash, chunk]));
  }

  /** Stores chunks, given by hash, as one blob. It resolves once the index has them. */
  async put(owner: string, contents: readonly (readonly [string, Buffer])[], pins: Pins): Promise<StoredChunk[]> {
    const { blobs, committer, clock } = this.deps;
    const name = randomUUID();
    const key = `${CHUNK_FOLDER}/${name.slice(0, 2)}/${name}`;
    let size = 0;
    const chunks = contents.map(([hash, { length }]) => {
      size += length;
      return { hash, size: length, blob: key, offset: size - length };
    });
    const used = await this.#usedBy(owner);
    const buffers = contents.map(([, data]) => data);
    pins.add(key);
    await blobs.put(key, buffers.length === 1 && buffers[0] ? buffers[0] : Buffer.concat(buffers));
    await committer.durably(() => {
      used.bytes += size;
      const claim = this.#claims.get(pins);
      if (claim) claim.bytes = Math.max(claim.bytes - size, 0);
      committer.changes.files.addBlob({ key, owner, size }, chunks, clock.now() + UPLOAD_LIFE_MS);
    });
    return chunks;
  }

  /** Reads chunks that lie side by side in one blob, or nearly so. */
  async read(chunks: readonly StoredChunk[]): Promise<Buffer[]> {
    this.checkUsable();
    const [first, last] = [chunks[0], chunks.at(-1)];
    if (!first || !last) return [];
    const range = { offset: first.offset, size: last.offset + last.size - first.offset };
    const bytes = await this.deps.blobs.get(first.blob, range);
    if (!bytes) throw new MusterError("NotFound", `the blob store has lost ${first.blob}; ${IF_LOST}`);
    return chunks.map(({ offset, size, hash }) => {
      const data = bytes.subarray(offset - first.offset, offset - first.offset + size);
      if (hashOf(data) !== hash)
        throw new MusterError("NotFound", `the blob store has damaged ${first.blob}; ${IF_LOST}`);
      return data;
    });
  }

  async bytesOf(owner: string): Promise<number> {
    return (await this.#usedBy(owner)).bytes;
  }

  /** Takes room for the work, if there is that much. Others of the owner's that run beside it then cannot have it. */
  async claimRoom(owner: string, bytes: number, pins: Pins): Promise<boolean> {
    let taken = (await this.#usedBy(owner)).bytes;
    for (const claim of this.#claims.values()) if (claim.owner === owner) taken += claim.bytes;
    if (bytes > 0 && taken + bytes > this.deps.fileLimits.user) return false;
    this.#claims.set(pins, { owner, bytes: bytes + (this.#claims.get(pins)?.bytes ?? 0) });
    return true;
  }

  /** Returns the error for files that do not fit in the owner's total. */
  async overTotal(owner: string, files: readonly Sized[]): Promise<MusterError> {
    const has = `${owner} has ${showBytes(await this.bytesOf(owner))} stored and may have ${showBytes(this.deps.fileLimits.user)}`;
    const more = `${showBytes(totalSize(files))} more, of which the largest are ${largestOf(files)}`;
    const advice = "deleting jobs frees it, and an upload that no job uses goes after a day";
    return new MusterError("TooLarge", `${has}, which leaves no room for ${more}; ${advice}`);
  }

  /** Call this with the change that deletes the blobs, under `exclusively`. */
  noteDeleted(deleted: readonly { readonly owner: string; readonly size: number }[]): void {
    for (const [owner, used] of this.#used) used.bytes -= totalSize(deleted.filter((blob) => blob.owner === owner));
  }

  async #usedBy(owner: string): Promise<{ bytes: number }> {
    return (
      this.#used.get(owner) ??
      this.exclusively(async () => {
        const used = this.#used.get(owner) ?? { bytes: await this.deps.history.files.bytesOf(owner) };
        this.#used.set(owner, used);
        return used;
      })
    );
  }
}
