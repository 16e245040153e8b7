import { closeSync, existsSync, mkdirSync, openSync, rmSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../../model/errors.ts";
import type { TaskRef } from "../../contract.ts";
import { segmentPath } from "./layout.ts";

const SEGMENTS = 4;

/** Writes one task's log. Past the cap it keeps the first segment and the latest three. */
export class LogWriter {
  readonly #dataDir: string;
  readonly #task: TaskRef;
  readonly #segmentBytes: number;
  #file: number | undefined;
  #size = 0;
  #lostBytes = 0;
  #fault = "";

  constructor(dataDir: string, task: TaskRef, maxBytes: number) {
    this.#dataDir = dataDir;
    this.#task = task;
    this.#segmentBytes = Math.floor(maxBytes / SEGMENTS);
  }

  /** The offset of the next byte. */
  get size(): number {
    return this.#size;
  }

  /** What the disk did not take, in words. */
  get loss(): string | undefined {
    return this.#lostBytes > 0 ? `${this.#lostBytes} bytes of output could not be saved: ${this.#fault}` : undefined;
  }

  /** Never throws: a full disk costs output, and not the task. */
  write(data: Uint8Array): void {
    let done = 0;
    try {
      while (done < data.length) {
        const room = this.#segmentBytes - (this.#size % this.#segmentBytes);
        this.#file ??= this.#openSegment();
        const written = writeSync(this.#file, data, done, Math.min(room, data.length - done));
        done += written;
        this.#size += written;
        if (written === room) this.close();
      }
    } catch (error) {
      this.#lostBytes += data.length - done;
      this.#fault = messageOf(error);
    }
  }

  close(): void {
    const file = this.#file;
    this.#file = undefined;
    try {
      if (file !== undefined) closeSync(file);
    } catch (error) {
      console.error(`cannot close the log of ${this.#task.id}: ${messageOf(error)}`);
    }
  }

  #openSegment(): number {
    const dropped = this.#size - (SEGMENTS - 1) * this.#segmentBytes;
    if (dropped > 0) rmSync(segmentPath(this.#dataDir, this.#task, dropped), { force: true });
    const path = segmentPath(this.#dataDir, this.#task, this.#size);
    makeFolder(dirname(path));
    return openSync(path, "w", 0o600);
  }
}

/** Node's own recursive mkdir never returns once the current directory has been deleted. */
function makeFolder(path: string): void {
  if (existsSync(path)) return;
  if (dirname(path) !== path) makeFolder(dirname(path));
  mkdirSync(path, { mode: 0o700 });
}
