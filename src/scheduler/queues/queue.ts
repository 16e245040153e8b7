import { type Amounts, addTo, NOTHING } from "../../model/resources.ts";
import type { PastUsage, QueuePolicy } from "../types.ts";
import { Account } from "./account.ts";
import type { Ticket } from "./line.ts";
import { Meter, type Scale } from "./meter.ts";
import { Pace } from "./responsive.ts";

/** One queue of the tree. Its sums include those of the queues under it. */
export class Queue {
  policy: QueuePolicy;
  readonly meter: Meter;
  /** Its own jobs, which compete with its children as if they were one more. */
  readonly own: Meter;
  readonly pending = new Map<string, bigint>();
  readonly accounts = new Map<string, Account>();
  /** Those that have lines. */
  readonly waiting = new Set<Account>();
  /** In the order of their `standing`. */
  readonly children: Queue[] = [];
  /** Itself, then each queue above it but the root. */
  readonly path: readonly Queue[];
  /** How many lines wait here or below. */
  lines = 0;
  /** Its min; with none, the sum of its children's. */
  min: Amounts = NOTHING;
  /** The least part of its min that it uses, up to 1, and its share with its history, for its weight. */
  readonly standing = { guarantee: 1, share: 0 };
  /** For each search, whose turn it was here in some epoch. Forgotten when anything here changes. */
  readonly turns: ({ readonly epoch: number; readonly ticket: Ticket | undefined } | undefined)[] = [];
  /** How many of its own running jobs have each priority. */
  readonly priorities = new Map<number, number>();
  /** How many of its own jobs have a reservation. */
  reservations = 0;
  readonly pace = new Pace();

  constructor(
    private readonly scale: Scale,
    readonly name: string,
    readonly parent: Queue | undefined,
  ) {
    this.policy = { name, min: NOTHING, max: NOTHING, weight: 1 };
    this.meter = new Meter(scale, name);
    this.own = new Meter(scale, name);
    this.path = parent ? [this, ...parent.path] : [];
    parent?.children.unshift(this);
    this.reorder();
  }

  get used(): Amounts {
    return this.meter.used;
  }

  account(user: string): Account {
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
    this.meter.max = policy.max;
    this.meter.maxJobs = policy.maxRunningJobs;
    this.#readLimits();
    this.readMin();
  }

  readMin(): void {
    for (const queue of this.path) {
      const sum = new Map<string, bigint>();
      for (const child of queue.children) addTo(sum, child.min);
      queue.min = queue.policy.min.size > 0 ? queue.policy.min : sum;
      queue.reorder();
    }
  }

  expect(resources: Amounts, times: number): void {
    if (times !== 0) for (const queue of this.path) addTo(queue.pending, resources, times);
  }

  /** The nearest max on the way up that `total` would pass even with nothing used. */
  excessWhenIdle(total: Amounts): { queue: Queue; resource: string; needed: bigint; max: bigint } | undefined {
    for (const queue of this.path) {
      for (const limits of [queue.policy.max, queue.policy.perUser?.max ?? NOTHING]) {
        for (const [resource, max] of limits) {
          const needed = total.get(resource) ?? 0n;
          if (needed > max) return { queue, resource, needed, max };
        }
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

  /** Works out its standing anew, and moves to its place among its siblings. */
  reorder(): void {
    this.turns.fill(undefined);
    this.parent?.turns.fill(undefined);
    this.#stand();
    const siblings = this.parent?.children ?? [];
    let at = siblings.indexOf(this);
    for (const step of [-1, 1]) {
      for (let other = siblings[at + step]; other && step * compareStandings(this, other) > 0; ) {
        siblings[at] = other;
        at += step;
        siblings[at] = this;
        other = siblings[at + step];
      }
    }
  }

  /** Time has passed, or the capacity has changed, for all that is here or below. */
  settle(): void {
    this.turns.fill(undefined);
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

  /** Any line here or below may now be able to start. */
  reconsider(): void {
    for (let queue: Queue | undefined = this; queue; queue = queue.parent) queue.turns.fill(undefined);
    for (const account of this.waiting) account.reconsider();
    for (const child of this.children) if (child.lines > 0) child.reconsider();
  }

  #stand(): void {
    const { standing, meter } = this;
    standing.share = (meter.share + meter.history) / this.policy.weight;
    standing.guarantee = 1;
    this.min.forEach((amount, resource) => {
      if (amount > 0n)
        standing.guarantee = Math.min(standing.guarantee, Number(meter.used.get(resource) ?? 0n) / Number(amount));
    });
  }

  #readLimits(): void {
    for (const account of this.accounts.values()) account.readLimits();
    for (const child of this.children) child.#readLimits();
  }
}

function compareStandings({ standing: a }: Queue, { standing: b }: Queue): number {
  return a.guarantee - b.guarantee || a.share - b.share;
}
