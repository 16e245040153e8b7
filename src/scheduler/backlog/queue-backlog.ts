import type { AccountBacklog } from "./account-backlog.ts";
import type { QueueEntry } from "./equivalence-class.ts";

/** Whose turn it was in a queue, in some generation of `queueOrder`. */
interface Turn {
  generation: number;
  entry: QueueEntry | undefined;
}

const NEVER = -1;

/** The waiting jobs of one queue. */
export class QueueBacklog {
  /** The queue's accounts that have a class waiting. */
  readonly accounts = new Set<AccountBacklog>();
  /** How many classes wait in this queue or below it. */
  classes = 0;
  /** The last answer of each cached search, by its slot. */
  readonly turns: readonly [Turn, Turn] = [
    { generation: NEVER, entry: undefined },
    { generation: NEVER, entry: undefined },
  ];

  forgetTurns(): void {
    this.turns[0].generation = this.turns[1].generation = NEVER;
  }
}
