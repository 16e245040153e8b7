// Applies the placement rules to the queues that exist.
import { isDeepStrictEqual } from "node:util";
import type { NamespaceFacts } from "../../executors/pods.ts";
import { errorAt } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Person } from "../../model/people.ts";
import { type Destination, destinationsOf, type KnownQueues, templateUnder } from "../../model/placement.ts";
import { parentOf } from "../../model/queue-path.ts";
import { DEFAULT_QUEUE, type QueueSpec } from "../../model/schemas/queue.ts";
import { list } from "../../model/wording.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { Catalog } from "./catalog.ts";
import { queuesCalled } from "./queue-names.ts";

/** What is known of where new work comes from. */
export interface Source {
  readonly named?: string;
  readonly person?: Person;
  readonly namespace?: string;
  /** Who submits it, if it is no pod or object. */
  readonly submitter?: string;
  /** Work that is submitted has no cluster yet. */
  readonly cluster?: string;
}

/** The rules take work for this user's if it is not known whose it is, as YuniKorn does. */
const UNKNOWN_USER = "nobody";

/** A manifest that names no queue cannot be told from one that names the default. */
export function nameIfAny(queue: string): string | undefined {
  return queue === DEFAULT_QUEUE ? undefined : queue;
}

/** Returns the first queue that a rule gives and that admits the work. One that must be made is noted as wanted. */
export function placeInQueue(
  catalog: Catalog,
  source: Source,
  admits: (draft: Catalog, queue: string) => boolean,
): string | undefined {
  const { named, namespace, person: { user, groups } = { user: UNKNOWN_USER } } = source;
  const facts = factsOf(catalog, source);
  // A new namespace may be reported only after its first pod, and what it says can change the answer.
  if (!facts && catalog.namespaces.get(source.cluster ?? "")?.size) return undefined;
  const known = knownQueues(catalog, source);
  const hasRoom = catalog.queues.size + catalog.wanted.size < LIMITS.queuesForRules;
  for (const destination of destinationsOf(known, { user, groups, named, namespace, parent: facts?.parentQueue })) {
    const { queue, missing } = destination;
    const draft = catalog.wanting(missing);
    if ((missing.size > 0 && !hasRoom) || draft.closedBy(queue) || !admits(draft, queue)) continue;
    if (source.submitter !== undefined) noteMadeFor(catalog, source.submitter, [...missing.keys()]);
    for (const [name, spec] of missing) catalog.wanted.set(name, spec);
    const revised = withQuotaOf(facts, catalog, known, destination);
    if (revised) catalog.wanted.set(queue, revised);
    return queue;
  }
  return undefined;
}

/** One user must not use up the queues that rules may make, since nobody else would then get one. */
function noteMadeFor(catalog: Catalog, user: string, queues: readonly string[]): void {
  if (queues.length > 0 && catalog.countMadeFor(user) + queues.length > LIMITS.queuesForUser) {
    const limit = `placement rules make at most ${LIMITS.queuesForUser} queues for one user`;
    throw errorAt("UserLimit", ["spec", "queue"], `${limit}; name one that exists, or have an admin delete some`);
  }
  for (const name of queues) catalog.wantedFor.set(name, user);
}

export function whyUnplaced({ named, person, namespace }: Source): Reason {
  const facts = [
    named === undefined ? "names no queue" : `names queue ${named}`,
    person ? `is for ${person.user}` : "is for no known user",
    ...(namespace === undefined ? [] : [`is from namespace ${namespace}`]),
  ];
  const advice = `the rules are in: muster describe queue ${DEFAULT_QUEUE}`;
  return { reason: "QueuePolicy", message: `no placement rule has a queue for work that ${list(facts)}; ${advice}` };
}

/**
 * A namespace gives its quota to a queue that is made for its work. Only the queue that is named after the namespace
 * follows later changes, since others may be shared with other namespaces. Returns undefined if nothing changes.
 */
function withQuotaOf(
  facts: NamespaceFacts | undefined,
  catalog: Catalog,
  known: KnownQueues,
  { queue, rule, missing }: Destination,
): QueueSpec | undefined {
  const isFollowing = rule.queue.endsWith("$namespace") && catalog.queues.get(queue)?.isMadeByRule;
  const spec = known.specOf(queue);
  if (!facts || !spec || !(missing.has(queue) || isFollowing)) return undefined;
  const { min, max, maxRunningJobs } = { ...templateUnder(known, parentOf(queue)), ...facts.quota };
  const revised = JSON.parse(JSON.stringify({ ...spec, min, max, maxRunningJobs }));
  return isDeepStrictEqual(revised, spec) ? undefined : revised;
}

function factsOf({ namespaces }: Catalog, { cluster, namespace = "" }: Source): NamespaceFacts | undefined {
  const clusters = cluster === undefined ? [...namespaces.keys()].sort() : [cluster];
  return clusters.map((name) => namespaces.get(name)?.get(namespace)).find(Boolean);
}

function knownQueues(catalog: Catalog, { namespace, cluster }: Source): KnownQueues {
  const { queues, wanted } = catalog;
  return {
    specOf: (name) => wanted.get(name) ?? queues.get(name)?.spec,
    hasChildren: (name) => [...queues.keys()].some((other) => other[name.length] === "." && other.startsWith(name)),
    called(name) {
      const [only, another] = queuesCalled(catalog, name, namespace, cluster);
      return another === undefined ? only : undefined;
    },
  };
}
