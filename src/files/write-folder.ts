import { randomUUID } from "node:crypto";
import { constants, copyFile, lstat, mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { MusterError } from "../model/errors.ts";
import { entryPath, type FileEntries, type FileEntry, foldersAbove } from "../model/files.ts";
import { quote } from "../model/wording.ts";
import { codeOf } from "../runtime/system-error.ts";

/**
 * Writes files into a folder, which is made if need be, and never outside it: no link under the folder is followed,
 * whether it came in the stream or was there before. A file that is there is replaced, and never left half written.
 */
export async function writeFolder(root: string, entries: FileEntries): Promise<void> {
  const writer = new FolderWriter(root);
  // A stream that fails before its first entry leaves nothing behind.
  let made: Promise<unknown> | undefined;
  for await (const entry of entries) {
    made ??= mkdir(root, { recursive: true });
    await made;
    await writer.write(entry);
  }
  await (made ?? mkdir(root, { recursive: true }));
}

class FolderWriter {
  /** The paths that are known to be real folders. Nothing that is written can replace one. */
  readonly #folders = new Set([""]);
  readonly #files = new Set<string>();

  constructor(private readonly root: string) {}

  async write(entry: FileEntry): Promise<void> {
    const path = entryPath(entry.path);
    if (entry.type === "unreadable") throw new MusterError("Conflict", `cannot read ${quote(path)}: ${entry.cause}`);
    for (const folder of foldersAbove(path)) await this.#ensureFolder(folder);
    if (entry.type === "folder") return this.#ensureFolder(path);
    if (this.#folders.has(path)) throw this.#inTheWay(path, "a folder");
    const full = join(this.root, path);
    const draft = join(dirname(full), `.muster-${randomUUID()}`);
    try {
      if (entry.type === "file") await writeFile(draft, entry.content, { flag: "wx", mode: entry.mode });
      else if (entry.type === "link") await symlink(entry.target, draft);
      else await copyFile(this.#written(entry.original), draft, constants.COPYFILE_EXCL);
      await rename(draft, full);
    } catch (error) {
      await rm(draft, { force: true });
      throw codeOf(error) === "EISDIR" ? this.#inTheWay(path, "a folder") : error;
    }
    if (entry.type === "link") this.#files.delete(path);
    else this.#files.add(path);
  }

  async #ensureFolder(path: string): Promise<void> {
    if (this.#folders.has(path)) return;
    const full = join(this.root, path);
    await mkdir(full).catch(async (error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
      const found = await lstat(full);
      if (!found.isDirectory()) throw this.#inTheWay(path, found.isSymbolicLink() ? "a link" : "a file");
    });
    this.#folders.add(path);
  }

  #written(path: string): string {
    if (this.#files.has(path)) return join(this.root, path);
    throw new MusterError("Invalid", `a hard link leads to ${quote(path)}, which is no file of the archive`);
  }

  #inTheWay(path: string, what: string): MusterError {
    return new MusterError("Conflict", `${quote(join(this.root, path))} is ${what}, and is in the way`);
  }
}
