import { parentOf } from "../../model/queue-path.ts";
import { amountsKey } from "../../model/resources.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { Account } from "../queues/account.ts";
import type { Scale } from "../queues/meter.ts";
import { QueueInfo } from "../queues/queue.ts";
import { sharing } from "../requests/request.ts";
import type { Step } from "../requests/steps.ts";
import type { Terms } from "../types.ts";
import { type Conditions, EquivalenceClass, QueueEntry } from "./equivalence-class.ts";
import { type EntryOrder, firstEntry } from "./fair-share.ts";
import { FitVerdict } from "./verdict.ts";

/**
 * The queue tree and the lines that wait in it. An ask that finds no room has its gate shut, and then costs nothing
 * until room that it could use comes free.
 */
export class Backlog {
  readonly root: QueueInfo;
  readonly queues = new Map<string, QueueInfo>();
  readonly verdicts = new Map<string, FitVerdict>();
  readonly peerDependent = new Set<FitVerdict>();
  /** Gates that are shut only because of reservations. */
  readonly blockedByReservations = new Set<FitVerdict>();
  /** Rises whenever a line that could not start may be able to. */
  epoch = 0;
  readonly order: EntryOrder;
  readonly #orderForFreeResources: EntryOrder;
  readonly #open = new Set<FitVerdict>();
  #serial = 0;

  constructor(
    private readonly scale: Scale,
    betweenUsers: boolean,
    private readonly poolOf: (cluster: string) => NodePool,
  ) {
    this.root = new QueueInfo(scale, "", undefined);
    this.order = { scale, betweenUsers, forFreeResources: false };
    this.#orderForFreeResources = { scale, betweenUsers, forFreeResources: true };
  }

  /** A queue that has no policy yet has no limits. */
  queue(name: string): QueueInfo {
    let queue = this.queues.get(name);
    if (!queue) {
      const parent = parentOf(name);
      queue = new QueueInfo(this.scale, name, parent === undefined ? this.root : this.queue(parent));
      this.queues.set(name, queue);
    }
    return queue;
  }

  account({ queue, user = "" }: Pick<Terms, "queue" | "user">): Account {
    return this.queue(queue).account(user);
  }

  removeQueue(name: string): void {
    const queue = this.queues.get(name);
    this.queues.delete(name);
    queue?.parent?.children.splice(queue.parent.children.indexOf(queue), 1);
    queue?.parent?.readMin();
  }

  /** The ticket to try next. */
  next(): QueueEntry | undefined {
    if (this.#open.size === 0) return undefined;
    const search = { slot: 0, epoch: this.epoch, accepts: isEligible } as const;
    return firstEntry(this.root, search, this.#orderForFreeResources);
  }

  keyOf(
    { job, neverPreempts, sparesOwn }: Terms,
    { requests }: Step,
    { limitMs, reservedQuota, isStart }: Conditions,
  ): string {
    const preempts = neverPreempts ? "never" : sparesOwn ? "others" : "all";
    const key = `${limitMs} ${isStart} ${preempts}\n${requests.map((request) => request.key).join("\n")}`;
    return reservedQuota ? `${key}\n${job} ${amountsKey(reservedQuota.amounts)}` : key;
  }

  join(terms: Terms, step: Step, conditions: Conditions, key = this.keyOf(terms, step, conditions)): QueueEntry {
    const account = this.account(terms);
    let equivClass = account.classesByKey.get(key);
    if (!equivClass) {
      const verdicts = step.requests.map((request) => this.verdicts.get(request.key) ?? this.#newVerdict(request));
      equivClass = new EquivalenceClass(
        key,
        account,
        verdicts.length === 1 ? (verdicts[0] as FitVerdict).alone : verdicts,
        conditions,
        this,
      );
      account.classesByKey.set(key, equivClass);
      this.#count(equivClass, 1);
    }
    equivClass.size++;
    const requests = step.requests.map((request, at) =>
      sharing((equivClass.verdicts[at] as FitVerdict).request, request),
    );
    const entry = new QueueEntry(terms, { requests, groups: step.groups }, equivClass, this.#serial++);
    this.setReserved(entry, false);
    return entry;
  }

  leave(entry: QueueEntry): void {
    const { equivClass } = entry;
    this.setReserved(entry, true);
    if (--equivClass.size > 0) return;
    equivClass.account.classesByKey.delete(equivClass.key);
    this.#count(equivClass, -1);
  }

  /** Takes a ticket out of its line, or puts it back. */
  setReserved(entry: QueueEntry, isReserved: boolean): void {
    const { account, entries } = entry.equivClass;
    const first = entries.first;
    entry.isReserved = isReserved;
    if (isReserved) entries.delete(entry);
    else entries.add(entry);
    account.refile(entry.equivClass);
    // Others may have been leaving the quota to it.
    if (isReserved || entries.first !== first) this.loosen(account);
  }

  /** What the account's limits allow may have grown. */
  loosen({ limits }: Account): void {
    if (!limits.some(({ hasBlocked, hasYielders }) => hasBlocked || hasYielders)) return;
    for (const meter of limits) {
      meter.version++;
      meter.hasBlocked = meter.hasYielders = false;
    }
    const widest = limits.at(-1);
    if (widest) this.queue(widest.queue).reconsider();
  }

  refuse(verdict: FitVerdict, fromMs: number): void {
    verdict.refusedFromMs = fromMs;
    if (fromMs > 0) this.blockedByReservations.add(verdict);
    else this.blockedByReservations.delete(verdict);
    this.#file(verdict);
  }

  reopen(among: Iterable<FitVerdict>, mayFit: (verdict: FitVerdict) => boolean): void {
    for (const verdict of among) {
      if (verdict.refusedFromMs === undefined || !mayFit(verdict)) continue;
      verdict.refusedFromMs = undefined;
      this.blockedByReservations.delete(verdict);
      this.#open.add(verdict);
      this.epoch++;
    }
  }

  #newVerdict(request: Step["requests"][number]): FitVerdict {
    const verdict = new FitVerdict(request, this.poolOf(request.cluster));
    this.verdicts.set(request.key, verdict);
    if (request.dependsOnPeers) this.peerDependent.add(verdict);
    return verdict;
  }

  #count({ verdicts, conditions }: EquivalenceClass, change: 1 | -1): void {
    for (const verdict of verdicts) {
      verdict.countClass(conditions.limitMs, change);
      this.#file(verdict);
      if (!verdict.isUnused) continue;
      this.verdicts.delete(verdict.request.key);
      this.peerDependent.delete(verdict);
      this.blockedByReservations.delete(verdict);
    }
  }

  #file(verdict: FitVerdict): void {
    if (verdict.admitsAny) this.#open.add(verdict);
    else this.#open.delete(verdict);
  }
}

function isEligible(equivClass: EquivalenceClass): boolean {
  return equivClass.isEligible();
}
