import type { Amounts, Shortfall } from "../../model/resources.ts";
import { chooseDevices, isByAmount } from "../devices/choice.ts";
import { shortfallByDevice, unmetClaim, whyCapped } from "../devices/diagnosis.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { RequestPart } from "../requests/part.ts";
import { hasPeerRules } from "../requests/peers.ts";
import { makeRequest, mergedParts, type PlacementRequest, type RequestConstraints } from "../requests/request.ts";
import { NodeFilter } from "../rules/filter.ts";
import { crowdsItself } from "../rules/node-rules.ts";
import { largest } from "../structures/largest.ts";
import { keysRequired, strandedBySubGroups, whyOutside } from "../topology/diagnosis.ts";
import { type Censuses, NodeCensus } from "./census.ts";
import { fits, place } from "./place.ts";

/** Why the nodes of one cluster do or do not fit one shape of task. */
export interface FitDiagnosis {
  readonly part: RequestPart;
  readonly nodes: number;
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

/** Diagnoses the part of the request that fits worst. */
export function diagnoseFit(pool: NodePool, request: PlacementRequest, censuses?: Censuses): FitDiagnosis {
  const share = ({ places, part }: FitDiagnosis): number => places / part.count;
  return mergedParts(request)
    .map((part) =>
      conflictsWithItself(part) ? countWhenFilled(pool, part, request) : count(pool, part, request, { censuses }),
    )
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
  return count > 1 && (hasPeerRules(shape) || crowdsItself(shape));
}

/** Places as many tasks as fit, and counts what keeps out the next. */
function countWhenFilled(pool: NodePool, part: RequestPart, constraints: RequestConstraints): FitDiagnosis {
  const requestFor = (tasks: bigint): PlacementRequest =>
    makeRequest([{ ...part, count: Number(tasks) }], pool.cluster, undefined, constraints);
  const places = largest(BigInt(part.count), (tasks) => fits(pool, requestFor(tasks)));
  const allocations = (places > 0n && place(pool, requestFor(places))) || [];
  const diagnosis = count(pool, part, constraints, { anchor: allocations[0] && pool.node(allocations[0].node) });
  for (const allocation of allocations) pool.remove(allocation);
  return { ...diagnosis, places: Number(places), closest: places === 0n ? diagnosis.closest : undefined };
}

/** `anchor` is a node that settles which domain is counted. */
function count(
  pool: NodePool,
  part: RequestPart,
  constraints: RequestConstraints,
  { anchor, censuses }: { anchor?: NodeInfo; censuses?: Censuses },
): FitDiagnosis {
  const { modelCaps } = constraints;
  const { shape } = part;
  const census = censusFor(pool, part, constraints, anchor, censuses);
  const byRule = new Map(census.byRule);
  const { byResource, others, nearest } = census.shortOf(shape.resources);
  const { resources: total } = makeRequest([part], pool.cluster);
  const placesOn = new Map<NodeInfo, number>();
  const lack = nearest && worstShortfall(nearest.free().amounts, shape.resources);
  let closest = lack && { ...lack, node: nearest.name };
  let scarcest: string | undefined;
  for (const node of others) {
    const most = Math.max(Math.min(pool.index.places(node, shape), part.count), 1);
    const places = chooseDevices(pool.ledger, node.devices, shape, most, modelCaps).length;
    const byDevice = places === 0 && isByAmount(node.devices, shape);
    const { amounts: free } = node.bucket?.free ?? node.free();
    const shortfall =
      worstShortfall(free, shape.resources) ??
      (byDevice ? shortfallByDevice(node.devices, shape, modelCaps) : undefined);
    if (shortfall) {
      byResource.set(shortfall.resource, (byResource.get(shortfall.resource) ?? 0) + 1);
      if (!closest || met(shortfall) > met(closest)) closest = { ...shortfall, node: node.name };
    } else if (places === 0) {
      const rule = `short of devices for ${unmetClaim(pool.ledger, node.devices, shape)}`;
      byRule.set(rule, (byRule.get(rule) ?? 0) + 1);
    } else {
      scarcest ??= worstShortfall(free, total.amounts)?.resource;
      placesOn.set(node, Math.min(places, pool.index.places(node, shape)));
    }
  }
  const stranded = strandedBySubGroups(pool, part, placesOn);
  if (stranded.nodes > 0) byRule.set(stranded.rule, stranded.nodes);
  const places = [...placesOn.values()].reduce((sum, each) => sum + each, 0) - stranded.places;
  return { part, nodes: census.size, places, byRule, byResource, closest, scarcest };
}

function censusFor(
  pool: NodePool,
  part: RequestPart,
  constraints: RequestConstraints,
  anchor: NodeInfo | undefined,
  censuses: Censuses | undefined,
): NodeCensus {
  const { shape } = part;
  const { modelCaps } = constraints;
  const keys = keysRequired(part, constraints);
  const make = (): NodeCensus => {
    const [filter, outside] = [new NodeFilter(pool, shape), whyOutside(pool, part, keys, anchor)];
    return new NodeCensus(
      pool,
      (node) => filter.ruleOut(node) ?? whyCapped(node.devices, shape, modelCaps) ?? outside(node),
    );
  };
  // These look at more than one node, or at more than the task's rules and the devices that it asks for.
  const isItsOwn = modelCaps || keys.length > 0 || hasPeerRules(shape) || pool.allocations.closedTo(shape);
  if (isItsOwn || !censuses) return make();
  const devices = [...shape.resources].filter(([resource]) => resource !== "cpu" && resource !== "memory");
  return censuses.provide(pool, `${devices} ${shape.isSlice} ${JSON.stringify(shape.rules)}`, make);
}
