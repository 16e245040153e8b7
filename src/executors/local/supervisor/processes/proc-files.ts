// Reads the files of /proc. A process may end at any moment, so what cannot be read is empty.
import { closeSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";

const scratch = Buffer.allocUnsafe(16 * 1024);

/** Reads a small file. It allocates no buffer, unlike readFileSync, and runs several times for each task. */
export function readSmall(path: string, length = scratch.length, position: bigint | null = null): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    return scratch.toString("latin1", 0, readSync(file, scratch, 0, length, position));
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Gives a reader of a small file that is read after each task, and so is opened only once. */
export function keptOpen(path: string): () => string {
  let file: number | undefined;
  return () => {
    try {
      file ??= openSync(path, "r");
      return scratch.toString("latin1", 0, readSync(file, scratch, 0, scratch.length, 0));
    } catch {
      return "";
    }
  };
}

export function linkOf(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

export function threadsOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`);
  } catch {
    return [];
  }
}

/** Returns the first 32 signals of one of the sets in a `status` file, as bits. */
export function signalSet(status: string, set: "Blk" | "Ign" | "Cgt"): number {
  const [, lowBits = "0"] = new RegExp(`^Sig${set}:\\s*\\w*(\\w{8})$`, "m").exec(status) ?? [];
  return Number.parseInt(lowBits, 16);
}
