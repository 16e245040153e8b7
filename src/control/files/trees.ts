import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { MusterError } from "../../model/errors.ts";
import type { FileEntry } from "../../model/files.ts";
import { parseInSteps } from "../../model/parse-in-steps.ts";
import { jsonPieces } from "../../model/pieces.ts";
import type { ListedEntry } from "../../model/schemas/files.ts";
import { inSlices, Slice } from "../../runtime/slices.ts";
import { mapInSteps } from "../../runtime/steps.ts";
import type { StoredChunk, TreeRecord } from "../../store/files.ts";
import { readChunks } from "./chunk-reader.ts";
import type { ChunkStore, FileDeps } from "./chunk-store.ts";
import { ChunkWriter } from "./chunk-writer.ts";

/** A listing this short is kept in its tree's row, which saves a task with few outputs a second blob. */
const SHORT_LISTING = 2048;

type ListedFile = Extract<ListedEntry, { type: "file" }>;

/** An entry as its tree's listing has it. This shape is part of the format on disk. */
export type StoredEntry = Exclude<ListedEntry, ListedFile> | (Omit<ListedFile, "chunks"> & { chunks: StoredChunk[] });

/** Stores and reads trees: snapshots, and tasks' outputs. */
export class Trees {
  constructor(
    private readonly deps: FileDeps,
    readonly chunks: ChunkStore,
  ) {}

  /** Nothing that the writer has stored or found is collected until the work is over. */
  writing<Result>(owner: string, work: (writer: ChunkWriter) => Promise<Result>): Promise<Result> {
    return this.chunks.pinning((pins) => work(new ChunkWriter(this.chunks, owner, pins)));
  }

  /** Stores what is left of a tree's content, and its listing. It returns the change that adds the tree to the index. */
  async prepare(
    writer: ChunkWriter,
    tree: Omit<TreeRecord, "listing" | "owner">,
    entries: readonly ListedEntry[],
  ): Promise<(checkAtMs: number) => void> {
    await writer.finish();
    const { clock } = this.deps;
    const blobs = new Set<string>();
    const placesOf = (hashes: readonly string[]): StoredChunk[] => {
      const chunks = hashes.map((hash) => writer.placeOf(hash));
      for (const { blob } of chunks) blobs.add(blob);
      return chunks;
    };
    const place = (entry: ListedEntry): StoredEntry =>
      entry.type === "file" ? { ...entry, chunks: placesOf(entry.chunks) } : entry;
    const stored = await inSlices(clock, mapInSteps(entries, place));
    const text = Buffer.concat(
      await inSlices(
        clock,
        mapInSteps(jsonPieces(stored), (piece) => Buffer.from(piece)),
      ),
    );
    const own = text.length <= SHORT_LISTING ? [] : await writer.write([await promisify(gzip)(text, { level: 1 })]);
    await writer.finish();
    const record = { ...tree, owner: writer.owner, listing: own.length > 0 ? placesOf(own) : `${text}` };
    return (checkAtMs) => this.deps.committer.changes.files.addTree(record, [...blobs], checkAtMs);
  }

  /** A tree of another owner's is as good as none. */
  async entriesOf(id: string, owner?: string): Promise<StoredEntry[]> {
    const tree = await this.deps.history.files.tree(id);
    if (!tree || (owner ?? tree.owner) !== tree.owner)
      throw new MusterError("NotFound", "the files are no longer stored");
    const { listing } = tree;
    if (typeof listing === "string") return JSON.parse(listing);
    const parts: Buffer[] = [];
    for await (const part of readChunks(this.chunks, listing)) parts.push(part);
    const text = `${await promisify(gunzip)(Buffer.concat(parts))}`;
    return (await inSlices(this.deps.clock, parseInSteps(text))) as StoredEntry[];
  }

  /** Gives the entries their content. */
  async *open(entries: readonly StoredEntry[]): AsyncGenerator<FileEntry> {
    const source = readChunks(this.chunks, chunksIn(entries));
    const slice = new Slice(this.deps.clock);
    for (const entry of entries) {
      // Entries that have no content to be read would otherwise never let I/O in.
      if (slice.isOver) await slice.next();
      if (entry.type !== "file") {
        yield entry;
        continue;
      }
      const { chunks, ...file } = entry;
      let left = chunks.length;
      async function* content(): AsyncGenerator<Buffer> {
        while (left-- > 0) yield (await source.next()).value;
      }
      yield { ...file, content: content() };
      while (left-- > 0) await source.next();
    }
  }
}

function chunksIn(entries: readonly StoredEntry[]): StoredChunk[] {
  return entries.flatMap((entry) => (entry.type === "file" ? entry.chunks : []));
}
