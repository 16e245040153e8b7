import { statSync } from "node:fs";
import { type FileHandle, open, readdir } from "node:fs/promises";
import type { Output, TaskRef } from "../../contract.ts";
import { ignoreMissing } from "../system-error.ts";
import { laterSegmentsFolder, segmentPath } from "./layout.ts";

const CHUNK_BYTES = 64 * 1024;

/** Reads a log that may be growing, and losing segments, meanwhile. */
export class LogReader {
  readonly #dataDir: string;
  readonly #task: TaskRef;
  #buffer: Buffer | undefined;
  #file: FileHandle | undefined;
  #segment = 0;
  #offset = 0;

  constructor(dataDir: string, task: TaskRef) {
    this.#dataDir = dataDir;
    this.#task = task;
  }

  /** From where the last call stopped, through all that was written before this one. */
  async *readOn(): AsyncIterable<Output> {
    // Most logs have one segment or none, and asking is far cheaper than failing to open.
    const folder = laterSegmentsFolder(this.#dataDir, this.#task);
    // Listed first, because a segment is whole once a later one exists.
    const names = (isThere(folder) ? await readdir(folder).catch(ignoreMissing) : undefined) ?? [];
    const later = names.map(Number).filter((segment) => segment > this.#segment);
    yield* this.#readSegment();
    for (const segment of later.sort((a, b) => a - b)) {
      await this.close();
      this.#segment = segment;
      this.#offset = segment;
      yield* this.#readSegment();
    }
  }

  async close(): Promise<void> {
    await this.#file?.close();
    this.#file = undefined;
  }

  async *#readSegment(): AsyncIterable<Output> {
    const path = segmentPath(this.#dataDir, this.#task, this.#segment);
    this.#file ??= isThere(path) ? await open(path).catch(ignoreMissing) : undefined;
    while (this.#file) {
      const offset = this.#offset;
      this.#buffer ??= Buffer.allocUnsafe(CHUNK_BYTES);
      const { bytesRead } = await this.#file.read(this.#buffer, 0, CHUNK_BYTES, offset - this.#segment);
      if (bytesRead === 0) return;
      this.#offset += bytesRead;
      yield { offset, data: Buffer.from(this.#buffer.subarray(0, bytesRead)) };
    }
  }
}

function isThere(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false }) !== undefined;
}
