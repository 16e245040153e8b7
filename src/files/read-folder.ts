import type { Stats } from "node:fs";
import { access, constants, lstat, open, readdir, readlink, stat } from "node:fs/promises";
import { join } from "node:path";
import { MusterError } from "../model/errors.ts";
import { type FileEntry, joinPaths } from "../model/files.ts";
import { quote } from "../model/wording.ts";
import { causeOf, codeOf } from "../runtime/system-error.ts";

const PIECE_BYTES = 1024 * 1024;

/** Node reads a name that is not UTF-8 with this character in it, and then cannot find the file by that name. */
export function hasLostName(path: string): boolean {
  return path.includes("\uFFFD");
}

/**
 * Yields a file, or a folder with all that is in it. The path itself may be a link, and no link under it is followed.
 * `shown` is what messages call it.
 */
export async function* readPath(root: string, shown = root): AsyncGenerator<FileEntry> {
  const stats = await stat(root).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR")
      throw new MusterError("NotFound", `there is no ${quote(shown)}`);
    return causeOf(error);
  });
  if (typeof stats === "string") yield { type: "unreadable", path: "", cause: stats };
  else yield* readEntry(root, "", stats);
}

async function* readEntry(root: string, path: string, known?: Stats): AsyncGenerator<FileEntry> {
  const full = join(root, path);
  let names: string[] = [];
  let entry: FileEntry | undefined;
  try {
    const stats = known ?? (await lstat(full));
    if (stats.isSymbolicLink()) {
      entry = { type: "link", path, target: await readlink(full) };
    } else if (stats.isDirectory()) {
      names = (await readdir(full)).sort();
      entry = { type: "folder", path };
    } else if (stats.isFile()) {
      await access(full, constants.R_OK);
      entry = { type: "file", path, size: stats.size, mode: stats.mode & 0o777, content: contentOf(full, stats.size) };
    }
  } catch (error) {
    // A program that is still running may remove a file at any time.
    if (codeOf(error) !== "ENOENT") entry = { type: "unreadable", path, cause: causeOf(error) };
    else if (hasLostName(path)) entry = { type: "unreadable", path, cause: "its name is not UTF-8" };
  }
  if (entry) yield entry;
  for (const name of names) yield* readEntry(root, joinPaths(path, name));
}

/** Yields the file as far as the size that it was listed with, since it may be growing. */
async function* contentOf(path: string, size: number): AsyncGenerator<Uint8Array> {
  if (size === 0) return;
  const file = await open(path);
  try {
    for (let left = size; left > 0; ) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(left, PIECE_BYTES)));
      if (bytesRead === 0) throw new Error(`${quote(path)} became shorter while it was read`);
      left -= bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}
