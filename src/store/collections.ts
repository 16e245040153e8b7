import type { CompiledQuery } from "kysely";
import { BulkWrite } from "./bulk-write.ts";
import { batches, bodyOf, type Database } from "./tables.ts";

/** Records of one kind, by name, that a server keeps in memory. The kind's name is part of the format on disk. */
export interface Collection<Record> {
  readonly kind: string;
  /** This field is never set. It only carries the records' type to whoever uses the collection. */
  readonly record?: Record;
}

const WRITE = new BulkWrite("shelves", ["kind", "name"], ["body"]);

/** The records of all collections, or the changes that one commit makes to them. */
export class Collections {
  readonly #kinds = new Map<string, Map<string, unknown>>();

  static async load(db: Database): Promise<Collections> {
    const collections = new Collections();
    for (const row of await db.selectFrom("shelves").selectAll().orderBy("name").execute()) {
      collections.set({ kind: row.kind }, row.name, bodyOf(row));
    }
    return collections;
  }

  get size(): number {
    return this.#kinds.size;
  }

  all<Record>({ kind }: Collection<Record>): Record[] {
    return [...(this.#kinds.get(kind)?.values() ?? [])].filter((record) => record !== undefined) as Record[];
  }

  /** Sets a record, or deletes it if `record` is undefined. */
  set<Record>({ kind }: Collection<Record>, name: string, record: NoInfer<Record> | undefined): void {
    this.#kinds.set(kind, (this.#kinds.get(kind) ?? new Map<string, unknown>()).set(name, record));
  }

  queries(db: Database): CompiledQuery[] {
    return [...this.#kinds].flatMap(([kind, records]) => {
      const rows = [...records].flatMap(([name, record]) =>
        record ? [{ kind, name, body: JSON.stringify(record) }] : [],
      );
      const deleted = [...records].flatMap(([name, record]) => (record ? [] : [name]));
      const remove = db.deleteFrom("shelves").where("kind", "=", kind);
      return [
        ...WRITE.queries(db, rows),
        ...[...batches(deleted)].map((names) => remove.where("name", "in", names).compile()),
      ];
    });
  }
}
