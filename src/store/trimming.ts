// A large array leaves millions of rows, and deleting them in one commit would hold up all others for seconds.

import type { CompiledQuery } from "kysely";
import type { Database } from "./tables.ts";

const AT_ONCE = { tasks: 1000, events: 4000 };

export async function needsTrimming(db: Database, job: string): Promise<boolean> {
  const beyond = (table: keyof typeof AT_ONCE): Promise<unknown> =>
    db.selectFrom(table).select("job").where("job", "=", job).limit(1).offset(AT_ONCE[table]).executeTakeFirst();
  return Boolean((await beyond("tasks")) ?? (await beyond("events")));
}

/** Deletes some of the job's tasks, and some of its oldest events. Its newest event stays, so that ids never go back. */
export function trimQueries(db: Database, job: string): CompiledQuery[] {
  const tasks = db.selectFrom("tasks").select("arrival").where("job", "=", job).limit(AT_ONCE.tasks);
  const events = db.selectFrom("events").select("id").where("job", "=", job);
  return [
    db.deleteFrom("tasks").where("arrival", "in", tasks).compile(),
    db
      .deleteFrom("events")
      .where("id", "in", events.orderBy("id").limit(AT_ONCE.events))
      .where("id", "<", events.orderBy("id", "desc").limit(1))
      .compile(),
  ];
}
