import type { Forecast } from "../../model/schemas/requests.ts";
import { list, plural } from "../../model/wording.ts";
import * as cell from "./cells.ts";
import type { Fact } from "./view.ts";

type Prospects = Omit<Forecast, "name" | "clusters">;

/** Returns the facts about a job's start that `explain` and a dry run both show. */
export function prospectFacts(prospects: Prospects): Fact[] {
  const { ahead, inTheWay, estimatedStartAt, likelyStartAt, estimate, advice } = prospects;
  const running = inTheWay.jobs.map(({ name, id, owner, endsBy }) => {
    return `${name} (${id}, ${owner}, ${endsBy ? `its time is up ${cell.fromNow(endsBy)}` : "no time limit"})`;
  });
  const waiting = ahead.jobs.map(({ name, id, owner }) => `${name} (${id}, ${owner})`);
  return [
    ["In the way", someOf(inTheWay.count, "running job", running)],
    ["Ahead", someOf(ahead.count, "job", waiting)],
    ["Likely start", cell.futureMoment(likelyStartAt)],
    ["Start", cell.futureMoment(estimatedStartAt)],
    ["Estimate", estimate],
    ["Advice", advice],
  ];
}

function someOf(count: number, noun: string, names: readonly string[]): string | undefined {
  const all = names.length > 0 && count > names.length ? [...names, `${count - names.length} more`] : names;
  return count > 0 ? [plural(count, noun), list(all, "and", all.length)].filter(Boolean).join(": ") : undefined;
}
