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
import { vectorOf } from "../structures/vector.ts";
import { keysRequired, strandedBySubGroups, whyOutside } from "../topology/diagnosis.ts";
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
  return count > 1 && (hasPeerRules(shape) || crowdsItself(shape));
}

/** Places as many tasks as fit, and counts what keeps out the next. */
function countWhenFilled(pool: NodePool, part: RequestPart, constraints: RequestConstraints): FitDiagnosis {
  const requestFor = (tasks: bigint): PlacementRequest =>
    makeRequest([{ ...part, count: Number(tasks) }], pool.cluster, undefined, constraints);
  const places = largest(BigInt(part.count), (tasks) => fits(pool, requestFor(tasks)));
  const allocations = (places > 0n && place(pool, requestFor(places))) || [];
  const diagnosis = count(pool, part, constraints, allocations[0] && pool.node(allocations[0].node));
  for (const allocation of allocations) pool.remove(allocation);
  return { ...diagnosis, places: Number(places), closest: places === 0n ? diagnosis.closest : undefined };
}

/** `anchor` is a node that settles which domain is counted. */
function count(pool: NodePool, part: RequestPart, constraints: RequestConstraints, anchor?: NodeInfo): FitDiagnosis {
  const { modelCaps } = constraints;
  const { shape } = part;
  const byRule = new Map<string, number>();
  const byResource = new Map<string, number>();
  const ruleOut = (rule: string): unknown => byRule.set(rule, (byRule.get(rule) ?? 0) + 1);
  const filter = new NodeFilter(pool, shape);
  const { resources: total } = makeRequest([part], pool.cluster);
  const outside = whyOutside(pool, part, keysRequired(part, constraints), anchor);
  const placesOn = new Map<NodeInfo, number>();
  const [needs, { index }] = [vectorOf(shape.resources), pool];
  let closest: FitDiagnosis["closest"];
  let closestPart = -1;
  let scarcest: string | undefined;
  const countShort = (resource: string): unknown => byResource.set(resource, (byResource.get(resource) ?? 0) + 1);
  for (const node of pool.everyNode()) {
    if (!node.spec) continue;
    const rule = filter.ruleOut(node) ?? whyCapped(node.devices, shape, modelCaps) ?? outside(node);
    if (rule !== undefined) {
      ruleOut(rule);
      continue;
    }
    // Nearly every node of a busy cluster ends here, for each job in a list, so this must take little.
    const free = node.bucket?.free ?? node.free();
    const lack = free.worstLack(needs);
    if (lack) {
      countShort(lack.resource);
      if (lack.part <= closestPart) continue;
      closest = { ...(worstShortfall(free.amounts, shape.resources) as Shortfall), node: node.name };
      closestPart = lack.part;
      continue;
    }
    const most = Math.max(Math.min(index.places(node, shape), part.count), 1);
    const places = chooseDevices(pool.ledger, node.devices, shape, most, modelCaps).length;
    if (places > 0) {
      scarcest ??= free.worstLack(total)?.resource;
      placesOn.set(node, Math.min(places, index.places(node, shape)));
    } else if (isByAmount(node.devices, shape)) {
      const shortfall = shortfallByDevice(node.devices, shape, modelCaps);
      countShort(shortfall.resource);
      if (met(shortfall) > closestPart) [closest, closestPart] = [{ ...shortfall, node: node.name }, met(shortfall)];
    } else ruleOut(`short of devices for ${unmetClaim(pool.ledger, node.devices, shape)}`);
  }
  const stranded = strandedBySubGroups(pool, part, placesOn);
  if (stranded.nodes > 0) byRule.set(stranded.rule, stranded.nodes);
  const places = [...placesOn.values()].reduce((sum, each) => sum + each, 0) - stranded.places;
  return { part, places, byRule, byResource, closest, scarcest };
}
