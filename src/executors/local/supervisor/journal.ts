import { closeSync, fdatasync, fdatasyncSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { messageOf } from "../../../model/errors.ts";
import type { TaskEnd, TaskRef } from "../../contract.ts";
import { parseLine } from "../protocol.ts";
import { ignoreMissing } from "../system-error.ts";
import type { Traits } from "./processes/family.ts";

const PATH = "journal";
const SYNC_AFTER_MS = 1_000;
const SPARE_LINES = 20_000;

/** It never holds a command or a variable. */
export interface TaskRecord extends TaskRef {
  /** How to find its processes, from just before the first exists until the last has gone. */
  readonly traits?: Traits;
  readonly startedAtMs?: number;
  readonly end?: TaskEnd & { readonly atMs: number };
}

/** A task's latest line stands for it. An id alone removes it. */
type Line = TaskRecord | string;

/**
 * The tasks that were started and are not forgotten. A write reaches the kernel at once, so it survives the death of
 * any process, and reaches the disk about a second later.
 */
export class Journal {
  readonly #records = new Map<string, TaskRecord>();
  /** Opened by the first write, which rewrites what an earlier supervisor left. */
  #file: number | undefined;
  #lines = 0;
  /** The file lacks something or ends in half a line, so it must be written anew. */
  #behind = false;
  #sync: NodeJS.Timeout | undefined;

  constructor() {
    try {
      // A power cut may leave a line that cannot be read.
      for (const text of readFileSync(PATH, "utf8").split("\n")) this.#apply(parseLine<Line>(text));
    } catch (error) {
      ignoreMissing(error);
    }
  }

  get(id: string): TaskRecord | undefined {
    return this.#records.get(id);
  }

  records(): TaskRecord[] {
    return [...this.#records.values()];
  }

  /** Records a new task, or throws and records nothing. */
  add(record: TaskRecord): void {
    try {
      this.#write(record);
    } catch (error) {
      this.#records.delete(record.id);
      throw new Error(`the supervisor cannot write its journal: ${messageOf(error)}`);
    }
  }

  /** Records what has happened. If the disk refuses, it is kept in memory and written later. */
  update(record: TaskRecord): void {
    this.#writeEventually(record);
  }

  remove(id: string): void {
    this.#writeEventually(id);
  }

  /** Tries again what the disk refused, and tells whether the file now has everything. */
  flush(): boolean {
    if (this.#behind) this.#writeEventually(undefined);
    return !this.#behind;
  }

  #writeEventually(line: Line | undefined): void {
    const wasBehind = this.#behind;
    try {
      this.#write(line);
    } catch (error) {
      if (!wasBehind) console.error(`cannot write the journal: ${messageOf(error)}`);
    }
  }

  #apply(line: Line | undefined): void {
    if (typeof line === "string") this.#records.delete(line);
    else if (line?.id) this.#records.set(line.id, line);
  }

  #write(line: Line | undefined): void {
    this.#apply(line);
    const file = this.#behind || this.#lines > 4 * this.#records.size + SPARE_LINES ? undefined : this.#file;
    this.#behind = true;
    if (file === undefined) this.#rewrite();
    else this.#append(file, line);
    this.#behind = false;
  }

  #append(file: number, line: Line | undefined): void {
    writeFileSync(file, `${JSON.stringify(line)}\n`);
    this.#lines++;
    this.#sync ??= setTimeout(() => {
      this.#sync = undefined;
      if (this.#file === undefined) return;
      fdatasync(this.#file, (error) => {
        if (error) this.#behind = true;
      });
    }, SYNC_AFTER_MS);
  }

  #rewrite(): void {
    const draft = `${PATH}.draft`;
    const file = openSync(draft, "w", 0o600);
    try {
      const lines = this.records().map((record) => `${JSON.stringify(record)}\n`);
      writeFileSync(file, lines.join(""));
      fdatasyncSync(file);
      renameSync(draft, PATH);
    } catch (error) {
      closeSync(file);
      throw error;
    }
    const old = this.#file;
    this.#file = file;
    this.#lines = this.#records.size;
    if (old !== undefined) closeSync(old);
  }
}
