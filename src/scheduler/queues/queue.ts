import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import { Heap } from "../heap.ts";
import type { QueuePolicy } from "../types.ts";
import { compareTickets, type Line, type Ticket } from "./line.ts";

/** A queue's max that an ask would pass. */
export interface Excess {
  readonly queue: Queue;
  readonly resource: string;
  readonly needed: bigint;
  readonly used: bigint;
  readonly max: bigint;
}

/** One queue of the tree. Its sums include those of the queues under it. */
export class Queue {
  policy: QueuePolicy;
  readonly used = new Map<string, bigint>();
  readonly pending = new Map<string, bigint>();
  /** Held by its own jobs, which compete with its children as if they were one more. */
  readonly usedByOwnJobs = new Map<string, bigint>();
  readonly lines = new Map<string, Line>();
  /** The first ticket of each of its own lines that is not parked. */
  readonly heads = new Heap<Ticket>(compareTickets);
  /** Lines, here or below, that wait for this queue to drop under its max. */
  readonly parked = new Set<Line>();
  /** Children that may have a ticket to offer. */
  readonly offering = new Set<Queue>();
  /** Whose turn it is in this subtree; kept until something in it changes. */
  turn: { readonly ticket: Ticket | undefined } | undefined;
  /** Itself, then each queue above it. */
  readonly path: readonly Queue[];

  constructor(
    name: string,
    readonly parent: Queue | undefined,
  ) {
    this.policy = { name, min: NOTHING, max: NOTHING, weight: 1 };
    this.path = [this, ...(parent?.path ?? [])];
  }

  /** Says that whose turn it is may have changed. */
  touch(): void {
    for (const queue of this.path) {
      queue.turn = undefined;
      queue.parent?.offering.add(queue);
    }
  }

  charge(resources: Amounts, times: number): void {
    addTo(this.usedByOwnJobs, resources, times);
    for (const queue of this.path) addTo(queue.used, resources, times);
    this.touch();
  }

  expect(resources: Amounts, times: number): void {
    if (times !== 0) for (const queue of this.path) addTo(queue.pending, resources, times);
  }

  /** The nearest max on the way up that `total` would pass on top of what is used, less what is `held` for it. */
  excess(total: Amounts, held: Amounts = NOTHING): Excess | undefined {
    return this.#excess(total, (queue, resource) => (queue.used.get(resource) ?? 0n) - (held.get(resource) ?? 0n));
  }

  /** The nearest that it would pass even with nothing used. */
  excessWhenIdle(total: Amounts): Excess | undefined {
    return this.#excess(total, () => 0n);
  }

  #excess(total: Amounts, usedOf: (queue: Queue, resource: string) => bigint): Excess | undefined {
    for (const queue of this.path) {
      for (const [resource, max] of queue.policy.max) {
        const needed = total.get(resource) ?? 0n;
        const used = usedOf(queue, resource);
        if (needed > 0n && used + needed > max) return { queue, resource, needed, used, max };
      }
    }
    return undefined;
  }
}
