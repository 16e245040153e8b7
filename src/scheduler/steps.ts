import { type Ask, makeAsk, type WatchedLabels } from "./ask.ts";
import type { Demand, DemandGroup, Shape } from "./types.ts";

/** Something that a job could be given next. */
export interface Step {
  /** What it comes to on each cluster where the job may go, best first. */
  readonly asks: readonly Ask[];
  /** The job's group for each part of an ask. */
  readonly groups: readonly number[];
}

export function shapeOn(group: DemandGroup, cluster: string): Shape {
  return group.shapeOn?.get(cluster) ?? group.shape;
}

/** The gang, if it has yet to start; after that, or with no gang, one task of any group that has some waiting. */
export function nextSteps({ groups, clusters }: Demand, watched?: WatchedLabels): Step[] {
  const numbered = groups.map((group, at) => ({ group, at }));
  const toStep = (members: typeof numbered): Step => ({
    asks: clusters.map((cluster) => {
      const parts = members.map(({ group }) => ({ shape: shapeOn(group, cluster), count: group.together || 1 }));
      return makeAsk(parts, cluster, watched);
    }),
    groups: members.map(({ at }) => at),
  });
  const gang = numbered.filter(({ group }) => group.together > 0);
  if (gang.length > 0) return [toStep(gang)];
  return numbered.filter(({ group }) => group.waiting > 0).map((member) => toStep([member]));
}

/** What is left of a demand once a step has been granted on a cluster. */
export function afterStep(demand: Demand, step: Step, cluster: string): Demand {
  const placed = new Set(step.groups);
  return {
    ...demand,
    clusters: [cluster],
    groups: demand.groups.map((group, at) =>
      placed.has(at) ? { ...group, waiting: group.waiting - (group.together || 1), together: 0 } : group,
    ),
  };
}
