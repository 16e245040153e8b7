// Keeps a job's pods in their topology domains. They ask in several demands, and the scheduler sees each by itself.

import { isDeepStrictEqual } from "node:util";
import type { ObservedPod, WaitReason } from "../../../executors/pods.ts";
import { type SetTopology, setOf, type TopologyRule } from "../../../model/topology.ts";
import { type LiveTask, type Near, nearTo } from "../../jobs/index.ts";
import { redefine } from "./forming.ts";
import type { ObservedJob } from "./observed-job.ts";

/** Operators put a pod's index in its name, so names in this order are in the order of rank. */
const NATURAL = new Intl.Collator("en", { numeric: true });

/**
 * The job takes its pods' topology if they all have the same, and stores it for its placeholders. If they differ, each
 * holds for its own pods. Returns why not, if that would nest sets too deep.
 */
export function followTopology(job: ObservedJob): WaitReason | undefined {
  if (!job.hasTopology && !job.spec.topology) return undefined;
  const pods = [...job.pods.values()].filter(({ topology }) => topology?.unit === undefined);
  const lead = pods.find(({ topology }) => topology?.required) ?? pods.find(({ topology }) => topology);
  job.isDivided =
    Boolean(lead?.topology?.required) && pods.some(({ topology }) => !isDeepStrictEqual(topology, lead?.topology));
  if (!lead?.topology || job.isDivided) {
    if (pods.length > 0 && !job.source.submitted && job.spec.topology) redefine(job, { topology: undefined });
    const odd = pods.find(({ topology, set }) => topology?.required && set?.key !== undefined);
    const message = `${odd?.name} has a topology within a topology, and the outer one is not for all pods of its job`;
    return odd && { reason: "InvalidDeclaration", message, lacksNodes: false };
  }
  const { key, required } = lead.topology;
  if (required || !job.source.submitted || !job.spec.topology) redefine(job, { topology: { key, required } });
  return undefined;
}

export interface Confinement {
  /** The topology in which the scheduler is to choose a domain. */
  readonly topology?: TopologyRule;
  /** The domain that has been chosen already. */
  readonly near: Near;
}

/**
 * Where a pod may go, or with no pod the job's placeholder. The placed pods of its job or unit decide, and with
 * `countsPlaceholder` so does the job's placeholder.
 */
export function confinementOf(job: ObservedJob, pod: ObservedPod | undefined, countsPlaceholder: boolean): Confinement {
  const unit = pod?.topology?.unit;
  const declared = unit === undefined ? job.spec.topology : pod?.topology;
  if (!declared) return { near: [] };
  const { key, required } = declared;
  const isPeer = (task: LiveTask): boolean => unit === undefined || job.pods.get(task)?.topology?.unit === unit;
  const near = nearTo(declared, () => job.tasksIn("Allocated", "Bound").filter(isPeer));
  const [held] = (required && countsPlaceholder && unit === undefined && job.unclaimed?.allocations) || [];
  if (near.length > 0 || held) return { near: near.length > 0 || !held ? near : [{ node: held.node, key }] };
  return { topology: { key, required }, near };
}

/** A pod of the unit that the job's placeholder is for, if each unit has a domain of its own. */
export function podOfHeldUnit({ heldFor, hasTopology, pods }: ObservedJob): ObservedPod | undefined {
  if (!hasTopology || heldFor?.unit === undefined) return undefined;
  return [...pods.values()].find(({ topology }) => topology?.unit === heldFor.unit);
}

/** Returns the set that a pod is in, which has a domain or sub-groups of its own within its job's. */
export function setOfPod(job: ObservedJob, task: LiveTask): SetTopology | undefined {
  const { set, topology } = job.pods.get(task) ?? {};
  const ofGroup = job.source.submitted && !job.hasUnits ? setOf(job.group(task.group)) : undefined;
  if (!job.isDivided || !topology || topology.unit !== undefined) return ofGroup ?? set;
  const { key, required, gang = "", podSet = "" } = topology;
  return { name: `${gang} ${podSet}`, key, required, subGroups: set?.subGroups };
}

/** Keeps the placeholder for the rest of a set with the set's placed pods. */
export function nearSet(job: ObservedJob, set: SetTopology | undefined): Near {
  const isInSet = (task: LiveTask): boolean =>
    setOfPod(job, task)?.name === set?.name && (job.pods.get(task)?.unit?.name ?? "") === (job.heldFor?.unit ?? "");
  return nearTo(set, () => job.tasksIn("Allocated", "Bound").filter(isInSet));
}

/** Sorts pods by their index, if they have one, and else by name. */
export function inRankOrder(job: ObservedJob, tasks: readonly LiveTask[]): LiveTask[] {
  return tasks.toSorted((a, b) => {
    const [left, right] = [job.pods.get(a), job.pods.get(b)];
    return (left?.index ?? 0) - (right?.index ?? 0) || NATURAL.compare(left?.name ?? "", right?.name ?? "");
  });
}

/** What the scheduler is told of a pod's set. */
export interface SetTerms {
  readonly topology: SetTopology;
  readonly near: Near;
}

/** Works out the terms for those of the pods that are in a set. They are to be placed in one step if `areTogether`. */
export function termsOfSets(
  job: ObservedJob,
  waiting: readonly LiveTask[],
  areTogether: boolean,
): Map<LiveTask, SetTerms> {
  const terms = new Map<LiveTask, SetTerms>();
  if (!waiting.some((task) => setOfPod(job, task))) return terms;
  const sets = new Map<string, { topology: SetTopology; members: LiveTask[] }>();
  for (const task of inRankOrder(job, job.tasksIn("Pending", "Scheduling", "Allocated", "Bound"))) {
    const topology = setOfPod(job, task);
    const name = `${job.pods.get(task)?.unit?.name ?? ""}/${topology?.name}`;
    if (topology) sets.get(name)?.members.push(task) ?? sets.set(name, { topology, members: [task] });
  }
  const asking = new Set(waiting);
  for (const { topology, members } of sets.values()) {
    const { subGroups } = topology;
    const ofSet = { topology: { ...topology, subGroups: undefined }, near: nearTo(topology, () => members) };
    // The scheduler cuts sub-groups by position, which is right only for the first so many ranks.
    const count = members.filter((task) => asking.has(task)).length;
    const isFromStart = areTogether && members.slice(0, count).every((task) => asking.has(task));
    for (const [rank, task] of members.entries()) {
      if (!asking.has(task)) continue;
      if (isFromStart || !subGroups?.required) {
        terms.set(task, isFromStart ? { ...ofSet, topology } : ofSet);
        continue;
      }
      const from = rank - (rank % subGroups.size);
      const peers = nearTo(subGroups, () => members.slice(from, from + subGroups.size));
      const own = { name: `${topology.name} ${from}`, key: subGroups.key, required: true };
      terms.set(task, { topology: own, near: [...ofSet.near, ...peers] });
    }
  }
  return terms;
}
