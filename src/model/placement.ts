// Placement rules choose the queue for new work, from who it is for and where it comes from.
import { isInFilter, type Person } from "./people.ts";
import { lineage } from "./queue-path.ts";
import { queueName } from "./schemas/fields.ts";
import type { PlacementRule } from "./schemas/placement-rule.ts";
import { DEFAULT_QUEUE, type QueueSpec, type QueueTemplate } from "./schemas/queue.ts";

export interface Arrival extends Person {
  /** The queue that the work names, if it names one. */
  readonly named?: string;
  readonly namespace?: string;
  /** The queue that the namespace names as its parent. */
  readonly parent?: string;
}

export interface Destination {
  readonly queue: string;
  readonly rule: PlacementRule;
  /** The queues that must be made first, the topmost first. */
  readonly missing: ReadonlyMap<string, QueueSpec>;
}

export interface KnownQueues {
  specOf(queue: string): QueueSpec | undefined;
  hasChildren(queue: string): boolean;
  /** Returns the queue that a name means, which may be an alias. */
  called(name: string): string | undefined;
}

const PLAIN = { weight: 1, state: "open" } as const;

/** Yields the queue of each rule that gives one. The caller takes the first that lets the work in. */
export function* destinationsOf(queues: KnownQueues, arrival: Arrival): Generator<Destination> {
  for (const rule of queues.specOf(DEFAULT_QUEUE)?.allQueues?.placement ?? []) {
    if ((rule.only && !isInFilter(arrival, rule.only)) || (rule.except && isInFilter(arrival, rule.except))) continue;
    const queue = queueOf(queues, rule, arrival);
    const missing = queue !== undefined && queueName.safeParse(queue).success && missingFor(queues, rule, queue);
    if (queue !== undefined && missing) yield { queue, rule, missing };
  }
}

/** Returns the template for the queues that are made under `parent`, or with no parent at the top of the tree. */
export function templateUnder(queues: KnownQueues, parent: string | undefined): QueueTemplate {
  return (parent === undefined ? queues.specOf(DEFAULT_QUEUE)?.allQueues : queues.specOf(parent))?.template ?? {};
}

function queueOf(queues: KnownQueues, rule: PlacementRule, arrival: Arrival): string | undefined {
  const own = filledIn(rule.queue, arrival);
  if (own === undefined) return undefined;
  const meant = rule.queue === "$named" ? (queues.called(arrival.named ?? "") ?? queues.called(own)) : undefined;
  if (rule.under === undefined || (rule.queue === "$named" && own.includes("."))) return meant ?? own;
  const parent = filledIn(rule.under, arrival);
  if (parent === undefined) return meant;
  const queue = `${parent}.${own}`;
  if (queues.specOf(queue)) return queue;
  if (meant !== undefined && !isParent(queues, meant)) return meant;
  return rule.createUnder || queues.specOf(parent) ? queue : undefined;
}

/** Returns undefined if the rule may not put work there: only a leaf takes work, and only a parent gets new queues. */
function missingFor(queues: KnownQueues, { create }: PlacementRule, queue: string): Map<string, QueueSpec> | undefined {
  if (queues.specOf(queue)) return isParent(queues, queue) ? undefined : new Map();
  const path = lineage(queue);
  const nearest = path.find((name) => queues.specOf(name));
  if (!create || (nearest !== undefined && !isParent(queues, nearest))) return undefined;
  const { access, ...limits } = templateUnder(queues, nearest);
  // A new parent lets priorities through if its children do, and has no offset, which would count twice.
  const parent = { template: limits, ...(limits.priority?.fence === false && { priority: { fence: false } }) };
  const names = path.filter((name) => !queues.specOf(name)).reverse();
  return new Map(
    names.map((name, at) => [
      name,
      { ...PLAIN, ...(name === queue ? limits : parent), ...(at === 0 && access && { access }) },
    ]),
  );
}

function isParent(queues: KnownQueues, queue: string): boolean {
  return queues.specOf(queue)?.template !== undefined || queues.hasChildren(queue);
}

/** Returns undefined if the work has no value for one of the variables. */
function filledIn(path: string, { named, user, namespace, parent }: Arrival): string | undefined {
  const values = new Map([
    ["$named", named?.toLowerCase()],
    ["$user", levelFor(user)],
    ["$namespace", namespace],
    ["$parent", parent?.toLowerCase()],
  ]);
  const levels = path.split(".").map((level) => (values.has(level) ? values.get(level) : level));
  return levels.includes(undefined) ? undefined : levels.join(".");
}

/** Spells out the characters that a level of a queue's name cannot have. A dot is spelt as YuniKorn spells it. */
function levelFor(user: string): string {
  const spelt = (character: string): string =>
    character === "." ? "_dot_" : character === "@" ? "_at_" : `_${character.charCodeAt(0).toString(16)}_`;
  return user.toLowerCase().replace(/[^\w-]/g, spelt);
}
