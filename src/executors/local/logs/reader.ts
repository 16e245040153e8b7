import { type FileHandle, open, readdir } from "node:fs/promises";
import type { Output, TaskRef } from "../../contract.ts";
import { ignoreMissing } from "../system-error.ts";
import { laterSegmentsFolder, segmentPath } from "./layout.ts";

const CHUNK_BYTES = 64 * 1024;

/** Reads a log that may be growing, and losing segments, meanwhile. */
export class LogReader {
  readonly #dataDir: string;
  readonly #task: TaskRef;
  readonly #buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  #file: FileHandle | undefined;
  #segment = 0;
  #offset = 0;

  constructor(dataDir: string, task: TaskRef) {
    this.#dataDir = dataDir;
    this.#task = task;
  }

  /** From where the last call stopped, through all that was written before this one. */
  async *readOn(): AsyncIterable<Output> {
    // Listed first, because a segment is whole once a later one exists.
    const names = (await readdir(laterSegmentsFolder(this.#dataDir, this.#task)).catch(ignoreMissing)) ?? [];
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
    this.#file ??= await open(segmentPath(this.#dataDir, this.#task, this.#segment)).catch(ignoreMissing);
    while (this.#file) {
      const offset = this.#offset;
      const { bytesRead } = await this.#file.read(this.#buffer, 0, CHUNK_BYTES, offset - this.#segment);
      if (bytesRead === 0) return;
      this.#offset += bytesRead;
      yield { offset, data: Buffer.from(this.#buffer.subarray(0, bytesRead)) };
    }
  }
}
