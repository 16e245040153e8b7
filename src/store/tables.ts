import type { Kysely } from "kysely";

/** A row is its record as JSON, beside copies of the fields that queries look at. */
interface Row {
  body: string;
}

export interface Tables {
  installation: { id: string; epoch: number };
  jobs: Row & {
    id: string;
    arrival: number;
    name: string;
    owner: string;
    queue: string;
    state: string;
    created_at: number;
    retry_of: string | null;
    skipped_by: string | null;
  };
  job_definitions: Row & { job: string };
  job_labels: { job: string; key: string; value: string };
  tasks: Row & { arrival: number; id: string; job: string; state: string; node: string | null; created_at: number };
  events: Row & { id: number; at: number; kind: string; name: string; job: string | null };
  queues: Row & { name: string };
  clusters: Row & { name: string };
  usage: Row & { name: string };
  cleanups: Row & { cluster: string; job: string };
  receipts: Row & { owner: string; key: string; created_at: number };
}

export type Database = Kysely<Tables>;

export function bodyOf<Record>({ body }: Row): Record {
  return JSON.parse(body);
}

/** Both databases limit the parameters of one statement. */
export function* batches<Item>(items: readonly Item[], size = 250): Generator<Item[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
