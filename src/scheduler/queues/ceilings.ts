// Which of a policy's limits hold for whom.
import type { Ceiling, JobTerms, QueuePolicy } from "../types.ts";

export type Owner = Pick<JobTerms, "user" | "userGroups">;

/** A group's name that stands for every group which has no limit of its own. */
const OTHER_GROUPS = "*";

export function userCeiling({ users, perUser }: QueuePolicy, user = ""): Ceiling | undefined {
  return users?.get(user) ?? perUser;
}

/** A job counts against one group only: the first of its user's that the nearest queue has a limit for. */
export function limitedGroupOf(policies: readonly QueuePolicy[], userGroups: readonly string[]): string | undefined {
  if (userGroups.length === 0) return undefined;
  for (const { groups } of policies) {
    for (const group of groups?.keys() ?? []) if (userGroups.includes(group)) return group;
    if (groups?.has(OTHER_GROUPS)) return OTHER_GROUPS;
  }
  return undefined;
}

/** Returns every limit that the policies put on an owner's jobs. */
export function ceilingsOn(policies: readonly QueuePolicy[], { user, userGroups = [] }: Owner): Ceiling[] {
  const group = limitedGroupOf(policies, userGroups);
  return policies
    .flatMap((policy) => [policy, userCeiling(policy, user), group === undefined ? group : policy.groups?.get(group)])
    .filter((ceiling) => ceiling !== undefined);
}

export function allCeilings(policy: QueuePolicy): Ceiling[] {
  const { perUser, users, groups } = policy;
  return [policy, ...(perUser ? [perUser] : []), ...(users?.values() ?? []), ...(groups?.values() ?? [])];
}

export function hasCeilings(policy: QueuePolicy): boolean {
  return allCeilings(policy).some(({ max, maxRunningJobs }) => max.size > 0 || maxRunningJobs !== undefined);
}

/** Returns the resources for which the policy has a min, or a max for anyone. */
export function resourcesIn(policy: QueuePolicy): string[] {
  return [...policy.min.keys(), ...allCeilings(policy).flatMap(({ max }) => [...max.keys()])];
}
