// Counts places by domain as nodes gain them, so that reservations and preemption free room where a request can use it.
import type { NodeInfo } from "../nodes/node.ts";
import type { RequestPart } from "../requests/part.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { Domain } from "./domain.ts";
import type { Topology } from "./topology.ts";

/** Some tasks, and the domain that they would go to. */
export interface Block {
  readonly domain: Domain;
  readonly parts: readonly RequestPart[];
}

/** The places in one domain, and in those of the next level that a part must keep to. */
interface Count {
  /** Of the places in inner domains, only those that whole sub-groups can use. */
  places: number;
  readonly inner: Map<Domain, Count>;
}

/** The keys that one kind of task must keep to, from the job's down to its sub-groups'. */
interface Nesting {
  readonly part: RequestPart;
  readonly setKey: string | undefined;
  readonly subGroups: { readonly key: string; readonly size: number } | undefined;
}

export function requiresTopology({ topology, parts }: PlacementRequest): boolean {
  return (
    Boolean(topology?.required) || parts.some(({ topology }) => topology?.required || topology?.subGroups?.required)
  );
}

/** It looks at each kind of task by itself, so `isEnough` can be true too early, but never too late. */
export class DomainTally {
  readonly #nestings: readonly Nesting[];
  /** For each of the job's possible domains, each kind's counts. */
  readonly #counts = new Map<Domain, Count[]>();
  /** For each of the job's possible domains, the kinds that have their places there. */
  readonly #met = new Map<Domain, Set<number>>();
  isEnough = false;

  constructor(
    private readonly topology: Topology,
    private readonly request: PlacementRequest,
    kinds: readonly RequestPart[],
  ) {
    this.#nestings = kinds.map((part) => {
      const { name, key, required, subGroups } = part.topology ?? {};
      const isWhole = kinds.filter(({ topology }) => topology?.name === name).length === 1;
      const counts = subGroups?.required && isWhole && part.count % subGroups.size === 0;
      return { part, setKey: required ? key : undefined, subGroups: counts ? subGroups : undefined };
    });
  }

  /** Counts more places on a node, for the kind at this position. */
  add(kind: number, node: NodeInfo, places: number): void {
    const { topology, request } = this;
    const { part, setKey, subGroups } = this.#nestings[kind] as Nesting;
    const at = (key: string | undefined): Domain | undefined => (key ? topology.domainOf(node, key) : topology.root);
    const [ofJob, ofSet, ofSubGroup] = [
      request.topology?.required ? request.topology.key : undefined,
      setKey,
      subGroups?.key,
    ].map(at);
    if (!ofJob || !ofSet || !ofSubGroup) return;
    const kinds = this.#counts.get(ofJob) ?? this.#nestings.map(newCount);
    this.#counts.set(ofJob, kinds);
    const set = inner(kinds[kind] as Count, setKey ? ofSet : ofJob);
    const subGroup = inner(set, ofSubGroup);
    set.places -= usable(subGroup, subGroups?.size);
    subGroup.places += places;
    set.places += usable(subGroup, subGroups?.size);
    if (set.places < part.count) return;
    const met = (this.#met.get(ofJob) ?? new Set<number>()).add(kind);
    this.#met.set(ofJob, met);
    this.isEnough ||= met.size === this.#nestings.length;
  }

  /** Returns up to `most` ways to lay the request out in these places. Those that lack least in `now` come first. */
  layouts(now: DomainTally, most: number): Block[][] {
    const ways = [...this.#met].flatMap(([ofJob, { size }]) => {
      if (size < this.#nestings.length) return [];
      const bySet = this.#nestings.map((nesting, kind) =>
        choicesFor(nesting, this.#counts.get(ofJob)?.[kind] as Count, now.#counts.get(ofJob)?.[kind]),
      );
      const variants = Math.min(Math.max(...bySet.map(({ length }) => length)), most);
      return Array.from({ length: variants }, (_, at) => bySet.map((choices) => (choices[at] ?? choices[0]) as Choice));
    });
    const lackOf = (way: readonly Choice[]): number => way.reduce((sum, { lack }) => sum + lack, 0);
    return ways
      .sort((a, b) => lackOf(a) - lackOf(b))
      .slice(0, most)
      .map((way) => merged(way.flatMap(({ blocks }) => blocks)));
  }
}

interface Choice {
  readonly blocks: readonly Block[];
  /** How many of the places are not free now. */
  readonly lack: number;
}

/** Returns the domains that one kind of task could have, those that lack least first. */
function choicesFor({ part, subGroups }: Nesting, could: Count, now: Count | undefined): Choice[] {
  const choices = [...could.inner].flatMap(([domain, count]): Choice[] => {
    if (count.places < part.count) return [];
    const present = now?.inner.get(domain);
    if (!subGroups)
      return [{ blocks: [{ domain, parts: [part] }], lack: Math.max(part.count - (present?.places ?? 0), 0) }];
    const { size } = subGroups;
    const slots = [...count.inner].flatMap(([inner, { places }]) =>
      Array.from({ length: Math.floor(Math.min(places, part.count) / size) }, (_, at) => ({
        block: { domain: inner, parts: [{ ...part, count: size }] },
        lack: Math.min(Math.max((at + 1) * size - (present?.inner.get(inner)?.places ?? 0), 0), size),
      })),
    );
    const best = slots.sort((a, b) => a.lack - b.lack).slice(0, part.count / size);
    return [{ blocks: best.map(({ block }) => block), lack: best.reduce((sum, { lack }) => sum + lack, 0) }];
  });
  return choices.sort((a, b) => a.lack - b.lack);
}

function merged(blocks: readonly Block[]): Block[] {
  const byDomain = new Map<Domain, RequestPart[]>();
  for (const { domain, parts } of blocks) byDomain.set(domain, [...(byDomain.get(domain) ?? []), ...parts]);
  return [...byDomain].map(([domain, parts]) => ({ domain, parts }));
}

function newCount(): Count {
  return { places: 0, inner: new Map() };
}

function inner(outer: Count, domain: Domain): Count {
  const count = outer.inner.get(domain) ?? newCount();
  outer.inner.set(domain, count);
  return count;
}

function usable({ places }: Count, size = 1): number {
  return places - (places % size);
}
