import type { QueueEntry } from "../backlog/equivalence-class.ts";
import type { Place } from "../types.ts";
import type { Reservation } from "./reservation.ts";

/** A place that its job gets back in the first pass in which its cluster is open. See `places.ts`. */
export interface LapsedPlace {
  readonly place: Place;
  readonly sinceMs: number;
  /** The job's entry, if it had one when that was last looked up. */
  entry?: QueueEntry;
}

export function keyOf({ job, group }: Place): string {
  return `${job} ${group}`;
}

export function placeOf({ entry: { terms, step }, plan, claims, preempts }: Reservation): Place {
  const nodes = [...claims.keys()].map(({ name }) => name);
  return { job: terms.job, group: step.groups[0] ?? 0, cluster: plan.pool.cluster, nodes, preempts };
}
