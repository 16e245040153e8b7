import { rowsOf, type Source } from "./pace.ts";

/** Times rise with ids, except by as much as a clock was set back, or differs from a cluster's. */
const CLOCK_ERROR_MS = 10 * 60_000;
/** To look at so many rows in vain costs no more than to search on. */
const CLOSE_ENOUGH = 1000;

/**
 * Finds by bisection an id up to which everything happened before the time. Jobs, tasks and their usage are filed under
 * the ids of events, so none of them needs an index on time, which every commit would pay for.
 */
export async function floorAt(
  source: Source,
  table: "events" | "audit",
  sinceMs?: number,
): Promise<number | undefined> {
  if (sinceMs === undefined) return undefined;
  const newest = source.db.selectFrom(table).select(["id", "at"]).orderBy("id", "desc").limit(1);
  let [low, high] = [0, (await rowsOf(source, newest))[0]?.id ?? 0];
  while (high - low > CLOSE_ENOUGH) {
    const middle = Math.floor((low + high) / 2);
    const [row] = await rowsOf(source, newest.where("id", "<=", middle));
    if (row && row.at >= sinceMs - CLOCK_ERROR_MS) high = row.id;
    else low = middle;
  }
  // Where events have been deleted, nothing is known of what is filed under their ids.
  return (await rowsOf(source, newest.where("id", "<=", low)))[0]?.id;
}
