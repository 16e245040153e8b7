import type { ReactNode } from "react";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { amountOf, limitOf, percent } from "../../ui/amounts.ts";

/** One queue's use and limits of one resource. */
export interface Quota {
  readonly queue: Queue;
  readonly used: number;
  readonly pending: number;
  readonly min: number | undefined;
  readonly max: number | undefined;
  /** The lowest max among the queue and its ancestors. */
  readonly ceiling: number;
  /** The amount that the queue uses beyond its guarantee. */
  readonly borrowed: number;
}

/** Parents come just before their children. Where no queue is guaranteed anything, there is nobody to borrow from. */
export function quotasOf(queues: readonly Queue[], resource: string): Quota[] {
  const hasGuarantees = queues.some(({ spec }) => amountOf(spec.min, resource) > 0);
  const sortKey = ({ metadata }: Queue): string => metadata.name.replaceAll(".", " ");
  const ceilings = new Map<string, number>();
  return queues
    .toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
    .map((queue) => {
      const { metadata, spec, status } = queue;
      const [used, min] = [amountOf(status.used, resource), limitOf(spec.min, resource)];
      const borrowed = hasGuarantees ? Math.max(used - (min ?? 0), 0) : 0;
      const max = limitOf(spec.max, resource);
      const ceiling = Math.min(max ?? Infinity, ceilings.get(metadata.name.replace(/\.?[^.]*$/, "")) ?? Infinity);
      ceilings.set(metadata.name, ceiling);
      return {
        queue,
        used,
        min,
        borrowed,
        max,
        ceiling,
        pending: amountOf(status.pending, resource),
      };
    });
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
