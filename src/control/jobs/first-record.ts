import type { Dependency } from "../../model/schemas/job.ts";
import type { JobDefinition, JobRecord } from "../../store/records.ts";
import type { World } from "../world.ts";

/** A job that has passed every check. */
export interface PlannedJob {
  readonly id: string;
  readonly name: string;
  readonly owner: string;
  readonly definition: JobDefinition;
  readonly awaiting: readonly Dependency[];
  readonly retryOf?: string;
}

export function firstRecord(world: World, { id, name, owner, definition, awaiting, retryOf }: PlannedJob): JobRecord {
  const { queue, groups } = definition.spec;
  const done = definition.succeeded?.flat().reduce((sum, [first, last]) => sum + last - first + 1, 0);
  return {
    id,
    arrival: world.ledger.nextEventId,
    name,
    owner,
    queue,
    createdAtMs: world.clock.now(),
    retryOf,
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
