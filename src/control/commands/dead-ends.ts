// Finds what would end a new job at once, other than its size.

import type { JobSpec } from "../../model/schemas/job.ts";
import type { JobRecord } from "../../store/records.ts";
import { isMet } from "../jobs/index.ts";
import type { Parties } from "../parties/index.ts";

/** The answer follows the job's name. `ended` has the jobs of its `after` that have ended, by id. */
export function deadEndOf(
  parties: Parties | undefined,
  { after = [], groups }: Pick<JobSpec, "after" | "groups">,
  ended: ReadonlyMap<string, JobRecord>,
): string | undefined {
  for (const dependency of after) {
    const record = ended.get(dependency.job);
    if (record && !isMet(dependency, record)) return `would be skipped, since ${record.name} is ${record.state}`;
  }
  for (const { party, inputs = [] } of groups) {
    const dataset = inputs.find((each) => party !== undefined && parties?.lacksGrant(party, each));
    if (dataset !== undefined) return `would be rejected, since ${party} has given no valid grant for ${dataset}`;
  }
  return undefined;
}
