import { addTo, toResources } from "../../../model/resources.ts";
import type { NodeSchedule, Slot } from "../../../model/schemas/insights.ts";
import { SWARM_JOB_PREFIX } from "../../../model/swarm-names.ts";
import { toTime } from "../../../model/time.ts";
import type { Booking, Bookings } from "../../../scheduler/types.ts";

/** Tasks of one job on one node that start within this of each other are shown as one. */
const TOGETHER_MS = 10_000;

/** What runs on a node and until when, and what is reserved there, just as the scheduler has it. */
export function slotsOf({ running, reserved }: Bookings): Pick<NodeSchedule, "running" | "reserved"> {
  const [first] = reserved;
  return {
    running: gather(running).map((group) => ({
      ...toSlot(group),
      backfilled: (first && isBackfill(group[0], first)) || undefined,
    })),
    reserved: first && toSlot([first, ...reserved.slice(1)]),
  };
}

type Group = [Booking, ...Booking[]];

function gather(bookings: readonly Booking[]): Group[] {
  const groups: Group[] = [];
  const latest = new Map<string, Group>();
  for (const booking of bookings.toSorted((a, b) => a.startMs - b.startMs)) {
    let group = latest.get(booking.allocation.job);
    if (group && booking.startMs - group[0].startMs < TOGETHER_MS) group.push(booking);
    else {
      group = [booking];
      groups.push(group);
    }
    latest.set(booking.allocation.job, group);
  }
  return groups;
}

function isBackfill({ terms, startMs, endMs }: Booking, reserved: Booking): boolean {
  const wentAhead = terms.arrival > reserved.terms.arrival && startMs >= (reserved.terms.sinceMs ?? 0);
  return wentAhead && Number.isFinite(endMs) && endMs <= reserved.startMs;
}

function toSlot(group: Group): Slot {
  const [{ terms, startMs }] = group;
  const { job, partOf = job, name = partOf, user = "", queue } = terms;
  const resources = new Map<string, bigint>();
  for (const { allocation } of group) addTo(resources, allocation.shape.resources);
  const endMs = group.reduce((last, each) => Math.max(last, each.endMs), 0);
  return {
    job: partOf,
    name,
    owner: user,
    queue,
    swarm: name.startsWith(SWARM_JOB_PREFIX) ? name.slice(SWARM_JOB_PREFIX.length) : undefined,
    tasks: group.filter(({ allocation }) => !allocation.shape.isSlice).length,
    resources: toResources(resources),
    startAt: Number.isFinite(startMs) ? toTime(startMs) : undefined,
    endAt: Number.isFinite(endMs) ? toTime(endMs) : undefined,
  };
}
