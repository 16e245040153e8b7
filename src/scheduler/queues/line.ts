import type { Ask } from "../ask.ts";
import { Heap } from "../heap.ts";
import type { Demand } from "../types.ts";
import type { Queue } from "./queue.ts";

/** A job's place in a line. `groups` gives the job's group for each part of the line's ask. */
export interface Ticket {
  readonly demand: Demand;
  readonly groups: readonly number[];
  readonly line: Line;
}

/** Priority, then age. */
export function compareTickets(a: Ticket, b: Ticket): number {
  return (
    b.demand.priority - a.demand.priority ||
    a.demand.arrival - b.demand.arrival ||
    (a.groups[0] ?? 0) - (b.groups[0] ?? 0)
  );
}

/** The jobs of one queue that ask for the same. If the first cannot start, none can, so only the first is tried. */
export class Line {
  readonly tickets = new Heap<Ticket>(compareTickets);
  /** While it is blocked: the lines, itself among them, that one kind of change may free. */
  parkedIn: Set<Line> | undefined;

  constructor(
    readonly queue: Queue,
    readonly ask: Ask,
  ) {}
}
