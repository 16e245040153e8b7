// Keeps a job's pods in one topology domain. They ask in several demands, and the scheduler sees each by itself.

import { isDeepStrictEqual } from "node:util";
import type { ObservedPod, WaitReason } from "../../../executors/pods.ts";
import type { Needs } from "../../../model/needs.ts";
import type { Requirement } from "../../../model/rules.ts";
import type { Topology } from "../../../model/schemas/job.ts";
import type { LiveTask } from "../../jobs/index.ts";
import { redefine } from "./forming.ts";
import type { ObservedJob } from "./observed-job.ts";

/** The job takes its pods' topology, and stores it for its placeholders. Returns why not, if the pods disagree. */
export function followTopology(job: ObservedJob): WaitReason | undefined {
  if (!job.hasTopology && !job.spec.topology) return undefined;
  const pods = [...job.pods.values()].filter(({ topology }) => topology?.unit === undefined);
  const lead = pods.find(({ topology }) => topology?.required) ?? pods.find(({ topology }) => topology);
  if (!lead?.topology) {
    if (pods.length > 0 && !job.source.submitted && job.spec.topology) redefine(job, { topology: undefined });
    return undefined;
  }
  const { key, required } = lead.topology;
  if (required || !job.source.submitted || !job.spec.topology) redefine(job, { topology: { key, required } });
  const isOdd = ({ topology }: ObservedPod): boolean => !isDeepStrictEqual(topology, lead.topology);
  const odd = required ? pods.find(isOdd) : undefined;
  if (!odd) return undefined;
  const why = `${lead.name} requires a topology, ${key}, that it does not share with ${odd.name}`;
  return { reason: "InvalidDeclaration", message: `${why}; Muster keeps a whole job in one domain`, lacksNodes: false };
}

export interface Confinement {
  /** The topology in which the scheduler is to choose a domain. */
  readonly topology?: Topology;
  /** The domain that has been chosen already, as a requirement on nodes. */
  readonly domain?: Requirement;
}

/**
 * Where a pod may go, or with no pod the job's placeholder. The placed pods of its job or unit decide, and with
 * `countsPlaceholder` so does the job's placeholder.
 */
export function confinementOf(job: ObservedJob, pod: ObservedPod | undefined, countsPlaceholder: boolean): Confinement {
  const unit = pod?.topology?.unit;
  const declared = unit === undefined ? job.spec.topology : pod?.topology;
  if (!declared) return {};
  const { key, required } = declared;
  const isPeer = (task: LiveTask): boolean => unit === undefined || job.pods.get(task)?.topology?.unit === unit;
  const placed = required ? job.tasksIn("Allocated", "Bound").filter(isPeer) : [];
  const held = required && countsPlaceholder && unit === undefined ? job.unclaimed?.allocations : undefined;
  for (const { node } of [...placed.flatMap(({ allocation }) => allocation ?? []), ...(held ?? [])]) {
    const name = job.cluster?.nodes.known.get(node)?.spec?.labels[key];
    if (name !== undefined) return { domain: { key, operator: "In", values: [name] } };
  }
  return { topology: { key, required } };
}

/** A pod of the unit that the job's placeholder is for, if each unit has a domain of its own. */
export function podOfHeldUnit({ heldFor, hasTopology, pods }: ObservedJob): ObservedPod | undefined {
  if (!hasTopology || heldFor?.unit === undefined) return undefined;
  return [...pods.values()].find(({ topology }) => topology?.unit === heldFor.unit);
}

export function within(domain: Requirement | undefined, shape: Needs): Needs {
  if (!domain) return shape;
  const terms = shape.rules?.nodeAffinity ?? [{ labels: [] }];
  const nodeAffinity = terms.map((term) => ({ ...term, labels: [...term.labels, domain] }));
  return { ...shape, rules: { ...shape.rules, nodeAffinity } };
}
