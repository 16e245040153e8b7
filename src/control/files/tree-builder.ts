import type { FileEntry, Sized } from "../../model/files.ts";
import type { ListedEntry } from "../../model/schemas/files.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import { Layout } from "./layout.ts";

/** Gathers the listing of a tree from a stream of files, and stores their content as it comes. */
export class TreeBuilder {
  readonly entries: ListedEntry[] = [];
  readonly #files = new Map<string, Extract<ListedEntry, { type: "file" }>>();
  readonly layout = new Layout();
  bytes = 0;

  constructor(private readonly writer: ChunkWriter) {}

  get files(): Sized[] {
    return [...this.#files.values()];
  }

  has(path: string): boolean {
    return this.#files.has(path);
  }

  /** Returns false for an entry that has no place: its path is taken or lies under a link, or its original is not there. */
  async add(entry: Exclude<FileEntry, { type: "unreadable" }>): Promise<boolean> {
    if (entry.path === "") return entry.type === "folder";
    const original = entry.type === "hardLink" ? this.#files.get(entry.original) : undefined;
    if ((entry.type === "hardLink" && !original) || !this.layout.take(entry)) return false;
    if (entry.type === "file") {
      const { content, ...file } = entry;
      this.#addFile({ ...file, chunks: await this.writer.write(content) });
    } else if (entry.type !== "hardLink") {
      this.entries.push(entry);
    } else if (original) {
      this.#addFile({ ...original, path: entry.path });
    }
    return true;
  }

  #addFile(file: Extract<ListedEntry, { type: "file" }>): void {
    this.entries.push(file);
    this.#files.set(file.path, file);
    this.bytes += file.size;
  }
}
