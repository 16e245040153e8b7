import { sizeOf } from "../../model/indexes.ts";
import { numbersTaken } from "../../model/job-numbers.ts";
import type { Dependency } from "../../model/schemas/job.ts";
import type { SweepRows } from "../../model/sweep/sweep.ts";
import type { JobDefinition, JobRecord } from "../../store/records.ts";

/** A job that has passed every check. */
export interface PlannedJob extends Pick<JobRecord, "retryOf" | "continues" | "volumesOf" | "cluster" | "heldBy"> {
  readonly id: string;
  readonly name: string;
  readonly owner: string;
  readonly definition: JobDefinition;
  readonly rows?: SweepRows;
  readonly awaiting: readonly Dependency[];
}

export function firstRecord(
  plan: PlannedJob,
  given: Pick<JobRecord, "arrival" | "number" | "createdAtMs" | "footprint">,
): JobRecord {
  const { arrival, number, createdAtMs, footprint } = given;
  const { id, name, owner, definition, awaiting, retryOf, continues, volumesOf, cluster, heldBy } = plan;
  const { queue, groups } = definition.spec;
  const done = sizeOf(definition.succeeded?.flat() ?? []);
  const taken = numbersTaken(definition.spec);
  return {
    id,
    arrival,
    number,
    lastNumber: taken > 1 ? number + taken - 1 : undefined,
    name,
    owner,
    queue,
    createdAtMs,
    footprint,
    retryOf,
    continues,
    volumesOf,
    cluster,
    heldBy,
    state: "New",
    awaiting: [...awaiting],
    attempt: 1,
    lastAttempt: 0,
    retriesSpent: 0,
    setbacks: 0,
    clustersUsed: [],
    made: groups.map(() => 0),
    completed: groups.map(() => 0),
    ended: done ? { Completed: done } : {},
    tasks: {},
  };
}
