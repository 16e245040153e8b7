import { foldersAbove } from "../../model/files.ts";

interface Placed {
  readonly path: string;
  readonly type: string;
}

/** The paths of a tree that is being put together. It keeps any entry from lying under a link or a file. */
export class Layout {
  readonly #isFolder = new Map<string, boolean>();

  /** Returns the path of what is in the entry's way. A folder is not in the way of the same folder. */
  obstacleTo({ path, type }: Placed): string | undefined {
    const isTaken = this.#isFolder.has(path) && !(type === "folder" && this.#isFolder.get(path));
    return isTaken ? path : foldersAbove(path).find((folder) => this.#isFolder.get(folder) === false);
  }

  /** Takes the entry's path, unless something is in its way. */
  take(entry: Placed): boolean {
    if (this.obstacleTo(entry) !== undefined) return false;
    for (const folder of foldersAbove(entry.path)) this.#isFolder.set(folder, true);
    this.#isFolder.set(entry.path, entry.type === "folder");
    return true;
  }
}
