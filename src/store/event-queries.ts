import type { Source } from "./pace.ts";
import type { EventRecord } from "./records.ts";
import { defined, type RowFilter, type Rows, type Search, type Slice, scan, scanKeys } from "./scan.ts";
import { bodyOf } from "./tables.ts";
import { floorAt } from "./time-floor.ts";

export interface EventFilter extends Slice {
  readonly sinceMs?: number;
  readonly job?: string;
  readonly kind?: string;
  readonly name?: string;
}

/** Events of these kinds have no job. A query that says so lets the database use the index of such events. */
const KINDS_OF_NO_JOB = ["Swarm", "Queue", "Cluster", "Node", "Link", "Dataset", "Grant", "Server"];

async function searchFor(source: Source, filter: EventFilter, order: "asc" | "desc"): Promise<Search<"events">> {
  const { sinceMs, job, kind, name } = filter;
  const about = (events: Rows<"events">): Rows<"events"> => events.where((is) => is.and(defined({ kind, name })));
  const isOfNoJob = kind !== undefined && KINDS_OF_NO_JOB.includes(kind);
  const events = source.db.selectFrom("events").where((is) => is.and(defined({ job })));
  // The index of a job's events has those of no job too, and in order.
  const among = !isOfNoJob ? events : (name === undefined ? events : about(events)).where("job", "is", null);
  const filters: RowFilter<"events">[] = [
    (kind ?? name) !== undefined && !(isOfNoJob && name !== undefined) && about,
    sinceMs !== undefined && ((events) => events.where("at", ">=", sinceMs)),
  ];
  return { among, filters, key: "id", order, floor: await floorAt(source, "events", sinceMs) };
}

/** Yields the id of every matching event, newest first. */
export async function* scanEventKeys(source: Source, filter: EventFilter): AsyncGenerator<number[]> {
  yield* scanKeys(source, await searchFor(source, filter, "desc"));
}

export async function* scanEvents(
  source: Source,
  filter: EventFilter,
  order: "asc" | "desc",
): AsyncGenerator<EventRecord[]> {
  const select = (events: Rows<"events">) => events.select(["id as key", "at", "kind", "name", "job", "body"]);
  for await (const rows of scan(source, { ...(await searchFor(source, filter, order)), select }, filter)) {
    yield rows.map((row) => ({
      id: row.key,
      atMs: row.at,
      kind: row.kind as EventRecord["kind"],
      name: row.name,
      job: row.job ?? undefined,
      ...bodyOf<Pick<EventRecord, "event">>(row),
    }));
  }
}
