import { amountsKey } from "../../model/resources.ts";
import type { ReportEvent } from "../events.ts";
import type { Generations } from "../generations.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { Account } from "../queues/account.ts";
import type { QueueInfo } from "../queues/queue.ts";
import { sharing } from "../requests/request.ts";
import type { Step } from "../requests/steps.ts";
import type { JobTerms } from "../types.ts";
import { AccountBacklog } from "./account-backlog.ts";
import { Effort } from "./effort.ts";
import { type Conditions, EquivalenceClass, QueueEntry } from "./equivalence-class.ts";
import { QueueBacklog } from "./queue-backlog.ts";
import { UnschedulableCache } from "./unschedulable.ts";
import type { FitVerdict } from "./verdict.ts";

/** Entries of one account with equal keys belong to one equivalence class. */
export function classKeyOf(
  { job, neverPreempts, sparesOwn }: JobTerms,
  { requests }: Step,
  conditions: Conditions,
): string {
  const { limitMs, reservedQuota, isStart, isApart, isBorrower } = conditions;
  const preempts = isBorrower ? "borrows" : neverPreempts ? "never" : sparesOwn ? "others" : "all";
  const key = `${limitMs} ${isStart} ${preempts}\n${requests.map((request) => request.key).join("\n")}`;
  if (reservedQuota) return `${key}\n${job} ${amountsKey(reservedQuota.amounts)}`;
  return isApart ? `${key}\n${job}` : key;
}

/** Copies a step of the class, sharing all that it can with the class's own requests. */
export function stepIn({ verdicts }: EquivalenceClass, { requests, groups }: Step): Step {
  return { requests: requests.map((request, at) => sharing((verdicts[at] as FitVerdict).request, request)), groups };
}

/** All waiting jobs: entries, in equivalence classes, by account and by queue. `fair-share.ts` says who goes first. */
export class Backlog {
  readonly unschedulable: UnschedulableCache;
  /** How many entries there are. */
  size = 0;
  /** How many of the classes are borrowers. */
  borrowers = 0;
  /** The last generation of `queueOrder` in which a class left quota to a job ahead. */
  yieldedIn = -1;
  readonly effort = new Effort();
  readonly #byQueueId: (QueueBacklog | undefined)[] = [];
  readonly #byAccount = new WeakMap<Account, AccountBacklog>();
  #serial = 0;

  constructor(
    readonly generations: Generations,
    private readonly report: ReportEvent,
    poolOf: (cluster: string) => NodePool,
  ) {
    this.unschedulable = new UnschedulableCache(generations, report, poolOf);
  }

  of({ id }: QueueInfo): QueueBacklog {
    let backlog = this.#byQueueId[id];
    if (!backlog) {
      backlog = new QueueBacklog();
      this.#byQueueId[id] = backlog;
    }
    return backlog;
  }

  ofAccount(account: Account): AccountBacklog {
    let backlog = this.#byAccount.get(account);
    if (!backlog) {
      backlog = new AccountBacklog(this.generations, this.effort);
      this.#byAccount.set(account, backlog);
    }
    return backlog;
  }

  /** Forgets a queue that has been removed. */
  forget({ id }: QueueInfo): void {
    this.#byQueueId[id] = undefined;
  }

  /** Queues a step. `key` must be the `classKeyOf` its terms, step and conditions. */
  join(queue: QueueInfo, terms: JobTerms, step: Step, conditions: Conditions, key: string): QueueEntry {
    const account = queue.accountOf(terms);
    const { classesByKey } = this.ofAccount(account);
    let equivClass = classesByKey.get(key);
    if (!equivClass) {
      const all = step.requests.map((request) => this.unschedulable.verdictOn(request));
      const verdicts = all.length === 1 ? (all[0] as FitVerdict).alone : all;
      equivClass = new EquivalenceClass(key, queue, account, verdicts, conditions, this.generations);
      classesByKey.set(key, equivClass);
      this.#count(equivClass, 1);
    }
    equivClass.size++;
    this.size++;
    const entry = new QueueEntry(terms, stepIn(equivClass, step), equivClass, this.#serial++);
    this.setReserved(entry, false);
    this.report({ type: "entryQueued" });
    return entry;
  }

  leave(entry: QueueEntry): void {
    const { equivClass } = entry;
    this.setReserved(entry, true);
    this.size--;
    if (--equivClass.size > 0) return;
    this.ofAccount(equivClass.account).classesByKey.delete(equivClass.key);
    this.#count(equivClass, -1);
  }

  /** Takes an entry out of its class's order while it has a reservation, or puts it back. */
  setReserved(entry: QueueEntry, isReserved: boolean): void {
    const { equivClass } = entry;
    const { account, entries } = equivClass;
    entry.isReserved = isReserved;
    if (isReserved) entries.delete(entry);
    else entries.add(entry);
    const hasNewFirst = entries.first !== equivClass.first;
    if (hasNewFirst) this.#move(equivClass);
    if (isReserved || hasNewFirst) this.report({ type: "classChanged", account });
  }

  /** Has the cached searches look again at every class in the queue or below it. Only hints call this. */
  reconsider(queue: QueueInfo): void {
    for (let each: QueueInfo | undefined = queue; each; each = each.parent) this.of(each).forgetTurns();
    for (const account of this.of(queue).accounts) account.rewind();
    for (const child of queue.children) if (this.of(child).classes > 0) this.reconsider(child);
  }

  #move(equivClass: EquivalenceClass): void {
    const { queue, account, entries, first } = equivClass;
    const change = Number(entries.first !== undefined) - Number(first !== undefined);
    const ofAccount = this.ofAccount(account);
    ofAccount.move(equivClass);
    for (let each: QueueInfo | undefined = queue; each; each = each.parent) {
      const ofQueue = this.of(each);
      ofQueue.classes += change;
      ofQueue.forgetTurns();
    }
    if (ofAccount.classes.length > 0) this.of(queue).accounts.add(ofAccount);
    else this.of(queue).accounts.delete(ofAccount);
  }

  #count(equivClass: EquivalenceClass, change: 1 | -1): void {
    equivClass.account.waitingClasses += change;
    if (equivClass.isBorrower) this.borrowers += change;
    this.unschedulable.countClass(equivClass, change);
  }
}
