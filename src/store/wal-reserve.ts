// The layout of a write-ahead log is part of SQLite's file format: https://sqlite.org/fileformat.html#the_write_ahead_log
import * as fs from "node:fs";
import { dirname } from "node:path";
import type Libsql from "libsql";
import { isDiskFull } from "../runtime/disk.ts";

const RESERVE = { leastBytes: 2 ** 18, mostBytes: 2 ** 23, shareOfDisk: 1 / 16 };
const WAL = { headerBytes: 32, saltsAt: 16 };
const FRAME = { headerBytes: 24, saltsAt: 8 };
const SALTS_BYTES = 8;

/** Disk space that ordinary commits leave alone, so that a server can start and delete jobs on a full disk. */
export interface Reserve {
  /** Commits may use the reserve until the work is done. */
  draw<Result>(work: () => Promise<Result>): Promise<Result>;
}

/**
 * Keeps the reserve as unused length at the end of the write-ahead log, which SQLite overwrites in place. A file that
 * was deleted to free space would not do, because a task that is still writing would take that space first.
 */
export class WalReserve implements Reserve {
  readonly #wal: string;
  /** A second name for the log, so that its blocks stay ours when SQLite deletes it at a clean stop. */
  readonly #link: string;
  readonly #bytes: number;
  #connection: Libsql.Database | undefined;
  #pageBytes = 0;
  #activeDraws = 0;
  #hasLent = false;

  constructor(private readonly path: string) {
    this.#wal = `${path}-wal`;
    this.#link = `${path}-reserve`;
    const { blocks, bsize } = fs.statfsSync(dirname(path));
    const share = Math.floor(blocks * bsize * RESERVE.shareOfDisk);
    this.#bytes = Math.min(Math.max(share, RESERVE.leastBytes), RESERVE.mostBytes);
  }

  /**
   * Brings back the last log before the database is opened. With its header blanked, that log counts as an empty one.
   */
  revive(): void {
    // A file that has yet another name is a log that somebody moved away with its database, and its commits count.
    if (fs.existsSync(this.#wal) || fs.statSync(this.#link, { throwIfNoEntry: false })?.nlink !== 1) return;
    try {
      fs.writeFileSync(this.#link, Buffer.alloc(WAL.headerBytes), { flag: "r+", flush: true });
      fs.renameSync(this.#link, this.#wal);
    } catch (error) {
      // A copy-on-write file system needs space even for that. Deleting the file frees some.
      if (!isDiskFull(error)) throw error;
      fs.rmSync(this.#link);
    }
  }

  guard(connection: Libsql.Database): void {
    this.#connection = connection;
    this.#pageBytes = this.#pragma("page_size").page_size ?? 0;
    // A checkpoint may have to grow the database by as much as the log holds, and the reserve must cover that.
    this.#pragma(`wal_autocheckpoint = ${Math.floor(this.#bytes / 2 / this.#pageBytes)}`);
    // A new database has no log until it is read.
    this.#pragma("schema_version");
    try {
      fs.rmSync(this.#link, { force: true });
      fs.linkSync(this.#wal, this.#link);
    } catch {
      // On a file system without hard links, the reserve does not outlast a clean stop.
    }
  }

  async draw<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#activeDraws++;
    try {
      return await work();
    } finally {
      this.#activeDraws--;
    }
  }

  /** Call this before each transaction. It throws if the transaction would have to use the reserve, and may not. */
  admit(): void {
    try {
      while (!this.#isUnused(this.#bytes)) fs.appendFileSync(this.#wal, Buffer.alloc(this.#bytes >> 2));
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      if (this.#checkpoint()) return;
      if (this.#activeDraws === 0) throw Object.assign(new Error("database or disk is full"), { code: "SQLITE_FULL" });
      this.#lendToDatabase();
    }
  }

  /** Says whether all of the log has reached the database, so that the next commit starts it over. */
  #checkpoint(): boolean {
    try {
      const { log, checkpointed } = this.#pragma("wal_checkpoint(passive)");
      this.#hasLent &&= log !== checkpointed;
      return log === checkpointed;
    } catch {
      // The database could not grow, and the log keeps its pages.
      return false;
    }
  }

  /** If the database itself has filled the disk, deleting rows frees nothing until it can take in the log. */
  #lendToDatabase(): void {
    // The file may have holes, so its blocks count and not its length.
    const needed = (this.#pragma("page_count").page_count ?? 0) * this.#pageBytes - allocatedBytes(this.path);
    // Space is lent only once, since whatever else is filling the disk may take it.
    if (this.#hasLent || needed <= 0 || !this.#isUnused(needed + (this.#bytes >> 2))) return;
    this.#hasLent = true;
    fs.truncateSync(this.#wal, fs.statSync(this.#wal).size - needed - this.#pageBytes);
    this.#checkpoint();
  }

  /**
   * Whether the log's last bytes hold no frame. The frames in use come first, and have the same salts as the header.
   */
  #isUnused(bytes: number): boolean {
    const frameBytes = FRAME.headerBytes + this.#pageBytes;
    const file = fs.openSync(this.#wal, "r");
    try {
      const frame = Math.floor((fs.fstatSync(file).size - bytes - WAL.headerBytes) / frameBytes);
      if (frame < 0) return false;
      const salts = saltsAt(file, WAL.saltsAt);
      return salts === 0n || salts !== saltsAt(file, WAL.headerBytes + frame * frameBytes + FRAME.saltsAt);
    } finally {
      fs.closeSync(file);
    }
  }

  #pragma(text: string): Partial<Record<string, number>> {
    return Object(this.#connection?.prepare(`pragma ${text}`).all([])[0]);
  }
}

function allocatedBytes(path: string): number {
  const { size, blocks } = fs.statSync(path);
  return Math.min(size, blocks * 512);
}

function saltsAt(file: number, position: number): bigint {
  const salts = Buffer.alloc(SALTS_BYTES);
  fs.readSync(file, salts, 0, SALTS_BYTES, position);
  return salts.readBigUInt64BE();
}
