// Says what has become of each of a node's GPUs. One that is idle is free only if a task could be given it.
import { GPU } from "../../../model/gpus.ts";
import { toNumber, UNIT } from "../../../model/quantity.ts";
import { NOTHING } from "../../../model/resources.ts";
import type { GpuCounts, NodeSchedule } from "../../../model/schemas/insights.ts";
import type { Scheduler } from "../../../scheduler/scheduler.ts";
import type { Booking, Bookings, NodeUsage } from "../../../scheduler/types.ts";
import type { KnownNode, LiveCluster } from "../../clusters/index.ts";

/** A node's allocatable amounts are seldom round, so a full node has crumbs left. No task on a GPU lives on those. */
const CRUMBS = [
  { resource: "cpu", below: UNIT, message: "its CPUs are all taken" },
  { resource: "memory", below: UNIT * 2n ** 30n, message: "its memory is all taken" },
];

export interface NodeRoom extends Pick<NodeSchedule, "gpus" | "hindrance"> {
  readonly bookings: Bookings;
  /** The GPUs that are in use now, and reserved for when that work has ended. */
  readonly promisedGpus: number;
}

export function noGpus(): GpuCounts {
  return { used: 0, reserved: 0, free: 0, stranded: 0, unavailable: 0 };
}

export function gpusOf({ allocation }: Booking): number {
  return toNumber(allocation.shape.resources.get(GPU));
}

export function roomOn(scheduler: Scheduler, cluster: LiveCluster, node: KnownNode): NodeRoom {
  const { name } = node.description;
  const [usage, bookings] = [scheduler.nodeUsage(cluster.name, name), scheduler.bookings(cluster.name, name)];
  const capacity = toNumber(node.spec?.capacity.get(GPU));
  const used = Math.min(toNumber(usage?.used.get(GPU)), capacity);
  const wanted = bookings.reserved.reduce((sum, booking) => sum + gpusOf(booking), 0);
  const reserved = Math.min(wanted, capacity - used);
  const spare = rounded(capacity - used - reserved);
  const hindrance = whyUnavailable(cluster, node) ?? (spare > 0 && usage ? whyStranded(node, usage) : undefined);
  const gpus = { ...noGpus(), used, reserved, [hindrance?.kind ?? "free"]: spare };
  return { gpus, hindrance, bookings, promisedGpus: wanted - reserved };
}

/** Shares of GPUs are in thousandths, and sums of them are not exact. */
export function rounded(gpus: number): number {
  return Math.round(gpus * 1000) / 1000;
}

function whyUnavailable({ name, state, record }: LiveCluster, node: KnownNode): NodeSchedule["hindrance"] {
  const kind = "unavailable";
  if (node.state !== "Healthy" && node.state !== "Suspected") return { kind, message: node.message ?? node.state };
  if (state !== "Running") return { kind, message: `${name} cannot be reached` };
  return record.spec.state === "paused" ? { kind, message: `${name} is paused` } : undefined;
}

function whyStranded({ spec }: KnownNode, { used, slots }: NodeUsage): NodeSchedule["hindrance"] {
  const capacity = spec?.capacity ?? NOTHING;
  if (slots === 0) return { kind: "stranded", message: "its pod slots are all taken" };
  const lack = CRUMBS.find(({ resource, below }) => {
    const taken = used.get(resource) ?? 0n;
    return taken > 0n && (capacity.get(resource) ?? 0n) - taken < below;
  });
  return lack && { kind: "stranded", message: lack.message };
}
