import { NOTHING } from "../../model/resources.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { PastUsage, QueuePolicy } from "../types.ts";
import { Account } from "./account.ts";
import { Meter, type Scale } from "./meter.ts";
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

  /** The children are kept in the order of their `standing`. */
  readonly children: QueueInfo[] = [];
  /** This queue, then each queue above it but the root. */
  readonly path: readonly QueueInfo[];

  /** The queue's min, or the sum of its children's if it has none. */
  min = new Vector();
  /** `guarantee` is the least part of its min that the queue uses, up to 1. `share` includes history and weight. */
  readonly standing = { guarantee: 1, share: 0 };

  /** How many of the queue's own running jobs have each priority. */
  readonly priorities = new Map<number, number>();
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
    this.path = parent ? [this, ...parent.path] : [];
    parent?.children.unshift(this);
    this.reorder();
  }

  get used(): Vector {
    return this.meter.used;
  }

  /** The policies of this queue and of all above it. */
  get policies(): QueuePolicy[] {
    return this.path.map(({ policy }) => policy);
  }

  account(user = ""): Account {
    let account = this.accounts.get(user);
    if (!account) {
      const above = this.parent?.parent ? this.parent.account(user) : undefined;
      account = new Account(this, new Meter(this.scale, this.name, user), above);
      this.accounts.set(user, account);
    }
    return account;
  }

  setPolicy(policy: QueuePolicy): void {
    this.policy = policy;
    this.meter.max = vectorOf(policy.max);
    this.meter.maxJobs = policy.maxRunningJobs;
    this.#readLimits();
    this.readMin();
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

  /** Returns the nearest max on the way up that `total` would exceed even with nothing used. */
  excessWhenIdle(total: Vector): { queue: QueueInfo; resource: string; needed: bigint; max: bigint } | undefined {
    for (const queue of this.path) {
      for (const limits of [queue.policy.max, queue.policy.perUser?.max ?? NOTHING]) {
        const resource = vectorOf(limits).firstPassedBy(total);
        if (resource === undefined) continue;
        return { queue, resource, needed: total.amounts.get(resource) ?? 0n, max: limits.get(resource) ?? 0n };
      }
    }
    return undefined;
  }

  pastUsage(): PastUsage[] {
    const { name: queue, meter, own, accounts } = this;
    return [
      { queue, of: "all", share: meter.history },
      { queue, of: "own", share: own.history },
      ...[...accounts].map(([user, account]) => ({ queue, of: "user" as const, user, share: account.meter.history })),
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
  }

  /** Learns from a task of the account that ran for this long. A queue learns only while it is responsive. */
  learn({ runTimes }: Account, ranMs: number, limitMs = Number.POSITIVE_INFINITY): void {
    if (this.policy.order !== "responsive") return;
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
    for (const [user, account] of this.accounts) {
      account.meter.settle();
      if (account.isIdle && this.children.every(({ accounts }) => !accounts.has(user))) this.accounts.delete(user);
    }
  }

  #stand(): void {
    const { standing, meter } = this;
    standing.share = (meter.share + meter.history) / this.policy.weight;
    standing.guarantee = meter.used.leastOf(this.min);
  }

  #readLimits(): void {
    for (const account of this.accounts.values()) account.readLimits();
    for (const child of this.children) child.#readLimits();
  }
}

function compareStandings({ standing: a }: QueueInfo, { standing: b }: QueueInfo): number {
  return a.guarantee - b.guarantee || a.share - b.share;
}
