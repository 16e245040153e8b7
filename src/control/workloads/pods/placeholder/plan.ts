// The placeholder that a job declares for its pods, and how much of it they have yet to claim.

import type { PlaceholderInTotal } from "../../../../executors/pods.ts";
import { parseDuration } from "../../../../model/duration.ts";
import { type Amounts, addTo, amountsKey } from "../../../../model/resources.ts";
import { setOf } from "../../../../model/topology.ts";
import { slicesOf } from "../../../../scheduler/slices.ts";
import { PENDING_TTL, shapesOn } from "../../../jobs/index.ts";
import type { ObservedJob } from "../observed-job.ts";
import { type ByMember, byMember } from "./members.ts";
import { requeuePlaceholder, stagedPlaceholder } from "./owners.ts";
import type { Remainder } from "./remainder.ts";

export type JobPlaceholder = ByMember | PlaceholderInTotal;

/**
 * The placeholder of a job that was requeued is for the pods that it needs to go on. Any other job's is its submitted
 * groups, else its pods' task groups, else the pods of its owner, if those are staged, else its PodGroups' `minResources`.
 */
export function placeholderOf(job: ObservedJob): JobPlaceholder | undefined {
  const { requeue } = job.record;
  const common = (): Pick<ByMember, "type" | "timeoutMs"> => ({ type: "members", timeoutMs: pendingTtlMs(job) });
  if (requeue) {
    const members = requeuePlaceholder(job, requeue.counts);
    return members.length > 0 ? { ...common(), of: "requeue", members } : undefined;
  }
  const { submitted } = job.source;
  if (submitted && !job.hasUnits)
    return hasPodsToCome(job) ? { ...common(), of: "groups", members: groupsOf(job) } : undefined;
  if (!submitted && job.declaredPlaceholder) return job.declaredPlaceholder;
  const staged = job.isStaged || submitted ? stagedPlaceholder(job) : undefined;
  if (staged) return { ...common(), of: "roles", ...staged };
  return submitted ? undefined : totalOf(job);
}

function hasPodsToCome({ awaitsObject, objects }: ObservedJob): boolean {
  return awaitsObject || !objects || objects.activeOwners.some(({ isSchedule }) => !isSchedule);
}

/** An owner that has been scaled down needs no more than it now says. */
function groupsOf(job: ObservedJob): ByMember["members"] {
  const { roles = {}, placeholder } = job.record;
  const shapes = shapesOn(job, job.cluster);
  return (job.source.submitted?.groups ?? []).flatMap(({ name }, at) => {
    const [needs, granted = 0] = [shapes[at], placeholder?.counts?.[at]];
    const count = Math.min(granted, Object.hasOwn(roles, name) ? (roles[name] ?? 0) : granted);
    return needs ? [{ name, count, needs, topology: setOf(job.group(at)) }] : [];
  });
}

/** Whether the pods that the placeholder is for have begun to get nodes. Those that are being stopped do not count. */
export function hasBegun(job: ObservedJob, placeholder: JobPlaceholder): boolean {
  const unit = placeholder.type === "members" ? placeholder.unit : undefined;
  return unit ? unit.hasBegun : job.tasksIn("Allocated", "Bound").length > 0;
}

/** A soft gang that has timed out lets its pods start one by one. */
export function isLoose(job: ObservedJob, placeholder: JobPlaceholder): boolean {
  return Boolean(job.record.loose) && !(placeholder.type === "members" && placeholder.of);
}

export function pendingTtlMs({ spec }: ObservedJob): number {
  return parseDuration(spec.pendingTtl ?? PENDING_TTL);
}

function totalOf({ objects }: ObservedJob): PlaceholderInTotal | undefined {
  const placeholders = objects?.groups.flatMap(({ placeholder, obstacle }) =>
    placeholder?.type === "total" && !obstacle ? [placeholder] : [],
  );
  if (!placeholders?.[0]) return undefined;
  const total = new Map<string, bigint>();
  for (const placeholder of placeholders) addTo(total, placeholder.total);
  return { ...placeholders[0], total, pods: placeholders.reduce((sum, { pods }) => sum + pods, 0) };
}

/** Pods that have a node or have succeeded have had their part. One that failed leaves its part to its replacement. */
export function remainderOf(job: ObservedJob, placeholder: JobPlaceholder): Remainder {
  const remainder = placeholder.type === "total" ? inTotal(job, placeholder) : byMember(job, placeholder);
  for (const task of job.tasks) if (task.allocation) remainder.take(task);
  return remainder;
}

function inTotal(job: ObservedJob, placeholder: PlaceholderInTotal): Remainder {
  const left = new Map(placeholder.total);
  let { pods } = placeholder;
  const use = (resources: Amounts, count: number): boolean => {
    const used = [...resources].filter(([resource]) => left.has(resource));
    for (const [resource, amount] of used) {
      const rest = (left.get(resource) ?? 0n) - amount * BigInt(count);
      if (rest > 0n) left.set(resource, rest);
      else left.delete(resource);
    }
    if (used.length > 0) pods -= count;
    return used.length > 0;
  };
  for (const [at, { resources }] of job.shapes.entries()) use(resources, job.record.completed[at] ?? 0);
  return {
    take: (task) => use((job.pods.get(task)?.needs ?? job.shapes[task.group])?.resources ?? new Map(), 1),
    key: () => amountsKey(left),
    total: () => new Map(left),
    parts() {
      const known = [...(job.cluster?.nodes.known.values() ?? [])];
      const nodes = known.flatMap(({ spec }) => spec ?? []);
      return slicesOf(left, Math.max(pods, 1), nodes);
    },
  };
}
