import { sql } from "kysely";
import { rowsOf, type Source } from "./pace.ts";
import { BATCH_ROWS } from "./scan.ts";

/** Yields the names after `cursor` that own a job. It leaps through the index from name to name, and reads no job. */
export async function* scanOwners(source: Source, cursor = ""): AsyncGenerator<string[]> {
  for (let after: string | undefined = cursor; after !== undefined; await source.pace.pause()) {
    const leaps = sql<{ name: string; found: number }>`(
      select min(owner), 1 from jobs where owner > ${after}
      union all
      select (select min(owner) from jobs where owner > owners.name), found + 1 from owners
      where name is not null and found < ${BATCH_ROWS}
    )`;
    const owners = source.db.withRecursive("owners(name, found)", () => leaps).selectFrom("owners");
    const rows = await rowsOf(source, owners.select("name").where("name", "is not", null).orderBy("found"));
    const names: string[] = rows.map(({ name }) => name);
    yield names;
    after = names[BATCH_ROWS - 1];
  }
}
