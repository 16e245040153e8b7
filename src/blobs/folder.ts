import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, rename, rm, rmdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { MusterError } from "../model/errors.ts";
import { causeOf, ignoreMissing } from "../runtime/system-error.ts";
import { type BlobRange, type BlobStore, type ListedBlob, logFolder } from "./blob-store.ts";

/** Blobs as the files of a folder, which replicas can share over a network file system. */
export class FolderBlobStore implements BlobStore {
  constructor(private readonly root: string) {}

  /** A draft that a crash leaves is listed like any blob, and so is collected as one that nothing refers to. */
  put(key: string, data: Uint8Array): Promise<void> {
    const path = join(this.root, key);
    const draft = `${path}.${randomUUID()}`;
    return this.#explaining("write to", async () => {
      const made = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      try {
        await writeFile(draft, data, { mode: 0o600, flush: true });
        await rename(draft, path);
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
      // A new name is durable only once the folder that holds it has been synced.
      for (let named = path; named.length >= (made ?? path).length; named = dirname(named)) await sync(dirname(named));
    });
  }

  get(key: string, range?: BlobRange): Promise<Buffer | undefined> {
    return this.#explaining("read", async () => {
      const file = await open(join(this.root, key)).catch(ignoreMissing);
      try {
        if (!range) return await file?.readFile();
        const read = await file?.read(Buffer.allocUnsafe(range.size), 0, range.size, range.offset);
        return read?.buffer.subarray(0, read.bytesRead);
      } finally {
        await file?.close();
      }
    });
  }

  has(key: string): Promise<boolean> {
    return this.#explaining("read", async () => (await stat(join(this.root, key)).catch(ignoreMissing)) !== undefined);
  }

  async delete(key: string): Promise<void> {
    const path = join(this.root, key);
    await this.#explaining("write to", () => rm(path, { force: true }));
    // Each job and task has a folder of logs, which goes with its last blob. Others stay, since a `put` may need them.
    if (!key.startsWith(logFolder())) return;
    for (const folder of [dirname(path), dirname(dirname(path))]) await rmdir(folder).catch(() => undefined);
  }

  async *list(folder: string): AsyncGenerator<ListedBlob> {
    const names = await this.#explaining("read", () => readdir(join(this.root, folder)).catch(ignoreMissing));
    for (const key of names?.map((name) => `${folder}/${name}`) ?? []) {
      const stats = await this.#explaining("read", () => stat(join(this.root, key)).catch(ignoreMissing));
      if (stats?.isDirectory()) yield* this.list(key);
      else if (stats) yield { key, writtenAtMs: stats.mtimeMs };
    }
  }

  #explaining<Result>(verb: string, work: () => Promise<Result>): Promise<Result> {
    return work().catch((error: unknown) => {
      throw new MusterError("Unavailable", `cannot ${verb} the blob store: ${causeOf(error)}`);
    });
  }
}

async function sync(folder: string): Promise<void> {
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}
