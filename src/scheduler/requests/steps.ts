import { altered } from "../../model/altered.ts";
import { claimChoices } from "../devices/claim-choices.ts";
import { modelChoices, type PartWithModels } from "../devices/model-choices.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { compact } from "../structures/compact.ts";
import type { Demand, DemandGroup, Shape } from "../types.ts";
import { queueChoices } from "./queue-choices.ts";
import { makeRequest, type PlacementRequest, type WatchedLabels } from "./request.ts";

/** Something that a job could be given next. */
export interface Step {
  /** The step as a request on each cluster where the job may go, and each node group and GPU model there, best first. */
  readonly requests: readonly PlacementRequest[];
  /** The job's group for each part of a request. */
  readonly groups: readonly number[];
  /** The requests are past a budget, so they get only what nobody else wants. */
  readonly isBorrower?: boolean;
}

const NO_RESOURCES: ReadonlySet<string> = new Set();

export function shapeOn(group: DemandGroup, cluster: string): Shape {
  return group.shapeOn?.get(cluster) ?? group.shape;
}

/**
 * Returns the gang as one step, if it has yet to start. Otherwise each group that has tasks waiting gives a step of one
 * task. No request takes any of the `barred` resources, so a step may be left with none.
 */
export function nextSteps(demand: Demand, queue: QueueInfo, watched?: WatchedLabels, barred = NO_RESOURCES): Step[] {
  const { groups, clusters } = demand;
  const { policies, countsPods } = queue;
  const topology = demand.topology && {
    ...demand.topology,
    tasks: Math.max(demand.topology.tasks ?? 0, tasksAtOnce(demand)),
  };

  const toStep = (members: number[]): Step => {
    const requests: PlacementRequest[] = [];
    for (const cluster of clusters) {
      const wanted = members.map((at) => memberOf(demand, at, cluster));
      for (const allowed of claimChoices(wanted).flatMap((parts) => queueChoices(parts, policies))) {
        for (const { parts, modelCaps } of modelChoices(allowed, policies, demand, barred)) {
          const request = makeRequest(parts, cluster, watched, { modelCaps, topology, countsPods });
          if (barred.size === 0 || !request.total.resources.some((each) => barred.has(each))) requests.push(request);
        }
      }
    }
    return { requests, groups: compact(members) };
  };
  const all = groups.map((_, at) => at);
  const gang = all.filter((at) => (groups[at] as DemandGroup).together > 0);
  if (gang.length > 0) return [toStep(gang)];
  return all.filter((at) => (groups[at] as DemandGroup).waiting > 0).map((at) => toStep([at]));
}

/** Returns what is left of a demand once a step has been placed on a cluster. */
export function afterStep(demand: Demand, step: Step, cluster: string): Demand {
  const placed = new Set(step.groups);
  // Only the job knows which of the rest belong to one sub-group, so it asks for them anew.
  const rest = ({ waiting, together, topology }: DemandGroup): number =>
    together > 0 && topology?.subGroups?.required ? 0 : waiting - (together || 1);
  return altered(demand, {
    clusters: [cluster],
    groups: demand.groups.map((group, at) =>
      placed.has(at) ? altered(group, { waiting: rest(group), together: 0 }) : group,
    ),
  });
}

function tasksAtOnce({
  groups,
  parallelism = Number.POSITIVE_INFINITY,
}: Pick<Demand, "groups" | "parallelism">): number {
  return Math.min(
    groups.reduce((sum, { waiting }) => sum + waiting, 0),
    parallelism,
  );
}

function memberOf(
  { job, groups, topology, minimums, parallelism }: Demand,
  at: number,
  cluster: string,
): PartWithModels {
  const group = groups[at] as DemandGroup;
  const { together, gpuModels: models, topology: set } = group;
  const own = set && {
    ...set,
    tasks: tasksAtOnce({ groups: groups.filter((each) => each.topology?.name === set.name), parallelism }),
  };
  const shape = shapeOn(group, cluster);
  const keepsModel = minimums !== undefined && models !== undefined && models.length > 1;
  if (together > 0 || !(keepsModel || topology?.required || own?.required))
    return { shape, count: together || 1, models, topology: own };
  const follows = {
    job,
    topologyKey: topology?.required ? topology.key : undefined,
    group: at,
    groupTopologyKey: own?.required ? own.key : undefined,
    keepsModel,
  };
  return { shape: { ...shape, rules: { ...shape.rules, follows } }, requested: shape, count: 1, models, topology: own };
}
