import { type Generated, type Kysely, SqliteAdapter, sql } from "kysely";

/** A row is its record as JSON, beside copies of the fields that queries look at. */
interface Row {
  body: string;
}

export interface Tables {
  installation: { id: string; epoch: number; commits: Generated<number> };
  jobs: Row & {
    id: string;
    arrival: number;
    number: number;
    last_number: number;
    name: string;
    owner: string;
    queue: string;
    state: string;
    created_at: number;
    retry_of: string | null;
    skipped_by: string | null;
  };
  job_definitions: Row & { job: string };
  job_outlines: Row & { job: string; variables: string; commands: string };
  texts: Row & { digest: string };
  job_texts: { job: string; digest: string };
  job_dependencies: { job: string; awaited: string };
  /** Only formats 12 to 14 have this table. */
  sweep_rows: Row & { job: string };
  sweep_pieces: Row & { job: string; part: string; piece: number };
  job_labels: { job: string; key: string; value: string };
  tasks: Row & {
    arrival: number;
    id: string;
    job: string;
    state: string;
    node: string | null;
    created_at: number;
    finished_at: number | null;
  };
  task_usage: Row & {
    id: number;
    queue: string;
    owner: string;
    from_at: number;
    to_at: number;
    gpu_measured: number | null;
    gpu_idle: number | null;
  };
  measurements: Row & { job: string; task_group: string; from_at: number };
  events: Row & { id: number; at: number; kind: string; name: string; job: string | null };
  queues: Row & { name: string };
  clusters: Row & { name: string };
  usage: Row & { name: string };
  cleanups: Row & { cluster: string; job: string };
  shelves: Row & { kind: string; name: string };
  audit: Row & { id: number; at: number; actor: string | null; action: string; outcome: string };
  file_blobs: { key: string; owner: string; size: number; check_at: number | null };
  file_chunks: { owner: string; hash: string; size: number; blob: string; at: number };
  file_trees: Row & { id: string; source: string; task: string; check_at: number | null };
  file_tree_blobs: { tree: string; blob: string };
  job_sources: { job: string; source: string };
  receipts: Row & { owner: string; key: string; created_at: number };
}

export type Database = Kysely<Tables>;

export function isSqlite(db: Database): boolean {
  return db.getExecutor().adapter instanceof SqliteAdapter;
}

export async function hasTable(db: Database, name: string): Promise<boolean> {
  const query = isSqlite(db)
    ? sql`select 1 from sqlite_master where name = ${name}`
    : sql`select 1 where to_regclass(${name}) is not null`;
  return (await query.execute(db)).rows.length > 0;
}

export function bodyOf<Record>({ body }: Row): Record {
  return JSON.parse(body);
}

/** Both databases limit the parameters of one statement. */
export function* batches<Item>(items: readonly Item[], size = 250): Generator<Item[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
