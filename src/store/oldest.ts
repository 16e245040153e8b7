import type { JobRecord } from "./records.ts";
import { bodyOf, type Database } from "./tables.ts";

/** A job, a task or an event. An event's `arrival` is its id. */
export interface Dated {
  readonly arrival: number;
  readonly createdAtMs: number;
}

interface OldEvent extends Dated {
  readonly kind: string;
  /** The job that the event is about, if that is still stored. */
  readonly job: string | undefined;
}

/** Reads history from its beginning, a page at a time. */
export class Oldest {
  constructor(private readonly db: Database) {}

  async jobs(afterArrival: number, limit: number): Promise<JobRecord[]> {
    const query = this.db.selectFrom("jobs").select("body").where("arrival", ">", afterArrival);
    return (await query.orderBy("arrival").limit(limit).execute()).map(bodyOf<JobRecord>);
  }

  async events(afterId: number, limit: number): Promise<OldEvent[]> {
    const rows = await this.db
      .selectFrom("events")
      .leftJoin("jobs", "jobs.id", "events.job")
      .select(["events.id", "events.at", "events.kind", "jobs.id as job"])
      .where("events.id", ">", afterId)
      .orderBy("events.id")
      .limit(limit)
      .execute();
    return rows.map(({ id, at, kind, job }) => ({ arrival: id, createdAtMs: at, kind, job: job ?? undefined }));
  }
}
