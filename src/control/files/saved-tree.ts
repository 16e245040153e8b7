import { posix } from "node:path";
import { foldersAbove, joinPaths, pathWithin } from "../../model/files.ts";
import type { StoredEntry } from "./trees.ts";

const MOST_LINKS_FOLLOWED = 40;

/** The entries of one task's outputs, as a folder in which paths are looked up. */
export class SavedTree {
  readonly #byPath: ReadonlyMap<string, StoredEntry>;

  constructor(readonly entries: readonly StoredEntry[]) {
    this.#byPath = new Map(entries.map((entry) => [entry.path, entry]));
  }

  /** Returns what is at a path, named from there. A link to a saved file outside of that becomes the file. */
  at(path: string): StoredEntry[] {
    const root = this.#resolve(path);
    return this.entries.flatMap((entry) => {
      const within = pathWithin(root, entry.path);
      if (within === undefined) return [];
      const leadsOut = entry.type === "link" && pathWithin(root, linkDestination(entry)) === undefined;
      const found = leadsOut ? this.#byPath.get(this.#resolve(entry.path)) : undefined;
      return { ...(found?.type === "file" ? found : entry), path: within };
    });
  }

  #resolve(path: string): string {
    let resolved = path;
    for (let followed = 0; followed < MOST_LINKS_FOLLOWED; followed++) {
      const steps = [...foldersAbove(resolved), resolved].map((step) => this.#byPath.get(step));
      const link = steps.find((entry) => entry?.type === "link");
      if (!link) break;
      resolved = joinPaths(linkDestination(link), pathWithin(link.path, resolved) ?? "");
    }
    return resolved;
  }
}

/** Where a link leads. That starts with "/" or ".." if it is outside the folder that the link's path is from. */
export function linkDestination({ path, target }: { readonly path: string; readonly target: string }): string {
  if (posix.isAbsolute(target)) return target;
  return posix.join(posix.dirname(path), target, ".").replace(/^\.$/, "");
}
