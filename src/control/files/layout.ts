import { FILE_LIMITS } from "../../model/files.ts";

interface Placed {
  readonly path: string;
  readonly type: string;
  readonly target?: string;
}

/** The paths of a tree that is being put together. It keeps any entry from lying under a link or a file. */
export class Layout {
  readonly #isFolder = new Map<string, boolean>();
  #characters = 0;

  /** The limit of one stored tree that it has passed, if any. A folder counts even if only a path implies it. */
  get excess(): string | undefined {
    const { entries, pathsLength } = FILE_LIMITS;
    if (this.#isFolder.size > entries) return `${entries} files and folders`;
    return this.#characters > pathsLength ? `${pathsLength} characters in all paths` : undefined;
  }

  /** Returns the path of what is in the entry's way. A folder is not in the way of the same folder. */
  obstacleTo({ path, type }: Placed): string | undefined {
    if (this.#isFolder.has(path)) return type === "folder" && this.#isFolder.get(path) ? undefined : path;
    // Whatever is above a known path is a folder.
    let above = parentOf(path);
    while (above !== "" && !this.#isFolder.has(above)) above = parentOf(above);
    return above === "" || this.#isFolder.get(above) ? undefined : above;
  }

  /** Takes the entry's path, unless something is in its way. */
  take(entry: Placed): boolean {
    if (this.obstacleTo(entry) !== undefined) return false;
    const { path, type, target = "" } = entry;
    for (let above = parentOf(path); above !== "" && !this.#isFolder.has(above); above = parentOf(above)) {
      this.#isFolder.set(above, true);
    }
    this.#isFolder.set(path, type === "folder");
    this.#characters += path.length + target.length;
    return true;
  }
}

function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}
