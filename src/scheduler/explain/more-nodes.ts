import type { NodeTerm } from "../../model/rules.ts";
import { type Ask, makeAsk, mergedParts, type Part } from "../ask.ts";
import { fits } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import { domainFollowed, leavesItsModel } from "../rules/following.ts";
import { isDrawnTo } from "../rules/peers.ts";
import type { Shape } from "../types.ts";

const HOSTNAME = "kubernetes.io/hostname";

/** Whether an ask that does not fit could, given new nodes of any size and with any labels. */
export function moreNodesWouldHelp(pool: Pool, ask: Ask): boolean {
  const parts = mergedParts(ask);
  return parts.every(
    (part) =>
      !isBarred(pool, part) &&
      !leavesItsModel(pool, part.shape) &&
      hasItsPeers(pool, part.shape, parts) &&
      (!isTiedToNodes(pool, part.shape) || hasRoomNow(pool, part)),
  );
}

function isBarred(pool: Pool, { shape: { rules = {} }, count }: Part): boolean {
  if (rules.obstacle) return true;
  return (rules.claims ?? []).some(
    ({ claim, limit }) => limit === "oneTask" && pool.residents.using(claim).size + count > 1,
  );
}

function hasItsPeers(pool: Pool, shape: Shape, gang: readonly Part[]): boolean {
  const terms = shape.rules?.affinity;
  if (!terms || gang.some((part) => isDrawnTo(shape, part.shape))) return true;
  return terms.every((term) => pool.residents.countByDomain(term, (other) => isDrawnTo(shape, other)).size > 0);
}

/** Whether only nodes that exist already will do. */
function isTiedToNodes(pool: Pool, shape: Shape): boolean {
  const { nodeSelector = {}, nodeAffinity, claims = [], affinity = [] } = shape.rules ?? {};
  const hasPeersHere = affinity.some(
    (term) =>
      term.topologyKey === HOSTNAME && pool.residents.countByDomain(term, (other) => isDrawnTo(shape, other)).size > 0,
  );
  return (
    hasPeersHere ||
    domainFollowed(pool, shape)?.key === HOSTNAME ||
    Object.hasOwn(nodeSelector, HOSTNAME) ||
    Boolean(nodeAffinity?.every(namesNodes)) ||
    claims.some(({ reach = [] }) => reach.some((terms) => terms.every(namesNodes))) ||
    claims.some(({ claim, limit }) => limit === "oneNode" && pool.residents.using(claim).size > 0)
  );
}

function namesNodes({ labels, name = [] }: NodeTerm): boolean {
  return [...name, ...labels.filter(({ key }) => key === HOSTNAME)].some(({ operator }) => operator === "In");
}

function hasRoomNow(pool: Pool, part: Part): boolean {
  return fits(pool, makeAsk([part], pool.cluster));
}
