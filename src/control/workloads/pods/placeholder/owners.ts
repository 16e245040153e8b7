// The placeholders that are made from what a job's owners say of their pods.

import type { ObservedPod, PodSet } from "../../../../executors/pods.ts";
import type { LiveTask } from "../../../jobs/index.ts";
import { type ObservedJob, roleOf } from "../observed-job.ts";
import type { ByMember } from "./members.ts";

/** For a job whose owners are suspended until its turn: the pods that it needs to go on. */
export function requeuePlaceholder(job: ObservedJob, counts: Readonly<Record<string, number>>): ByMember["members"] {
  const sets = podSetsOf(job);
  const all = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return sets.flatMap(({ name, replicas, needs, topology }) => {
    const count = Math.min((sets.length === 1 ? all : counts[name]) ?? 0, replicas);
    return count > 0 ? [{ name, count, needs, topology }] : [];
  });
}

/** By role, how many pods the job needs to be where it is now: each of its gangs, or else one pod. */
export function countsToResume(job: ObservedJob): Record<string, number> {
  const placed = job.tasksIn("Allocated", "Bound").flatMap((task) => job.pods.get(task) ?? []);
  const counts = new Map<string, number>();
  for (const pod of job.isArray ? placed.slice(0, 1) : inLeastGangs(job)) {
    counts.set(roleOf(pod), (counts.get(roleOf(pod)) ?? 0) + 1);
  }
  // A job that is a gang only by its placeholder needs pods that it may not have yet.
  if (job.isStaged || (!job.isArray && counts.size === 0)) {
    for (const { name, needed } of podSetsOf(job)) counts.set(name, Math.max(counts.get(name) ?? 0, needed));
  }
  return Object.fromEntries(counts);
}

/** The oldest pods of each gang, as many as it needs. */
function inLeastGangs({ pods }: ObservedJob): ObservedPod[] {
  const taken = new Map<string, number>();
  return [...pods.values()].filter(({ gang }) => {
    if (!gang) return false;
    taken.set(gang.name, (taken.get(gang.name) ?? 0) + 1);
    return (taken.get(gang.name) ?? 0) <= gang.size;
  });
}

interface Unit {
  readonly name: string;
  placed: number;
  waiting: number;
}

/**
 * For an owner that makes some pods only once others are bound: all the pods of one unit. Units take turns, and one
 * that has begun goes before any that has not.
 */
export function stagedPlaceholder(job: ObservedJob): Pick<ByMember, "members" | "unit"> | undefined {
  const members = podSetsOf(job).flatMap(({ name, needed: count, needs, topology }) =>
    count > 0 ? [{ name, count, needs, topology }] : [],
  );
  const size = members.reduce((sum, { count }) => sum + count, 0);
  const units = unitsOf(job);
  const isShort = ({ placed, waiting }: Unit): boolean =>
    job.record.placeholder?.hasLapsed ? waiting > 0 : placed < size;
  const unit =
    units.find((each) => each.placed > 0 && isShort(each)) ?? units.find(({ waiting }) => waiting > 0) ?? units[0];
  if (!unit || size === 0) return undefined;
  const blocked = new Set(units.filter((each) => each !== unit && each.placed === 0).map(({ name }) => name));
  const isBlocked = (task: LiveTask): boolean => blocked.has(job.pods.get(task)?.unit?.name ?? "");
  return { members, unit: { name: unit.name, hasBegun: unit.placed > 0, isBlocked } };
}

function unitsOf({ pods }: ObservedJob): Unit[] {
  const units = new Map<string, Unit>();
  for (const [{ state }, pod] of pods) {
    if (!pod.unit) continue;
    const unit = units.get(pod.unit.name) ?? { name: pod.unit.name, placed: 0, waiting: 0 };
    if (state === "Allocated" || state === "Bound") unit.placed++;
    else if (state === "Scheduling") unit.waiting++;
    units.set(unit.name, unit);
  }
  return [...units.values()];
}

/** A job of several owners has the pods of them all, and those of one role are taken to be alike. */
export function podSetsOf({ objects, cluster }: ObservedJob): PodSet[] {
  const byRole = new Map<string, PodSet>();
  for (const { ref } of objects?.activeOwners ?? []) {
    for (const set of cluster?.executor?.objects?.podSets(ref.uid) ?? []) {
      const { replicas = 0, needed = 0 } = byRole.get(set.name) ?? {};
      byRole.set(set.name, { ...set, replicas: replicas + set.replicas, needed: needed + set.needed });
    }
  }
  return [...byRole.values()];
}
