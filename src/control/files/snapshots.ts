import { createHash } from "node:crypto";
import type { Actor } from "../../auth/actor.ts";
import { errorAt, MusterError, mapAll } from "../../model/errors.ts";
import {
  checkSnapshotSize,
  entryPath,
  FILE_LIMITS,
  type FileEntries,
  type Sized,
  totalSize,
} from "../../model/files.ts";
import { jsonPieces } from "../../model/pieces.ts";
import {
  type ListedEntry,
  type SnapshotAnswer,
  type Storage,
  snapshotOf,
  usesFiles,
} from "../../model/schemas/files.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import type { Item } from "../../model/schemas/manifest.ts";
import { quote } from "../../model/wording.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import { inSlices, Slice } from "../../runtime/slices.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import { batches } from "../../store/tables.ts";
import { type FileDeps, UPLOAD_LIFE_MS } from "./chunk-store.ts";
import type { ChunkWriter } from "./chunk-writer.ts";
import type { Collector } from "./collector.ts";
import { Layout } from "./layout.ts";
import { TreeBuilder } from "./tree-builder.ts";
import type { Trees } from "./trees.ts";

/** Each upload holds a few chunks in memory, so a user's further ones wait their turn. */
const UPLOADS_AT_ONCE = 4;

/** Takes users' uploads, and makes snapshots of them. A snapshot is its uploader's alone, whoever learns its id. */
export class Snapshots {
  readonly #uploads = new Map<string, Semaphore>();

  constructor(
    private readonly deps: FileDeps,
    private readonly trees: Trees,
    private readonly collector: Collector,
  ) {}

  async storage({ user }: Actor): Promise<Storage> {
    return { used: await this.trees.chunks.bytesOf(user), limits: this.deps.fileLimits };
  }

  /** Makes a snapshot from a listing if the actor has all of its chunks, and otherwise says which they must upload. */
  async fromListing({ user }: Actor, listed: readonly ListedEntry[]): Promise<SnapshotAnswer> {
    const { clock, fileLimits } = this.deps;
    const { entries, files, hashes } = await inSlices(clock, checked(listed));
    checkSnapshotSize(files, fileLimits.snapshot);
    return this.#uploading(user, async (writer) => {
      const missing: string[] = [];
      const slice = new Slice(clock);
      for (const some of batches(hashes)) {
        missing.push(...(await writer.reuse(some)));
        if (slice.isOver) await slice.next();
      }
      const lacking = await inSlices(clock, filesLacking(writer, files));
      if (lacking.length === 0) return this.#make(writer, entries);
      await this.#claimRoom(writer, lacking);
      return { missing };
    });
  }

  fromArchive({ user }: Actor, entries: FileEntries): Promise<SnapshotAnswer> {
    return this.#uploading(user, async (writer) => {
      const builder = new TreeBuilder(writer);
      for await (const entry of entries) {
        if (entry.type === "unreadable") throw new MusterError("Invalid", `${quote(entry.path)}: ${entry.cause}`);
        if (builder.entries.length === FILE_LIMITS.entries) throw tooMany(`${FILE_LIMITS.entries} files and folders`);
        if (entry.type === "file") await this.#claimRoom(writer, [entry]);
        if (entry.type === "file" && builder.bytes + entry.size > this.deps.fileLimits.snapshot)
          checkSnapshotSize([...builder.files, entry], this.deps.fileLimits.snapshot);
        if (!(await builder.add(entry))) throw misplaced(entry.path);
        if (builder.layout.excess) throw tooMany(builder.layout.excess);
      }
      checkSnapshotSize(builder.files, this.deps.fileLimits.snapshot);
      return this.#make(writer, builder.entries);
    });
  }

  /** Stores the content of the archive's files, whatever they are called. */
  addChunks({ user }: Actor, entries: FileEntries): Promise<void> {
    return this.#uploading(user, async (writer) => {
      for await (const entry of entries) {
        if (entry.type !== "file") continue;
        await this.#claimRoom(writer, [entry]);
        await writer.write(entry.content);
      }
      await writer.finish();
    });
  }

  /** Throws unless each job's snapshot is the actor's own. It is then kept for long enough to make the job. */
  async claim({ user }: Actor, items: readonly Item<ValidJob>[]): Promise<void> {
    if (items.some(({ manifest }) => usesFiles(manifest.spec))) this.trees.chunks.checkUsable("Unsupported");
    const owned = new Set<string>();
    for (const id of new Set(items.flatMap(({ manifest }) => snapshotOf(manifest.spec) ?? []))) {
      this.collector.spare(id);
      const tree = await this.trees.chunks.exclusively(() => this.deps.history.files.tree(id));
      if (tree?.owner === user) owned.add(id);
    }
    mapAll(items, ({ manifest: { spec }, path }) => {
      if (spec.files === undefined || owned.has(snapshotOf(spec) ?? "")) return;
      const why =
        typeof spec.files === "string" ? "the server cannot read a folder of yours" : "you have no such snapshot";
      throw errorAt(
        "Invalid",
        [...path, "spec", "files"],
        `${why}; muster submit uploads the folder that "files" names`,
      );
    });
  }

  #uploading<Result>(user: string, work: (writer: ChunkWriter) => Promise<Result>): Promise<Result> {
    this.trees.chunks.checkUsable("Unsupported");
    const uploads = this.#uploads.get(user) ?? new Semaphore(UPLOADS_AT_ONCE);
    this.#uploads.set(user, uploads);
    return uploads.run(() => this.trees.writing(user, work));
  }

  async #claimRoom(writer: ChunkWriter, files: readonly Sized[]): Promise<void> {
    if (!(await writer.claimRoom(totalSize(files)))) throw await this.trees.chunks.overTotal(writer.owner, files);
  }

  /** The same files give the same id, so `apply` knows a job whose folder has not changed. */
  async #make(writer: ChunkWriter, entries: readonly ListedEntry[]): Promise<SnapshotAnswer> {
    const { committer, clock } = this.deps;
    const id = await inSlices(clock, idOf(writer.owner, entries));
    const add = await this.trees.prepare(writer, { id, source: id }, entries);
    await this.trees.chunks.exclusively(() => committer.durably(() => add(clock.now() + UPLOAD_LIFE_MS)));
    return { snapshot: id, missing: [] };
  }
}

type ListedFile = Extract<ListedEntry, { type: "file" }>;

function* checked(
  listed: readonly ListedEntry[],
): Steps<{ entries: ListedEntry[]; files: ListedFile[]; hashes: string[] }> {
  const [layout, hashes] = [new Layout(), new Set<string>()];
  const entries = yield* mapInSteps(listed, (written) => {
    const entry = { ...written, path: entryPath(written.path) };
    if (entry.path === "" || !layout.take(entry)) throw misplaced(written.path);
    if (layout.excess) throw tooMany(layout.excess);
    if (entry.type === "file") for (const hash of entry.chunks) hashes.add(hash);
    return entry;
  });
  return { entries, files: entries.filter((entry) => entry.type === "file"), hashes: [...hashes] };
}

/** The files of which the owner lacks a chunk. It throws if another's size is not that of its chunks. */
function* filesLacking(writer: ChunkWriter, files: readonly ListedFile[]): Steps<ListedFile[]> {
  const lacking: ListedFile[] = [];
  for (const file of files) {
    if (!file.chunks.every((hash) => writer.has(hash))) lacking.push(file);
    else if (totalSize(file.chunks.map((hash) => writer.placeOf(hash))) !== file.size) {
      throw new MusterError("Invalid", `the size of ${quote(file.path)} is not that of its chunks`);
    }
    yield;
  }
  return lacking;
}

function* idOf(owner: string, entries: readonly ListedEntry[]): Steps<string> {
  const hash = createHash("sha256");
  yield* mapInSteps(jsonPieces([owner, entries]), (piece) => hash.update(piece));
  return hash.digest("hex");
}

function tooMany(limit: string): MusterError {
  return new MusterError("TooLarge", `a snapshot may have at most ${limit}`);
}

function misplaced(path: string): MusterError {
  return new MusterError("Invalid", `${quote(path)} is given twice, or lies under a link or a file`);
}
