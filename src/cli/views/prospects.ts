import type { Explanation } from "../../model/schemas/requests.ts";
import { list, plural } from "../../model/wording.ts";
import * as cell from "./cells.ts";
import type { Fact } from "./view.ts";

type Prospects = Pick<Explanation, "ahead" | "estimatedStartAt" | "estimate" | "advice">;

/** Returns the facts about a job's start that `explain` and a dry run both show. */
export function prospectFacts({ ahead, estimatedStartAt, estimate, advice }: Prospects): Fact[] {
  const names = ahead.jobs.map(({ name, id, owner }) => `${name} (${id}, ${owner})`);
  if (names.length > 0 && ahead.count > names.length) names.push(`${ahead.count - names.length} more`);
  const jobs = [plural(ahead.count, "job"), list(names, "and", names.length)].filter(Boolean).join(": ");
  return [
    ["Ahead", ahead.count > 0 ? jobs : undefined],
    ["Start", cell.futureMoment(estimatedStartAt)],
    ["Estimate", estimate],
    ["Advice", advice],
  ];
}
