// What is left of a placeholder whose pods are known by kind, as pods are counted into it.

import type { ObservedPod, PlaceholderByMember } from "../../../../executors/pods.ts";
import type { Needs } from "../../../../model/needs.ts";
import { amountsKey } from "../../../../model/resources.ts";
import type { SetTopology } from "../../../../model/topology.ts";
import type { LiveTask } from "../../../jobs/index.ts";
import { type ObservedJob, roleOf } from "../observed-job.ts";
import { succeededInAll } from "../runs.ts";
import { type Remainder, totalOfParts } from "./remainder.ts";

export interface ByMember extends PlaceholderByMember {
  /**
   * What the members stand for: a submitted job's groups, its owners' roles, or those roles with none of their pods
   * counted as done. By default they are the task groups that the pods declare.
   */
  readonly of?: "groups" | "roles" | "requeue";
  /** The unit of the owner that the placeholder is for. The pods of a unit whose turn has not come are blocked. */
  readonly unit?: { readonly name: string; readonly hasBegun: boolean; isBlocked(task: LiveTask): boolean };
}

interface Part {
  readonly name: string;
  /** The topology domain that these pods will be in. */
  readonly domain?: string;
  readonly topology?: SetTopology;
  shape: Needs;
  count: number;
}

export function byMember(job: ObservedJob, { members, of, unit }: ByMember): Remainder {
  const left = members.map(({ name, count, needs, topology }, at): Part => {
    const done =
      of === "groups" ? job.record.completed[at] : of === "requeue" ? 0 : succeededInAll(job, { member: name });
    return { name, shape: needs, topology, count: Math.max(count - (done ?? 0), 0) };
  });
  const domains = new Map<string, Part>();

  const partFor = (task: LiveTask, pod: ObservedPod | undefined): Part | undefined => {
    const ofDomain = domains.get(pod?.domain?.name ?? "");
    if (ofDomain?.count) return ofDomain;
    if (of === "groups" || !pod) return of && left[task.group];
    if (!of) return left.find(({ name }) => name === pod.member);
    const named = left.length === 1 ? left[0] : left.find(({ name }) => name === roleOf(pod));
    // The pods of an AppWrapper do not say which of its components they are of.
    const size = amountsKey(pod.needs.resources);
    return named?.count ? named : left.find(({ count, shape }) => count > 0 && amountsKey(shape.resources) === size);
  };

  /** A leader's followers will go where it does, so their part of the placeholder takes its affinity. */
  const leadFollowers = ({
    domain,
    needs: { identity, rules: { affinity, antiAffinity } = {} },
  }: ObservedPod): void => {
    const from = left.find(({ name }) => name === domain?.followers?.role);
    if (!domain?.followers || !from || domains.has(domain.name)) return;
    const count = Math.min(domain.followers.count, from.count);
    from.count -= count;
    const shape = { ...from.shape, identity, rules: { ...from.shape.rules, affinity, antiAffinity } };
    domains.set(domain.name, { name: from.name, domain: domain.name, shape, count });
  };

  const parts = (): Part[] => [...left, ...domains.values()].filter(({ count }) => count > 0);
  return {
    take(task) {
      const pod = job.pods.get(task);
      const part = unit && pod?.unit?.name !== unit.name ? undefined : partFor(task, pod);
      if (!part?.count) return false;
      part.count--;
      // Admission may have made the pod differ from its template, and will do the same to the rest.
      if (of && pod) part.shape = { ...part.shape, resources: pod.needs.resources };
      if (pod) leadFollowers(pod);
      return true;
    },
    key: () =>
      parts()
        .map(({ name, domain = "", count }) => `${name}${domain}=${count} `)
        .join(""),
    total: () => totalOfParts(parts()),
    parts,
  };
}
