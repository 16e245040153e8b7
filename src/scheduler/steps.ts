import { type Ask, makeAsk } from "./ask.ts";
import type { Demand } from "./types.ts";

/** Something that a job could be given next. `groups` gives the job's group for each part of the ask. */
export interface Step {
  readonly ask: Ask;
  readonly groups: readonly number[];
}

/** The gang, if it has yet to start; after that, or with no gang, one task of any group that has some waiting. */
export function nextSteps({ groups, clusters }: Demand): Step[] {
  const numbered = groups.map((group, at) => ({ ...group, at }));
  const gang = numbered.filter(({ together }) => together > 0);
  if (gang.length > 0) {
    const parts = gang.map(({ shape, together }) => ({ shape, count: together }));
    return [{ ask: makeAsk(parts, clusters), groups: gang.map(({ at }) => at) }];
  }
  return numbered
    .filter(({ waiting }) => waiting > 0)
    .map(({ shape, at }) => ({ ask: makeAsk([{ shape, count: 1 }], clusters), groups: [at] }));
}

/** What is left of a demand once a step has been granted on a cluster. */
export function afterStep(demand: Demand, { ask, groups }: Step, cluster: string): Demand {
  return {
    ...demand,
    clusters: [cluster],
    groups: demand.groups.map(({ shape, waiting }, at) => {
      const placed = ask.parts[groups.indexOf(at)]?.count ?? 0;
      return { shape, waiting: waiting - placed, together: 0 };
    }),
  };
}
