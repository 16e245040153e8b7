import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, readSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { hashOf } from "../../files/chunks.ts";
import { writePrivateFile } from "../../home/home.ts";
import { CHUNK_BYTES } from "../../model/files.ts";
import { explaining, type FoundFile } from "./scan.ts";

/** A file that changed this recently may change again with no sign in its times, on a file system with a coarse clock. */
const UNSETTLED_MS = 2_000;
const UNUSED_FOR_MS = 30 * 24 * 3_600_000;

/** For each path, how its file looked, and the hashes of its chunks then. */
type Known = Map<string, readonly [looks: string, chunks: string[]]>;

/** Remembers the hashes of a folder's files between commands, so that only those that have changed are read again. */
export class HashCache {
  readonly #file: string;
  readonly #before: Known;
  readonly #now: Known = new Map();
  readonly #buffer = Buffer.allocUnsafe(CHUNK_BYTES);

  constructor(
    cacheFolder: string,
    private readonly root: string,
  ) {
    this.#file = join(cacheFolder, "hashes", hashOf(root));
    this.#before = ignoringFaults(() => new Map(JSON.parse(readFileSync(this.#file, "utf8")))) ?? new Map();
  }

  chunksOf({ path, size, stats }: FoundFile): string[] {
    const looks = `${size} ${stats.ino} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const isSettled = Date.now() - stats.ctimeMs > UNSETTLED_MS;
    const known = this.#before.get(path);
    const chunks = known?.[0] === looks ? known[1] : [];
    for (let offset = chunks.length * CHUNK_BYTES; offset < size; offset += CHUNK_BYTES) {
      chunks.push(hashOf(readChunk(join(this.root, path), offset, this.#buffer.subarray(0, size - offset))));
    }
    if (isSettled) this.#now.set(path, [looks, chunks]);
    return chunks;
  }

  /** Has the file read anew next time. */
  forget(path: string): void {
    this.#now.delete(path);
  }

  save(): void {
    const folder = dirname(this.#file);
    ignoringFaults(() => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writePrivateFile(this.#file, JSON.stringify([...this.#now]));
      const others = readdirSync(folder).map((name) => join(folder, name));
      for (const path of others) if (statSync(path).mtimeMs < Date.now() - UNUSED_FOR_MS) rmSync(path);
    });
  }
}

/** Fills the buffer from that place in the file, as far as the file goes. */
export function readChunk(path: string, offset: number, buffer: Buffer): Buffer {
  return explaining(path, () => {
    const file = openSync(path, "r");
    try {
      return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
    } finally {
      closeSync(file);
    }
  });
}

/** The cache only saves time, so a home that is read-only or damaged is no reason to fail. */
function ignoringFaults<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
