// Which of a group's indexes have yet to be given a record.

import { allIndexes, type IndexRange, IndexSequence, merged, startingAt, without } from "../../model/indexes.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { list } from "../../model/wording.ts";
import type { JobDefinition, StoredJob } from "../../store/records.ts";

/**
 * The indexes that the job runs, in the order that its record's `made` counts along. Only indexes past that count are
 * ever cancelled here, so the count keeps its meaning.
 */
export function indexesToRun({ spec, succeeded, cancelled }: JobDefinition, at: number): IndexSequence {
  return new IndexSequence(without(without(allIndexes(spec, at), succeeded?.[at]), cancelled?.[at]));
}

/** With `from`, those that had no record when that index was the next one. */
export function unmadeIndexes({ record, definition }: StoredJob, at: number, from?: number): IndexRange[] {
  const sequence = indexesToRun(definition, at);
  const outOfTurn = merged((record.outOfTurn?.[at] ?? []).map((index) => [index, index]));
  return without(startingAt(sequence.set, from ?? sequence.at(record.made[at] ?? 0)), outOfTurn);
}

/** Names all of a job's tasks, as in `main-0 to main-7`. */
export function describeTasks(spec: JobSpec): string {
  const ranges = spec.groups.flatMap(({ name }, at) =>
    allIndexes(spec, at).map(([first, last]) => `${name}-${first}${last > first ? ` to ${name}-${last}` : ""}`),
  );
  return list(ranges);
}
