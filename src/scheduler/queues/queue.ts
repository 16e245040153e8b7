import { NOTHING } from "../../model/resources.ts";
import { Vector, vectorOf } from "../structures/vector.ts";
import type { PastUsage, QueuePolicy } from "../types.ts";
import { Account } from "./account.ts";
import type { Ticket } from "./line.ts";
import { Meter, type Scale } from "./meter.ts";
import { Pace } from "./responsive.ts";

interface Turn {
  epoch: number;
  ticket: Ticket | undefined;
}

const NEVER = -1;

/** One queue of the tree. Its sums include those of the queues under it. */
export class Queue {
  policy: QueuePolicy;
  readonly meter: Meter;
  /** Its own jobs, which compete with its children as if they were one more. */
  readonly own: Meter;
  readonly pending = new Vector();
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
  min = new Vector();
  /** The least part of its min that it uses, up to 1, and its share with its history, for its weight. */
  readonly standing = { guarantee: 1, share: 0 };
  /** For each search, whose turn it was here in some epoch. Forgotten when anything here changes. */
  readonly turns: readonly [Turn, Turn] = [
    { epoch: NEVER, ticket: undefined },
    { epoch: NEVER, ticket: undefined },
  ];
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

  get used(): Vector {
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

  expect(needs: Vector, times: number): void {
    if (times !== 0) for (const queue of this.path) queue.pending.add(needs, times);
  }

  /** The nearest max on the way up that `total` would pass even with nothing used. */
  excessWhenIdle(total: Vector): { queue: Queue; resource: string; needed: bigint; max: bigint } | undefined {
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

  /** Works out its standing anew, and moves to its place among its siblings. */
  reorder(): void {
    this.forgetTurns();
    this.parent?.forgetTurns();
    this.#stand();
    const siblings = this.parent?.children ?? [];
    let at = siblings.indexOf(this);
    if (at < 0) return;
    for (; at > 0 && compareStandings(this, siblings[at - 1] as Queue) < 0; at--)
      siblings[at] = siblings[at - 1] as Queue;
    for (; at < siblings.length - 1 && compareStandings(this, siblings[at + 1] as Queue) > 0; at++)
      siblings[at] = siblings[at + 1] as Queue;
    siblings[at] = this;
  }

  forgetTurns(): void {
    this.turns[0].epoch = this.turns[1].epoch = NEVER;
  }

  /** Time has passed, or the capacity has changed, for all that is here or below. */
  settle(): void {
    this.forgetTurns();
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
    for (let queue: Queue | undefined = this; queue; queue = queue.parent) queue.forgetTurns();
    for (const account of this.waiting) account.reconsider();
    for (const child of this.children) if (child.lines > 0) child.reconsider();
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

function compareStandings({ standing: a }: Queue, { standing: b }: Queue): number {
  return a.guarantee - b.guarantee || a.share - b.share;
}
