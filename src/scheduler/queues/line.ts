import type { Amounts } from "../../model/resources.ts";
import type { Ask } from "../ask.ts";
import { Heap } from "../heap.ts";
import type { Step } from "../steps.ts";
import type { Demand } from "../types.ts";
import type { Queue } from "./queue.ts";

/** A job's place in a line. */
export interface Ticket {
  readonly demand: Pick<Demand, "job" | "priority" | "arrival">;
  readonly step: Step;
  readonly line: Line;
}

/** Priority, then age. */
export function compareTickets(a: Ticket, b: Ticket): number {
  return (
    b.demand.priority - a.demand.priority ||
    a.demand.arrival - b.demand.arrival ||
    (a.step.groups[0] ?? 0) - (b.step.groups[0] ?? 0)
  );
}

/** The jobs of one queue that ask for the same. If the first cannot start, none can, so only the first is tried. */
export class Line {
  readonly tickets = new Heap<Ticket>(compareTickets);
  /** While it is blocked: for each of its asks, the lines that one kind of change may free. */
  parkedIn: readonly Set<Line>[] | undefined;

  constructor(
    readonly key: string,
    readonly queue: Queue,
    readonly asks: readonly Ask[],
    /** The quota that is held for it. A job that has some waits in a line of its own. */
    readonly held: Amounts | undefined,
  ) {}
}
