import { GROUP } from "../../model/people.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import { limitedGroupOf, type Owner, userCeiling } from "./ceilings.ts";
import type { QueueInfo } from "./queue.ts";

/** A limit that a request would exceed even with nothing in use. */
export interface IdleExcess {
  readonly queue: QueueInfo;
  /** The user or group that the limit names, if it names one. */
  readonly holder?: string;
  readonly resource: string;
  readonly needed: bigint;
  readonly max: bigint;
  /** How much of the max other queues keep. */
  readonly kept: bigint;
  /** The max is only the size of the clusters. */
  readonly isCapacity: boolean;
}

const UNUSED = new Vector();

/** Returns the nearest such limit on the way up from the queue. */
export function excessWhenIdle(
  from: QueueInfo,
  { user, userGroups = [] }: Owner,
  total: Vector,
): IdleExcess | undefined {
  const group = limitedGroupOf(from.policies, userGroups);
  for (let queue: QueueInfo | undefined = from; queue?.isMetered; queue = queue.parent) {
    const { meter, policy } = queue;
    const kept = from.keeping.keptFrom(meter, total, () => UNUSED) ?? UNUSED;
    const whole = excessOver(meter.max, kept, total);
    const isCapacity = whole !== undefined && !policy.max.has(whole.resource);
    // Where the clusters are simply too small, the nodes say more than the sum does.
    if (whole && !(isCapacity && whole.needed > whole.max)) return { queue, ...whole, isCapacity };
    for (const [ceiling, holder] of [
      [userCeiling(policy, user), policy.users?.has(user ?? "") ? user : undefined],
      [group === undefined ? undefined : policy.groups?.get(group), GROUP + group],
    ] as const) {
      const own = ceiling && excessOver(vectorOf(ceiling.max), UNUSED, total);
      if (own) return { queue, holder, ...own, isCapacity: false };
    }
  }
  return undefined;
}

function excessOver(
  max: Vector,
  kept: Vector,
  total: Vector,
): Pick<IdleExcess, "resource" | "needed" | "max" | "kept"> | undefined {
  const resource = (kept.isBlank ? max : max.minus(kept)).firstPassedBy(total);
  if (resource === undefined) return undefined;
  const of = ({ amounts }: Vector): bigint => amounts.get(resource) ?? 0n;
  return { resource, needed: of(total), max: of(max), kept: of(kept) };
}
