import type { Amounts } from "../../model/resources.ts";
import { sizeOf } from "../nodes/free-resources.ts";
import { chooseGpus, WHOLE } from "../nodes/gpus.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import { hasPeerRules } from "../requests/peers.ts";
import {
  makeRequest,
  mergedParts,
  type PlacementRequest,
  type RequestConstraints,
  type RequestPart,
} from "../requests/request.ts";
import { NodeFilter } from "../rules/filter.ts";
import { largest } from "../structures/largest.ts";
import { emptiestDomain } from "./domains.ts";
import { fits, place } from "./place.ts";

/** Why the nodes of one cluster do or do not fit one shape of task. */
export interface FitDiagnosis {
  readonly part: RequestPart;
  /** How many such tasks would fit, if the request had no other parts. */
  readonly places: number;
  /** For each rule, and each resource that is too short for even one task, how many nodes it rules out. */
  readonly byRule: ReadonlyMap<string, number>;
  readonly byResource: ReadonlyMap<string, number>;
  /** Of the nodes that lack only resources, the one that lacks least. */
  readonly closest?: Shortfall & { readonly node: string };
  /** The resource that the first node with a place for a task would run out of. */
  readonly scarcest?: string;
}

export interface Shortfall {
  readonly resource: string;
  readonly needed: bigint;
  readonly free: bigint;
}

/** Diagnoses the part of the request that fits worst. */
export function diagnoseFit(pool: NodePool, request: PlacementRequest): FitDiagnosis {
  const share = ({ places, part }: FitDiagnosis): number => places / part.count;
  return mergedParts(request)
    .map((part) => (conflictsWithItself(part) ? countWhenFilled(pool, part, request) : count(pool, part, request)))
    .reduce((worst, next) => (share(next) < share(worst) ? next : worst));
}

/** Returns the resource of which the smallest part is free, or undefined if there is enough of all. */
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

function conflictsWithItself({ shape, count }: RequestPart): boolean {
  return count > 1 && (hasPeerRules(shape) || shape.rules?.hostPorts !== undefined);
}

/** Places as many tasks as fit, and counts what keeps out the next. */
function countWhenFilled(pool: NodePool, part: RequestPart, constraints: RequestConstraints): FitDiagnosis {
  const requestFor = (tasks: bigint): PlacementRequest =>
    makeRequest([{ shape: part.shape, count: Number(tasks) }], pool.cluster, undefined, constraints);
  const places = largest(BigInt(part.count), (tasks) => fits(pool, requestFor(tasks)));
  const allocations = (places > 0n && place(pool, requestFor(places))) || [];
  const diagnosis = count(pool, part, constraints, allocations[0] && pool.node(allocations[0].node));
  for (const allocation of allocations) pool.remove(allocation);
  return { ...diagnosis, places: Number(places), closest: places === 0n ? diagnosis.closest : undefined };
}

/** `anchor` is a node that settles which domain is counted. */
function count(
  pool: NodePool,
  part: RequestPart,
  { gpuCaps, topology }: RequestConstraints,
  anchor?: NodeInfo,
): FitDiagnosis {
  const byRule = new Map<string, number>();
  const byResource = new Map<string, number>();
  const filter = new NodeFilter(pool, part.shape);
  const { resources } = part.shape;
  const { resources: total } = makeRequest([part], pool.cluster);
  const key = topology?.required ? topology.key : undefined;
  const domain = key === undefined ? undefined : (anchor?.label(key) ?? emptiestDomain(pool, part.shape, key));
  const brokenConstraint = (node: NodeInfo): string | undefined => {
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
  let closest: FitDiagnosis["closest"];
  let scarcest: string | undefined;
  for (const node of pool.nodes()) {
    const rule = filter.ruleOut(node) ?? brokenConstraint(node);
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
    scarcest ??= worstShortfall(node.free().amounts, total.amounts)?.resource;
    const gpus = chooseGpus(node.gpus.available, sizeOf(resources), part.count, gpuCaps);
    places += Math.min(gpus.length, pool.index.places(node, resources));
  }
  return { part, places, byRule, byResource, closest, scarcest };
}

/** Returns the shortfall of a node that has enough GPU in all, but not on devices that the task can use. */
function shortfallByDevice(node: NodeInfo, resources: Amounts, gpuCaps: Amounts | undefined): Shortfall | undefined {
  const size = sizeOf(resources);
  if (chooseGpus(node.gpus.available, size, 1, gpuCaps).length > 0) return undefined;
  const usable = node.gpus.available
    .filter(({ model = "" }) => model === (size.model ?? model) && gpuCaps?.get(model) !== 0n)
    .map(({ free }) => free);
  const free = size.each < WHOLE ? (usable.at(-1) ?? 0) : usable.filter((each) => each === WHOLE).length * WHOLE;
  return { resource: "gpu", needed: resources.get("gpu") ?? 0n, free: BigInt(free) };
}
