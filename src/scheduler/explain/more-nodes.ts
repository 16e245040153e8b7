import type { NodeTerm } from "../../model/rules.ts";
import { HOSTNAME, NODE_LEVEL } from "../../model/topology.ts";
import { leavesItsModel } from "../devices/model-choices.ts";
import type { NodePool } from "../nodes/pool.ts";
import { fits } from "../placement/place.ts";
import type { RequestPart } from "../requests/part.ts";
import { hasAffinityFor } from "../requests/peers.ts";
import { makeRequest, mergedParts, type PlacementRequest } from "../requests/request.ts";
import { domainsFollowed } from "../rules/following.ts";
import type { Shape } from "../types.ts";

/** Whether a request that does not fit could, given new nodes of any size and with any labels. */
export function moreNodesWouldHelp(pool: NodePool, request: PlacementRequest): boolean {
  const parts = mergedParts(request);
  return parts.every(
    (part) =>
      !isBarred(pool, part) &&
      !leavesItsModel(pool, part.shape) &&
      hasItsPeers(pool, part.shape, parts) &&
      (!isTiedToNodes(pool, part.shape) || fitsNow(pool, part)),
  );
}

function isBarred(pool: NodePool, { shape: { rules = {} }, count }: RequestPart): boolean {
  if (rules.obstacle) return true;
  return (rules.claims ?? []).some(
    ({ claim, limit }) => limit === "oneTask" && pool.allocations.using(claim).size + count > 1,
  );
}

function hasItsPeers(pool: NodePool, shape: Shape, gang: readonly RequestPart[]): boolean {
  const terms = shape.rules?.affinity;
  if (!terms || gang.some((part) => hasAffinityFor(shape, part.shape))) return true;
  return terms.every((term) => pool.allocations.countByDomain(term, (other) => hasAffinityFor(shape, other)).size > 0);
}

/** Whether only nodes that exist already will do. */
function isTiedToNodes(pool: NodePool, shape: Shape): boolean {
  const { nodeSelector = {}, nodeAffinity, claims = [], affinity = [] } = shape.rules ?? {};
  const hasPeersHere = affinity.some(
    (term) =>
      term.topologyKey === HOSTNAME &&
      pool.allocations.countByDomain(term, (other) => hasAffinityFor(shape, other)).size > 0,
  );
  return (
    hasPeersHere ||
    domainsFollowed(pool, shape).some(({ name }) => [HOSTNAME, NODE_LEVEL].includes(name?.split("=")[0] ?? "")) ||
    Object.hasOwn(nodeSelector, HOSTNAME) ||
    Boolean(nodeAffinity?.every(namesNodes)) ||
    claims.some(({ reach = [] }) => reach.some((terms) => terms.every(namesNodes))) ||
    // A new node comes with no volumes.
    claims.some(({ wanted }) => wanted && !wanted.provision) ||
    claims.some(({ claim, limit }) => limit === "oneNode" && pool.allocations.using(claim).size > 0)
  );
}

function namesNodes({ labels, name = [] }: NodeTerm): boolean {
  return [...name, ...labels.filter(({ key }) => key === HOSTNAME)].some(({ operator }) => operator === "In");
}

function fitsNow(pool: NodePool, part: RequestPart): boolean {
  return fits(pool, makeRequest([part], pool.cluster));
}
