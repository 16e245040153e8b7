import { LIMITS } from "../../../model/limits.ts";
import type { OwningJob } from "../../pods.ts";
import type { SchedulingTerms } from "./declaration.ts";

export function owningJobOf(
  { key, name, kind, ownerId }: Pick<OwningJob, "key" | "name" | "kind" | "ownerId">,
  { queue = "default", priority = 0, timeLimit, pendingTtl, ttl }: SchedulingTerms,
  isFollowed?: boolean,
): OwningJob {
  const short = name.slice(0, LIMITS.nameLength);
  return { key, name: short, kind, ownerId, isFollowed, queue, priority, timeLimit, pendingTtl, ttl };
}
