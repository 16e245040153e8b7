import { NOTHING } from "../../model/resources.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { PastUsage, QueuePolicy } from "../types.ts";
import { Account } from "./account.ts";
import { limitedGroupOf, type Owner, resourcesIn } from "./ceilings.ts";
import { countsPods } from "./counting.ts";
import { Keeping } from "./keeping.ts";
import { Meter, type Scale } from "./meter.ts";
import { joinsParentsScope, PriorityScope } from "./priority.ts";
import { Pace } from "./run-times.ts";

/** Is told of a queue whose shares, or whose children's order, may have changed. */
export type ReorderListener = (queue: QueueInfo) => void;

/** One queue of the tree. Its sums include those of the queues under it. */
export class QueueInfo {
  policy: QueuePolicy;
  readonly meter: Meter;
  /** The usage of the queue's own jobs, which compete with its children as if they were one more child. */
  readonly own: Meter;
  readonly pending = new Vector();
  readonly accounts = new Map<string, Account>();
  readonly #groupMeters = new Map<string, Meter>();
  readonly keeping: Keeping;
  /** Whether jobs are charged to this queue's meters. Only for the root can it be false. */
  isMetered: boolean;
  /** The policies of this queue and of all above it, the root's last. */
  policies: readonly QueuePolicy[];
  /** Whether one of those policies has an amount of pods. */
  countsPods: boolean;

  /** The children are kept in the order of their `standing`. */
  readonly children: QueueInfo[] = [];
  /** This queue, then each queue above it but the root. */
  readonly path: readonly QueueInfo[];

  /** The queue's min, or the sum of its children's if it has none. */
  min = new Vector();
  /** `guarantee` is the least part of its min that the queue uses, up to 1. `share` includes history and weight. */
  readonly standing = { guarantee: 1, share: 0 };

  readonly #ownScope = new PriorityScope();
  scope = this.#ownScope;
  /** The sum of the offsets from this queue up to the top of its scope. */
  offsetInScope = 0;
  /** The children whose policy has a `priority`. While there are none, priority does not order the children. */
  readonly childrenWithPriority = new Set<QueueInfo>();
  /** How many of the queue's own jobs have a reservation. */
  reservations = 0;
  readonly pace = new Pace();

  constructor(
    /** Ids count up from 0, so that data about queues can be kept in an array. */
    readonly id: number,
    readonly name: string,
    readonly parent: QueueInfo | undefined,
    private readonly scale: Scale,
    private readonly onReorder: ReorderListener,
  ) {
    this.policy = { name, min: NOTHING, max: NOTHING, weight: 1 };
    this.meter = new Meter(scale, name);
    this.own = new Meter(scale, name);
    this.keeping = new Keeping(this.meter, parent?.keeping);
    this.isMetered = parent !== undefined;
    this.policies = [this.policy, ...(parent?.policies ?? [])];
    this.countsPods = parent?.countsPods ?? false;
    this.path = parent ? [this, ...parent.path] : [];
    parent?.children.unshift(this);
    this.reorder();
  }

  get used(): Vector {
    return this.meter.used;
  }

  /** Whether other queues may be in this one's scope. */
  get sharesScope(): boolean {
    return this.scope !== this.#ownScope || this.childrenWithPriority.size > 0;
  }

  /** Returns the account that a job with these terms is charged to. */
  accountOf({ user, userGroups }: Owner): Account {
    return this.account(user, userGroups && limitedGroupOf(this.policies, userGroups));
  }

  /** With `group`, returns the account for those of the user's jobs that also count against that group's limits. */
  account(user = "", group?: string): Account {
    const key = group === undefined ? user : `${user}\n${group}`;
    let account = this.accounts.get(key);
    if (!account) {
      const meter = group === undefined ? new Meter(this.scale, this.name, user) : this.account(user).meter;
      account = new Account(this, meter, group);
      this.accounts.set(key, account);
    }
    return account;
  }

  groupMeter(group: string): Meter {
    const meter = this.#groupMeters.get(group) ?? new Meter(this.scale, this.name, undefined, group);
    this.#groupMeters.set(group, meter);
    return meter;
  }

  setPolicy(policy: QueuePolicy): void {
    this.policy = policy;
    this.parent?.childrenWithPriority[policy.priority ? "add" : "delete"](this);
    this.meter.setCeiling(policy);
    this.keeping.set(policy.keep);
    this.readLimits();
    this.readMin();
  }

  /** Has the root charged for all usage from now on. Until a limit needs that, it would only cost time. */
  startMetering(): void {
    this.isMetered = true;
    for (const child of this.children) {
      this.meter.absorb(child.meter);
      for (const [group, meter] of child.#groupMeters) this.groupMeter(group).absorb(meter);
      for (const { meter, group } of child.accounts.values()) {
        if (group === undefined) this.account(meter.user).meter.absorb(meter);
      }
    }
  }

  /** Works out anew, for this queue and all under it, what follows from the policies above. */
  readLimits(): void {
    this.policies = [this.policy, ...(this.parent?.policies ?? [])];
    this.countsPods = (this.parent?.countsPods ?? false) || resourcesIn(this.policy).some(countsPods);
    const above = joinsParentsScope(this.policy) ? this.parent : undefined;
    this.scope = above?.scope ?? this.#ownScope;
    this.offsetInScope = above ? above.offsetInScope + (this.policy.priority?.offset ?? 0) : 0;
    for (const account of this.accounts.values()) account.readLimits();
    for (const child of this.children) child.readLimits();
  }

  readMin(): void {
    for (const queue of this.path) {
      const sum = new Vector();
      for (const child of queue.children) sum.add(child.min);
      queue.min = queue.policy.min.size > 0 ? vectorOf(queue.policy.min) : sum;
      queue.reorder();
    }
  }

  /** Counts resources that jobs wait for as pending, here and in every queue above. */
  expect(needs: Vector, times: number): void {
    if (times !== 0) for (const queue of this.path) queue.pending.add(needs, times);
  }

  pastUsage(): PastUsage[] {
    const { name: queue, meter, own, accounts } = this;
    return [
      { queue, of: "all", share: meter.history },
      { queue, of: "own", share: own.history },
      ...[...accounts.values()].flatMap(({ group, meter: { user, history } }) =>
        group === undefined ? { queue, of: "user" as const, user, share: history } : [],
      ),
    ];
  }

  /** Works out the queue's standing anew, and moves the queue to its place among its siblings. */
  reorder(): void {
    this.onReorder(this);
    if (this.parent) this.onReorder(this.parent);
    this.#stand();
    const siblings = this.parent?.children ?? [];
    let at = siblings.indexOf(this);
    if (at < 0) return;
    for (; at > 0 && compareStandings(this, siblings[at - 1] as QueueInfo) < 0; at--)
      siblings[at] = siblings[at - 1] as QueueInfo;
    for (; at < siblings.length - 1 && compareStandings(this, siblings[at + 1] as QueueInfo) > 0; at++)
      siblings[at] = siblings[at + 1] as QueueInfo;
    siblings[at] = this;
  }

  /** Reorders this queue and all above it, after their usage has changed. */
  reorderPath(): void {
    for (const queue of this.path) queue.reorder();
    this.keeping.noteUsage();
  }

  /** Learns from a task of the account that ran for this long. */
  learn({ runTimes }: Account, ranMs: number, limitMs = Number.POSITIVE_INFINITY): void {
    this.pace.learn(ranMs);
    runTimes.learn(Math.max(ranMs, this.pace.shortestMs), limitMs);
  }

  /** Updates the shares of this queue and all below it, after time has passed or the capacity has changed. */
  settle(): void {
    this.onReorder(this);
    this.meter.settle();
    this.own.settle();
    for (const child of this.children) child.settle();
    this.children.sort(compareStandings);
    this.#stand();
    for (const [key, account] of this.accounts) {
      account.meter.settle();
      if (!account.isIdle || this.children.some(({ accounts }) => accounts.has(key))) continue;
      // A user's accounts in groups share the meter of the plain one, which therefore goes last.
      const isShared = this.#groupMeters.size > 0 && account.group === undefined && this.#hasGroupAccounts(account);
      if (!isShared) this.accounts.delete(key);
    }
  }

  #hasGroupAccounts({ meter }: Account): boolean {
    return [...this.accounts.values()].some((other) => other.meter === meter && other.group !== undefined);
  }

  #stand(): void {
    const { standing, meter } = this;
    standing.share = (meter.share + meter.history) / this.policy.weight;
    standing.guarantee = meter.used.leastOf(this.min);
  }
}

function compareStandings({ standing: a }: QueueInfo, { standing: b }: QueueInfo): number {
  return a.guarantee - b.guarantee || a.share - b.share;
}
