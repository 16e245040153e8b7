// The placeholder that a job declares for its pods, and how much of it they have yet to claim.

import type { Placeholder, PlaceholderInTotal } from "../../../../executors/pods.ts";
import { parseDuration } from "../../../../model/duration.ts";
import { type Amounts, addTo, amountsKey } from "../../../../model/resources.ts";
import { type Portion, slicesOf } from "../../../../scheduler/slices.ts";
import { type LiveTask, PENDING_TTL, shapesOn } from "../../../jobs/index.ts";
import type { ObservedJob } from "../observed-job.ts";
import { succeededInAll } from "../runs.ts";

/** What is left of a placeholder, as pods are counted into it. */
export interface Remainder {
  /** Counts the pod in. Returns false if nothing that is left is for such a pod. */
  take(task: LiveTask): boolean;
  /** Equal remainders have equal keys, and an empty one has "". */
  key(): string;
  total(): Amounts;
  parts(): Portion[];
}

/** The placeholder is a submitted object's groups, else the pods' task groups, else the PodGroups' `minResources`. */
export function placeholderOf(job: ObservedJob): Placeholder | undefined {
  const { submitted } = job.source;
  if (!submitted) return job.declaredPlaceholder ?? totalOf(job);
  const shapes = shapesOn(job, job.cluster);
  const members = submitted.groups.flatMap(({ name }, at) => {
    const [needs, count = 0] = [shapes[at], job.record.placeholder?.counts?.[at]];
    return needs ? [{ name, count, needs }] : [];
  });
  return { type: "members", members, timeoutMs: pendingTtlMs(job) };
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
export function remainderOf(job: ObservedJob, placeholder: Placeholder): Remainder {
  const remainder = placeholder.type === "total" ? inTotal(job, placeholder) : byMember(job, placeholder);
  for (const task of job.tasks) if (task.allocation) remainder.take(task);
  return remainder;
}

export function totalOfParts(parts: readonly Portion[]): Amounts {
  const total = new Map<string, bigint>();
  for (const { shape, count } of parts) addTo(total, shape.resources, count);
  return total;
}

function byMember(job: ObservedJob, { members }: Exclude<Placeholder, PlaceholderInTotal>): Remainder {
  const { submitted } = job.source;
  const left = members.map(({ name, count, needs }, at) => {
    const done = submitted ? (job.record.completed[at] ?? 0) : succeededInAll(job, { member: name });
    return { name, shape: needs, count: Math.max(count - done, 0) };
  });
  return {
    take(task) {
      const pod = job.pods.get(task);
      const part = submitted ? left[task.group] : left.find(({ name }) => name === pod?.member);
      if (!part?.count) return false;
      part.count--;
      // Admission may have made the pod differ from its template, and will do the same to the rest.
      if (submitted && pod) part.shape = { ...part.shape, resources: pod.needs.resources };
      return true;
    },
    key: () => left.map(({ name, count }) => (count > 0 ? `${name}=${count} ` : "")).join(""),
    total: () => totalOfParts(left),
    parts: () => left.filter(({ count }) => count > 0),
  };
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
