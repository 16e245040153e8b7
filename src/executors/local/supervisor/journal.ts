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
  /**
   * The task stands by, in this boot of the machine. The record that says it starts reaches only the kernel before it
   * does, so in a later boot nobody can tell whether it has.
   */
  readonly standbyIn?: string;
  /** How to find the task's processes, from just before the first exists until the last has gone. */
  readonly traits?: FamilyMarkers;
  readonly startedAtMs?: number;
  readonly wasStopped?: boolean;
  readonly end?: TaskEnd & { readonly atMs: number };
}

/** A task's latest line replaces its earlier ones. A line with only an id removes the task. */
type Line = JournalEntry | string;

/**
 * The tasks that were started and are not forgotten. What is written has reached the kernel, so it survives the death of
 * any process. A new task is on the disk before it starts, so not even a power cut makes it start twice. The rest
 * follows within a second, and a task whose end a power cut takes is Lost.
 */
export class Journal {
  readonly #records = new Map<string, JournalEntry>();
  /** The file is opened by the first write, which rewrites what an earlier supervisor left. */
  #file: number | undefined;
  #lines = 0;
  #unwritten = "";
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

  /** Records new tasks at once, and resolves when they are on the disk. If it rejects, nothing is recorded. */
  async add(...records: JournalEntry[]): Promise<void> {
    try {
      for (const record of records) this.update(record);
      this.write();
      await this.#sync();
    } catch (error) {
      for (const record of records) if (this.get(record.id) === record) this.remove(record.id);
      throw new Error(`the supervisor cannot write its journal: ${messageOf(error)}`);
    }
  }

  /** Records what has happened. It goes into the next write, which comes within a second. */
  update(record: JournalEntry): void {
    this.#append(record);
  }

  remove(id: string): void {
    if (this.#records.has(id)) this.#append(id);
  }

  /** Gives the kernel all that has been recorded, or throws. */
  write(): void {
    const [text, wasBehind] = [this.#unwritten, this.#behind];
    if (text === "" && !wasBehind) return;
    const file = wasBehind || this.#lines > 4 * this.#records.size + SPARE_LINES ? undefined : this.#file;
    this.#unwritten = "";
    this.#behind = true;
    if (file === undefined) this.#rewrite();
    else writeFileSync(file, text);
    this.#behind = false;
  }

  /** Like `write`, and tells whether the file now has everything. What the disk refuses is written later. */
  flush(): boolean {
    const wasBehind = this.#behind;
    try {
      this.write();
    } catch (error) {
      if (!wasBehind) console.error(`cannot write the journal: ${messageOf(error)}`);
    }
    return !this.#behind;
  }

  #apply(line: Line | undefined): void {
    if (typeof line === "string") this.#records.delete(line);
    else if (line?.id) this.#records.set(line.id, line);
  }

  #append(line: Line): void {
    this.#apply(line);
    this.#unwritten += `${JSON.stringify(line)}\n`;
    this.#lines++;
    this.#syncTimer ??= setTimeout(() => {
      this.#syncTimer = undefined;
      if (this.flush()) void this.#sync();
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
