import { sql } from "kysely";
import type { Source } from "./pace.ts";
import { BATCH_ROWS } from "./scan.ts";

/** Yields the names after `cursor` that own a job. It leaps through the index from name to name, and reads no job. */
export async function* scanOwners({ db, pace }: Source, cursor = ""): AsyncGenerator<string[]> {
  for (let after: string | undefined = cursor; after !== undefined; await pace.pause()) {
    const query = sql<{ name: string }>`
      with recursive owners (name, found) as (
        select min(owner), 1 from jobs where owner > ${after}
        union all
        select (select min(owner) from jobs where owner > owners.name), found + 1 from owners
        where name is not null and found < ${BATCH_ROWS}
      )
      select name from owners where name is not null order by found`;
    const names: string[] = (await pace.query(() => query.execute(db))).rows.map(({ name }) => name);
    yield names;
    after = names[BATCH_ROWS - 1];
  }
}
