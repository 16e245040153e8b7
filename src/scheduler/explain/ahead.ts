import { forEachInSteps, type Steps } from "../../runtime/steps.ts";
import { isMoreUrgent, type QueueEntry } from "../backlog/equivalence-class.ts";
import { compareInQueue } from "../backlog/fair-share.ts";
import { priorityInScope } from "../queues/priority.ts";
import { jobOf } from "../running/run.ts";
import { insertSorted } from "../structures/sorted.ts";
import type { Internals } from "./openings.ts";

/** Counts the waiting jobs that go before the entry in its queue, and returns an entry of each of the first few. */
export function* aheadOf(
  { state }: Internals,
  entry: QueueEntry,
  few: number,
): Steps<{ count: number; first: QueueEntry[] }> {
  const { backlog, queues, reservations, order } = state;
  const { queue } = entry;
  const compare = (a: QueueEntry, b: QueueEntry): number =>
    Number(a.isBorrower) - Number(b.isBorrower) ||
    Number(b.isRepair) - Number(a.isRepair) ||
    priorityInScope(b) - priorityInScope(a) ||
    Number(b.isReserved) - Number(a.isReserved) ||
    compareInQueue(a, b, order);
  const [jobs, first] = [new Set([jobOf(entry.terms)]), [] as QueueEntry[]];
  const look = (other: QueueEntry): void => {
    const isAhead = other.queue === queue ? compare(other, entry) < 0 : isMoreUrgent(other, entry);
    if (!isAhead || jobs.has(jobOf(other.terms))) return;
    jobs.add(jobOf(other.terms));
    if (first.length < few || compare(other, first.at(-1) as QueueEntry) < 0) insertSorted(first, other, compare);
    first.length = Math.min(first.length, few);
  };
  // A borrower is behind the jobs of every queue.
  const rivals = queues.all().filter((each) => each.scope === queue.scope || entry.isBorrower);
  const accounts = rivals.flatMap((each) => [...backlog.of(each).accounts]);
  for (const other of reservations.byEntry.keys()) look(other);
  for (const ofAccount of accounts) yield* forEachInSteps(ofAccount.entries(), look);
  return { count: jobs.size - 1, first };
}
