import type { Amounts } from "../../model/resources.ts";
import { type Ask, type Bounds, makeAsk, mergedParts, type Part } from "../ask.ts";
import { isSocial } from "../rules/peers.ts";
import { Sieve } from "../rules/sieve.ts";
import { largest } from "../structures/largest.ts";
import { roomiestDomain } from "./domains.ts";
import { chooseGpus, WHOLE } from "./gpus.ts";
import type { Node } from "./node.ts";
import { fits, place } from "./placement.ts";
import type { Pool } from "./pool.ts";
import { sizeOf } from "./room.ts";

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
    .map((part) => (getsInItsOwnWay(part) ? countWhenFilled(pool, part, ask) : count(pool, part, ask)))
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
function countWhenFilled(pool: Pool, part: Part, bounds: Bounds): Census {
  const askFor = (tasks: bigint): Ask =>
    makeAsk([{ shape: part.shape, count: Number(tasks) }], pool.cluster, undefined, bounds);
  const places = largest(BigInt(part.count), (tasks) => fits(pool, askFor(tasks)));
  const holds = (places > 0n && place(pool, askFor(places))) || [];
  const census = count(pool, part, bounds, holds[0] && pool.node(holds[0].node));
  for (const hold of holds) pool.remove(hold);
  return { ...census, places: Number(places), closest: places === 0n ? census.closest : undefined };
}

/** `anchor` is a node that settles which domain is counted. */
function count(pool: Pool, part: Part, { gpuCaps, topology }: Bounds, anchor?: Node): Census {
  const byRule = new Map<string, number>();
  const byResource = new Map<string, number>();
  const sieve = new Sieve(pool, part.shape);
  const { resources } = part.shape;
  const { room } = makeAsk([part], pool.cluster);
  const key = topology?.required ? topology.key : undefined;
  const domain = key === undefined ? undefined : (anchor?.label(key) ?? roomiestDomain(pool, part.shape, key));
  const outOfBounds = (node: Node): string | undefined => {
    if (gpuCaps && node.gpus.all.length > 0 && node.gpus.all.every(({ model = "" }) => gpuCaps.get(model) === 0n)) {
      return resources.has("gpu") ? "with a GPU model that its queue limits" : undefined;
    }
    if (key === undefined) return undefined;
    if (node.label(key) === undefined) return `without the label ${key}`;
    return domain === undefined || node.label(key) === domain
      ? undefined
      : `outside ${key}=${domain}, the roomiest domain`;
  };
  let places = 0;
  let closest: Census["closest"];
  let scarcest: string | undefined;
  for (const node of pool.nodes()) {
    const rule = sieve.ruleOut(node) ?? outOfBounds(node);
    if (rule !== undefined) {
      byRule.set(rule, (byRule.get(rule) ?? 0) + 1);
      continue;
    }
    const shortfall = worstShortfall(node.free().amounts, resources) ?? shortfallByDevice(node, resources, gpuCaps);
    if (shortfall) {
      byResource.set(shortfall.resource, (byResource.get(shortfall.resource) ?? 0) + 1);
      if (!closest || met(shortfall) > met(closest)) closest = { ...shortfall, node: node.name };
      continue;
    }
    scarcest ??= worstShortfall(node.free().amounts, room.amounts)?.resource;
    const gpus = chooseGpus(node.gpus.withRoom, sizeOf(resources), part.count, gpuCaps);
    places += Math.min(gpus.length, pool.index.places(node, resources));
  }
  return { part, places, byRule, byResource, closest, scarcest };
}

/** Where a node has enough GPU in all, but not on devices that the task can use. */
function shortfallByDevice(node: Node, resources: Amounts, gpuCaps: Amounts | undefined): Shortfall | undefined {
  const size = sizeOf(resources);
  if (chooseGpus(node.gpus.withRoom, size, 1, gpuCaps).length > 0) return undefined;
  const usable = node.gpus.withRoom
    .filter(({ model = "" }) => model === (size.model ?? model) && gpuCaps?.get(model) !== 0n)
    .map(({ free }) => free);
  const free = size.each < WHOLE ? (usable.at(-1) ?? 0) : usable.filter((each) => each === WHOLE).length * WHOLE;
  return { resource: "gpu", needed: resources.get("gpu") ?? 0n, free: BigInt(free) };
}
