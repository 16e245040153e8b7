import type { ReactNode } from "react";
import { parentOf } from "../../../src/model/queue-path.ts";
import { inNodeGroup, splitResource } from "../../../src/model/quota-resources.ts";
import type { Resources } from "../../../src/model/resources.ts";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { amountOf, limitOf, percent, sum } from "../../ui/amounts.ts";

/** One queue's use and limits of one resource. */
export interface Quota {
  readonly queue: Queue;
  readonly used: number;
  readonly pending: number;
  /** A queue that has no min of its own has the sum of its children's. */
  readonly min: number | undefined;
  readonly max: number | undefined;
  /** The lowest max among the queue and its ancestors. */
  readonly ceiling: number;
  /** The amount that the queue uses beyond its guarantee. */
  readonly borrowed: number;
  readonly children: number;
}

/** Returns the resources that the queue has a min or a max for, with those of its node groups, as in `gpu in spot`. */
export function limitedResources({ spec }: Queue): string[] {
  const ofGroups = spec.nodeGroups?.flatMap(({ name, min, max }) =>
    Object.keys({ ...min, ...max }).map((resource) => inNodeGroup(resource, name)),
  );
  return [...Object.keys({ ...spec.min, ...spec.max }), ...(ofGroups ?? [])];
}

/** Parents come just before their children. Where no queue is guaranteed anything, there is nobody to borrow from. */
export function quotasOf(queues: readonly Queue[], limited: string): Quota[] {
  const { resource, group } = splitResource(limited);
  const limitsOf = ({ spec }: Queue) => (group ? spec.nodeGroups?.find(({ name }) => name === group) : spec);
  const amountIn = (all: Resources, byGroup: Record<string, Resources> | undefined): number =>
    amountOf(group ? byGroup?.[group] : all, resource);
  const hasGuarantees = queues.some((queue) => amountOf(limitsOf(queue)?.min, resource) > 0);
  const children = new Map<string | undefined, Queue[]>();
  for (const queue of queues) {
    const parent = parentOf(queue.metadata.name);
    children.set(parent, [...(children.get(parent) ?? []), queue]);
  }
  const subtree = (queue: Queue, above: number): Quota[] => {
    const { metadata, status } = queue;
    const max = limitOf(limitsOf(queue)?.max, resource);
    const ceiling = Math.min(max ?? Infinity, above);
    const under = (children.get(metadata.name) ?? []).map((child) => subtree(child, ceiling));
    const min = hasMin(queue)
      ? limitOf(limitsOf(queue)?.min, resource)
      : sum(under, ([child]) => child?.min ?? 0) || undefined;
    const used = amountIn(status.used, status.usedByNodeGroup);
    const pending = amountIn(status.pending, status.pendingByNodeGroup);
    const borrowed = hasGuarantees ? Math.max(used - (min ?? 0), 0) : 0;
    return [{ queue, used, pending, min, max, ceiling, borrowed, children: under.length }, ...under.flat()];
  };
  return (children.get(undefined) ?? []).flatMap((queue) => subtree(queue, Infinity));
}

function hasMin({ spec }: Queue): boolean {
  return [spec, ...(spec.nodeGroups ?? [])].some(({ min = {} }) => Object.keys(min).length > 0);
}

/** All bars share one scale, so that queues can be compared by eye. The track ends at the ceiling. */
export function QuotaBar({
  quota: { used, borrowed, pending, min, max, ceiling },
  scale,
}: {
  quota: Quota;
  scale: number;
}): ReactNode {
  const between = (from: number, to: number) => ({
    left: percent(from, scale),
    width: percent(Math.min(to, scale) - from, scale),
  });
  return (
    <span className="quota" aria-hidden="true">
      <i className="track" style={between(0, ceiling)} />
      <i className="used" style={between(0, used - borrowed)} />
      <i className="borrowed" style={between(used - borrowed, used)} />
      <i className="pending" style={between(used, used + pending)} />
      {Boolean(min) && <i className="min" style={{ left: percent(min ?? 0, scale) }} />}
      {max !== undefined && max <= scale && <i className="max" style={{ left: percent(max, scale) }} />}
    </span>
  );
}
