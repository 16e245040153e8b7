import {
  closeSync,
  fdatasync,
  fdatasyncSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { promisify } from "node:util";
import { messageOf } from "../../../model/errors.ts";
import { ignoreMissing } from "../../../runtime/system-error.ts";
import type { TaskEnd, TaskRef } from "../../contract.ts";
import { parseLine } from "../protocol.ts";
import type { FamilyMarkers } from "./processes/family.ts";

const PATH = "journal";
const SYNC_AFTER_MS = 1_000;
const SPARE_LINES = 20_000;

const syncFile = promisify(fdatasync);

/** What the journal keeps of a task. It never includes a command or a variable. */
export interface JournalEntry extends TaskRef {
  /** How to find the task's processes, from just before the first exists until the last has gone. */
  readonly traits?: FamilyMarkers;
  readonly startedAtMs?: number;
  readonly wasStopped?: boolean;
  readonly end?: TaskEnd & { readonly atMs: number };
}

/** A task's latest line replaces its earlier ones. A line with only an id removes the task. */
type Line = JournalEntry | string;

/**
 * The tasks that were started and are not forgotten. A write reaches the kernel at once, so it survives the death of
 * any process. A new task is on the disk before it starts, so not even a power cut makes it start twice. What else is
 * written follows within a second, and a task whose end a power cut takes is Lost.
 */
export class Journal {
  readonly #records = new Map<string, JournalEntry>();
  /** The file is opened by the first write, which rewrites what an earlier supervisor left. */
  #file: number | undefined;
  #lines = 0;
  /** True if the file lacks something or ends in half a line, so it must be written anew. */
  #behind = false;
  #syncTimer: NodeJS.Timeout | undefined;
  /** Settles when no sync is under way or waiting. */
  #lastSync: Promise<unknown> = Promise.resolve();
  /** A sync that has not begun, and so covers all that is written until it does. */
  #nextSync: Promise<void> | undefined;

  constructor() {
    try {
      // A power cut may leave a line that cannot be read.
      for (const text of readFileSync(PATH, "utf8").split("\n")) this.#apply(parseLine<Line>(text));
    } catch (error) {
      ignoreMissing(error);
    }
  }

  get(id: string): JournalEntry | undefined {
    return this.#records.get(id);
  }

  records(): JournalEntry[] {
    return [...this.#records.values()];
  }

  /** Records a new task at once, and resolves when that is on the disk. If it rejects, nothing is recorded. */
  async add(record: JournalEntry): Promise<void> {
    try {
      this.#write(record);
      await this.#sync();
    } catch (error) {
      this.#records.delete(record.id);
      throw new Error(`the supervisor cannot write its journal: ${messageOf(error)}`);
    }
  }

  /** Records what has happened. If the disk refuses, it is kept in memory and written later. */
  update(record: JournalEntry): void {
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
    this.#syncTimer ??= setTimeout(() => {
      this.#syncTimer = undefined;
      void this.#sync();
    }, SYNC_AFTER_MS);
  }

  /** Tasks that start together share a sync, and the supervisor goes on working meanwhile. */
  #sync(): Promise<void> {
    if (this.#nextSync) return this.#nextSync;
    this.#nextSync = this.#lastSync.then(() => {
      this.#nextSync = undefined;
      return this.#file === undefined ? undefined : syncFile(this.#file);
    });
    this.#lastSync = this.#nextSync.catch(() => (this.#behind = true));
    return this.#nextSync;
  }

  #rewrite(): void {
    const draft = `${PATH}.draft`;
    const file = openSync(draft, "w", 0o600);
    try {
      const lines = this.records().map((record) => `${JSON.stringify(record)}\n`);
      writeFileSync(file, lines.join(""));
      fdatasyncSync(file);
      renameSync(draft, PATH);
      syncFolder();
    } catch (error) {
      closeSync(file);
      throw error;
    }
    const old = this.#file;
    this.#file = file;
    this.#lines = this.#records.size;
    if (old !== undefined) void this.#lastSync.then(() => closeSync(old));
  }
}

/** Syncs the folder, or else a power cut could bring back the file that a rename has replaced. */
function syncFolder(): void {
  const folder = openSync(".", "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
