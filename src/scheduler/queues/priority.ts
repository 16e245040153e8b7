// How far up the tree a job's priority counts. By default each queue is a fence, and it counts only in the job's own.
import type { QueuePolicy } from "../types.ts";

export interface PriorityHolder {
  readonly policy: QueuePolicy;
  readonly parent: PriorityHolder | undefined;
}

/** The queues whose jobs are as one queue's: a higher priority among them takes over reservations, and preempts. */
export class PriorityScope {
  /** How many running jobs have each priority, with their queues' offsets. */
  readonly running = new Map<number, number>();

  count(priority: number, change: 1 | -1): void {
    const count = (this.running.get(priority) ?? 0) + change;
    if (count > 0) this.running.set(priority, count);
    else this.running.delete(priority);
  }
}

/** A queue with a min keeps a scope of its own, since no priority may take a guarantee from it. */
export function joinsParentsScope({ priority, min }: QueuePolicy): boolean {
  return priority?.fence === false && min.size === 0;
}

/** Returns the priority that a job of the queue `from` has in `top`, which is that queue or one above it. */
export function priorityIn(top: PriorityHolder | undefined, from: PriorityHolder, ofJob: number): number {
  let priority = ofJob;
  for (let each = from; each !== top && each.parent; each = each.parent) {
    const { offset = 0, fence = true } = each.policy.priority ?? {};
    priority = (fence ? 0 : priority) + offset;
  }
  return priority;
}

interface Prioritised {
  readonly queue: { readonly scope: PriorityScope; readonly offsetInScope: number };
  readonly terms: { readonly priority: number };
}

export function priorityInScope({ queue, terms }: Prioritised): number {
  return terms.priority + queue.offsetInScope;
}

export function hasHigherPriority(a: Prioritised, b: Prioritised): boolean {
  return a.queue.scope === b.queue.scope && priorityInScope(a) > priorityInScope(b);
}
