import { LIMITS } from "../../../model/limits.ts";
import { DEFAULT_QUEUE } from "../../../model/schemas/queue.ts";
import type { ClassPriority, OwningJob } from "../../pods.ts";
import type { SchedulingTerms } from "./declaration.ts";

export function owningJobOf(
  { key, name, kind, ownerId }: Pick<OwningJob, "key" | "name" | "kind" | "ownerId">,
  { queue: named, person, timeLimit, pendingTtl, ttl }: SchedulingTerms,
  { priority, neverPreempts }: ClassPriority,
  isFollowed?: boolean,
): OwningJob {
  const short = name.slice(0, LIMITS.nameLength);
  const [queue, namesDefault] = [named ?? DEFAULT_QUEUE, named === DEFAULT_QUEUE || undefined];
  return {
    key,
    name: short,
    kind,
    ownerId,
    isFollowed,
    queue,
    namesDefault,
    person,
    priority,
    neverPreempts,
    timeLimit,
    pendingTtl,
    ttl,
  };
}
