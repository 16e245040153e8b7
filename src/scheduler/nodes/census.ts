import type { Amounts } from "../../model/resources.ts";
import { type Ask, makeAsk, mergedParts, type Part } from "../ask.ts";
import { largest } from "../largest.ts";
import { isSocial } from "../rules/peers.ts";
import { Sieve } from "../rules/sieve.ts";
import { fits, place } from "./placement.ts";
import type { Pool } from "./pool.ts";

/** What the nodes of one cluster have to say to one shape of task. */
export interface Census {
  readonly part: Part;
  /** How many such tasks would fit, were the ask nothing else. */
  readonly places: number;
  /** For each rule, and each resource that is too short for even one task, how many nodes it rules out. */
  readonly byRule: ReadonlyMap<string, number>;
  readonly byResource: ReadonlyMap<string, number>;
  /** Of the nodes that lack only room, the one that lacks least. */
  readonly closest?: Shortfall & { readonly node: string };
  /** Of the nodes that have room for some, what the first would run out of. */
  readonly scarcest?: string;
}

export interface Shortfall {
  readonly resource: string;
  readonly needed: bigint;
  readonly free: bigint;
}

/** The census of the ask's worst-off part. */
export function takeCensus(pool: Pool, ask: Ask): Census {
  const share = ({ places, part }: Census): number => places / part.count;
  return mergedParts(ask)
    .map((part) => (getsInItsOwnWay(part) ? countWhenFilled(pool, part) : count(pool, part)))
    .reduce((worst, next) => (share(next) < share(worst) ? next : worst));
}

/** The resource of which the smallest part is free; undefined if there is enough of all. */
export function worstShortfall(free: Amounts, needed: Amounts): Shortfall | undefined {
  let worst: Shortfall | undefined;
  for (const [resource, amount] of needed) {
    const shortfall = { resource, needed: amount, free: free.get(resource) ?? 0n };
    if (shortfall.free < amount && (!worst || met(shortfall) < met(worst))) worst = shortfall;
  }
  return worst;
}

function met({ free, needed }: Shortfall): number {
  return Number(free) / Number(needed);
}

function getsInItsOwnWay({ shape, count }: Part): boolean {
  return count > 1 && (isSocial(shape) || shape.rules?.hostPorts !== undefined);
}

/** Places as many as fit, and counts what keeps out the next. */
function countWhenFilled(pool: Pool, part: Part): Census {
  const askFor = (tasks: bigint): Ask => makeAsk([{ shape: part.shape, count: Number(tasks) }], pool.cluster);
  const places = largest(BigInt(part.count), (tasks) => fits(pool, askFor(tasks)));
  const holds = place(pool, askFor(places)) ?? [];
  const census = count(pool, part);
  for (const hold of holds) pool.remove(hold);
  return { ...census, places: Number(places), closest: places === 0n ? census.closest : undefined };
}

function count(pool: Pool, part: Part): Census {
  const byRule = new Map<string, number>();
  const byResource = new Map<string, number>();
  const sieve = new Sieve(pool, part.shape);
  const { total } = makeAsk([part], pool.cluster);
  let places = 0;
  let closest: Census["closest"];
  let scarcest: string | undefined;
  for (const node of pool.nodes()) {
    const rule = sieve.ruleOut(node);
    if (rule !== undefined) {
      byRule.set(rule, (byRule.get(rule) ?? 0) + 1);
      continue;
    }
    const shortfall = worstShortfall(node.free(), part.shape.resources);
    if (shortfall) {
      byResource.set(shortfall.resource, (byResource.get(shortfall.resource) ?? 0) + 1);
      if (!closest || met(shortfall) > met(closest)) closest = { ...shortfall, node: node.name };
      continue;
    }
    scarcest ??= worstShortfall(node.free(), total)?.resource;
    places += Math.min(part.count, pool.index.places(node, part.shape.resources));
  }
  return { part, places, byRule, byResource, closest, scarcest };
}
