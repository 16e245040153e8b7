// The index of the blob store. A job refers to sources, a source is one or more trees, and a tree's content is chunks
// in blobs. A tree or a blob has a `check_at` for as long as it is not known that something refers to it.
import type { CompiledQuery, ExpressionBuilder, ExpressionWrapper, SqlBool } from "kysely";
import { BulkWrite } from "./bulk-write.ts";
import { batches, bodyOf, type Database, type Tables } from "./tables.ts";

/** Where a chunk is. */
export interface Place {
  readonly blob: string;
  readonly offset: number;
}

export interface StoredChunk extends Place {
  readonly hash: string;
  readonly size: number;
}

export interface BlobRecord {
  readonly key: string;
  readonly owner: string;
  readonly size: number;
}

/** A snapshot, or the outputs of one attempt of a task. */
export interface TreeRecord {
  /** A snapshot's id, or a task's. */
  readonly id: string;
  readonly owner: string;
  /** What jobs refer to: the snapshot's id, or the id of the first job among a job and those that it continues. */
  readonly source: string;
  readonly task?: TreeTask;
  /** The list of its entries: as JSON if that is short, and otherwise as the chunks of its gzip. */
  readonly listing: string | readonly StoredChunk[];
}

export interface TreeTask {
  readonly job: string;
  /** GROUP-INDEX. */
  readonly name: string;
  readonly arrival: number;
}

export type TaskTree = TreeTask & Pick<TreeRecord, "id">;

const WRITE = {
  blobs: new BulkWrite("file_blobs", ["key"], []),
  chunks: new BulkWrite("file_chunks", ["owner", "hash"], ["blob", "at"]),
  trees: new BulkWrite("file_trees", ["id"], ["check_at", "body"]),
  treeBlobs: new BulkWrite("file_tree_blobs", ["tree", "blob"], ["blob"]),
  sources: new BulkWrite("job_sources", ["job", "source"], ["source"]),
};

/** What one commit writes to the index. */
export class FileChanges {
  readonly #writes: ((db: Database) => CompiledQuery[])[] = [];

  get size(): number {
    return this.#writes.length;
  }

  addBlob({ key, owner, size }: BlobRecord, chunks: readonly StoredChunk[], checkAtMs: number): void {
    const rows = chunks.map(({ hash, size, offset }) => ({ owner, hash, size, blob: key, at: offset }));
    this.#writes.push((db) => [
      ...WRITE.blobs.queries(db, [{ key, owner, size, check_at: checkAtMs }]),
      ...WRITE.chunks.queries(db, rows),
    ]);
  }

  addTree(tree: TreeRecord, blobs: readonly string[], checkAtMs: number): void {
    const { id, source, task } = tree;
    const row = { id, source, task: JSON.stringify(task ?? null), check_at: checkAtMs, body: JSON.stringify(tree) };
    const uses = blobs.map((blob) => ({ tree: id, blob }));
    this.#writes.push((db) => [...WRITE.trees.queries(db, [row]), ...WRITE.treeBlobs.queries(db, uses)]);
  }

  /** The sources stay for as long as the job's record does. */
  addSources(job: string, sources: readonly string[]): void {
    const rows = [...new Set(sources)].map((source) => ({ job, source }));
    if (rows.length > 0) this.#writes.push((db) => WRITE.sources.queries(db, rows));
  }

  /** Ends the check of trees. One that is in use is checked again when a job that refers to it goes. */
  settleTrees(used: readonly string[], unused: readonly string[]): void {
    this.#writes.push((db) => [
      ...inBatches(used, (ids) => [
        db.updateTable("file_trees").set({ check_at: null }).where("id", "in", ids).where(hasJob),
      ]),
      ...inBatches(unused, (ids) => [
        db
          .updateTable("file_blobs")
          .set({ check_at: 0 })
          .where("key", "in", db.selectFrom("file_tree_blobs").select("blob").where("tree", "in", ids)),
        db.deleteFrom("file_tree_blobs").where("tree", "in", ids),
        db.deleteFrom("file_trees").where("id", "in", ids),
      ]),
    ]);
  }

  settleBlobs(used: readonly string[], unused: readonly string[]): void {
    this.#writes.push((db) => [
      ...inBatches(used, (keys) => [db.updateTable("file_blobs").set({ check_at: null }).where("key", "in", keys)]),
      ...inBatches(unused, (keys) => [
        db.deleteFrom("file_chunks").where("blob", "in", keys),
        db.deleteFrom("file_blobs").where("key", "in", keys),
      ]),
    ]);
  }

  /** The trees of the deleted jobs become due for a check. */
  queries(db: Database, deletedJobs: readonly string[]): CompiledQuery[] {
    const releases = inBatches(deletedJobs, (ids) => [
      db
        .updateTable("file_trees")
        .set({ check_at: 0 })
        .where("source", "in", db.selectFrom("job_sources").select("source").where("job", "in", ids)),
      db.deleteFrom("job_sources").where("job", "in", ids),
    ]);
    return [...this.#writes.flatMap((write) => write(db)), ...releases];
  }
}

/** Something that is due for a check. */
export type Due<Record> = Record & { readonly isUsed: boolean };

/** Every question that is asked of the index. */
export class FileIndex {
  constructor(private readonly db: Database) {}

  async chunks(owner: string, hashes: readonly string[]): Promise<StoredChunk[]> {
    const query = this.db.selectFrom("file_chunks").select(["hash", "size", "blob", "at as offset"]);
    const found: StoredChunk[] = [];
    for (const batch of batches(hashes)) {
      found.push(...(await query.where("owner", "=", owner).where("hash", "in", batch).execute()));
    }
    return found;
  }

  async bytesOf(owner: string): Promise<number> {
    const query = this.db.selectFrom("file_blobs").where("owner", "=", owner);
    return Number((await query.select((is) => is.fn.sum("size").as("bytes")).executeTakeFirst())?.bytes ?? 0);
  }

  async tree(id: string): Promise<TreeRecord | undefined> {
    const row = await this.db.selectFrom("file_trees").select("body").where("id", "=", id).executeTakeFirst();
    return row && bodyOf<TreeRecord>(row);
  }

  /** Returns a page of the trees of a source's tasks, in the order of their ids. */
  async taskTrees(source: string, after: string, limit: number): Promise<TaskTree[]> {
    const query = this.db.selectFrom("file_trees").select(["id", "task"]).where("source", "=", source);
    return (await query.where("id", ">", after).orderBy("id").limit(limit).execute()).map(taskTreeIn);
  }

  /** Returns the trees of those of the tasks that have one. */
  async treesOfTasks(ids: readonly string[]): Promise<TaskTree[]> {
    const query = this.db.selectFrom("file_trees").select(["id", "task"]);
    const found: TaskTree[] = [];
    for (const batch of batches(ids)) found.push(...(await query.where("id", "in", batch).execute()).map(taskTreeIn));
    return found;
  }

  async dueTrees(nowMs: number, limit: number): Promise<Due<Pick<TreeRecord, "id" | "source">>[]> {
    const rows = await this.db
      .selectFrom("file_trees")
      .select(["id", "source"])
      .select((is) => hasJob(is).as("used"))
      .where("check_at", "<=", nowMs)
      .limit(limit)
      .execute();
    return rows.map(({ used, ...row }) => ({ ...row, isUsed: Boolean(used) }));
  }

  async dueBlobs(nowMs: number, limit: number): Promise<Due<BlobRecord>[]> {
    const rows = await this.db
      .selectFrom("file_blobs")
      .select(["key", "owner", "size"])
      .select((is) =>
        is.exists(is.selectFrom("file_tree_blobs").select("tree").whereRef("blob", "=", "key")).as("used"),
      )
      .where("check_at", "<=", nowMs)
      .limit(limit)
      .execute();
    return rows.map(({ used, ...row }) => ({ ...row, isUsed: Boolean(used) }));
  }

  async anyBlob(): Promise<string | undefined> {
    return (await this.db.selectFrom("file_blobs").select("key").limit(1).executeTakeFirst())?.key;
  }

  async hasBlob(key: string): Promise<boolean> {
    return (
      (await this.db.selectFrom("file_blobs").select("key").where("key", "=", key).executeTakeFirst()) !== undefined
    );
  }
}

function taskTreeIn({ id, task }: Pick<Tables["file_trees"], "id" | "task">): TaskTree {
  return { id, ...JSON.parse(task) };
}

function hasJob(is: ExpressionBuilder<Tables, "file_trees">): ExpressionWrapper<Tables, "file_trees", SqlBool> {
  return is.exists(is.selectFrom("job_sources").select("job").whereRef("job_sources.source", "=", "file_trees.source"));
}

function inBatches(
  keys: readonly string[],
  statements: (batch: string[]) => { compile(): CompiledQuery }[],
): CompiledQuery[] {
  return [...batches(keys)].flatMap(statements).map((statement) => statement.compile());
}
