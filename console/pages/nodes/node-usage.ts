import type { NodeSchedule, Slot } from "../../../src/model/schemas/insights.ts";
import { jobAddress } from "../../ui/address.ts";
import { amountOf, namesIn, showResources, sum } from "../../ui/amounts.ts";
import { shortTime } from "../../ui/time.tsx";

/** A part of a node's capacity. A share with no slot is a foreign allocation, of pods that are not Muster's. */
export interface Share {
  readonly slot?: Slot;
  readonly from: number;
  readonly amount: number;
}

/** A node's use of its scarcest resource, which is GPUs if it has any. */
export interface NodeUsage {
  readonly resource: string;
  readonly capacity: number;
  readonly used: number;
  readonly reserved: number;
  /**
   * The share that ends last comes first, so a reservation, drawn from the far end, lies on work that ends before it.
   */
  readonly shares: readonly Share[];
}

export function usageOf({ node: { status }, running, reserved }: NodeSchedule): NodeUsage {
  const [resource = "cpu"] = namesIn(status.capacity);
  const amountIn = (slot: Slot | undefined): number => amountOf(slot?.resources, resource);
  const endOf = ({ endAt }: Slot): number => (endAt ? Date.parse(endAt) : Number.MAX_SAFE_INTEGER);
  const used = amountOf(status.used, resource);
  let from = Math.max(Math.round((used - sum(running, amountIn)) * 1000) / 1000, 0);
  const shares: Share[] = from > 0 ? [{ from: 0, amount: from }] : [];
  for (const slot of running.filter(amountIn).sort((a, b) => endOf(b) - endOf(a))) {
    shares.push({ slot, from, amount: amountIn(slot) });
    from += amountIn(slot);
  }
  return { resource, used, shares, capacity: amountOf(status.capacity, resource), reserved: amountIn(reserved) };
}

/** Returns the amount that is idle and reserved for a job that is yet to start. */
export function idleReserved({ capacity, used, reserved }: NodeUsage): number {
  return Math.min(reserved, Math.max(capacity - used, 0));
}

export function slotAddress({ job, swarm }: Slot): string {
  return swarm === undefined ? jobAddress(job) : `/swarms/${swarm}`;
}

export function describeSlot(slot: Slot, isReserved = false): string {
  const { name, owner, queue, resources, startAt, endAt, backfilled } = slot;
  const start = startAt ? `from ${shortTime(Date.parse(startAt))}` : "once work with no time limit has ended";
  const end = endAt ? `until ${shortTime(Date.parse(endAt))} at the latest` : "with no known end";
  const what = isReserved ? "Reserved for " : backfilled ? "Backfilled: " : "";
  return `${what}${name} (${owner}, ${queue})\n${showResources(resources)}\n${start}, ${end}`;
}
