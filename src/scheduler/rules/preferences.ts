import type { PeerTerm, Rules, Spread, Taint } from "../../model/rules.ts";
import type { Node } from "../nodes/node.ts";
import type { Pool } from "../nodes/pool.ts";
import type { Shape } from "../types.ts";
import { matches, tolerates } from "./node-rules.ts";
import { skewOf } from "./spread.ts";

/** How much a task would rather not go to a node. At 0, no node could be better. */
type Reluctance = (node: Node) => number;

// On the scale of a preference's weight, which runs from 1 to 100.
const FOR_EACH_TAINT = 300;
const FOR_EACH_STEP_OF_SKEW = 50;
const FOR_NO_DOMAIN = 1000;

/** The sum of the preferences that a node goes against. It is good until the pool changes. */
export function reluctanceOf(pool: Pool, { rules }: Shape): Reluctance {
  if (!rules) return aboutTaints;
  const { preferredNodes = [], preferredPeers = [], preferredSpread = [] } = rules;
  const parts: Reluctance[] = [
    ...preferredNodes.map((term) => (node: Node) => (matches(node, term) ? 0 : term.weight)),
    ...preferredPeers.flatMap((term) => aboutPeers(pool, term, term.weight) ?? []),
    ...preferredSpread.map((spread) => aboutSpread(pool, spread, rules)),
  ];
  return (node) => {
    let sum = aboutTaints(node, rules);
    for (const part of parts) sum += part(node);
    return sum;
  };
}

function aboutTaints(node: Node, rules?: Rules): number {
  const taints = node.spec?.traits?.taints;
  if (!taints) return 0;
  const minds = (taint: Taint): boolean => taint.effect === "PreferNoSchedule" && !(rules && tolerates(rules, taint));
  return FOR_EACH_TAINT * taints.filter(minds).length;
}

function aboutPeers(pool: Pool, term: PeerTerm, weight: number): Reluctance | undefined {
  const counts = pool.residents.countByDomain(term);
  if (counts.size === 0) return undefined;
  return (node) => {
    const domain = node.label(term.topologyKey);
    const peers = domain === undefined ? 0 : (counts.get(domain) ?? 0);
    if (weight < 0) return -weight * peers;
    return peers > 0 ? 0 : weight;
  };
}

function aboutSpread(pool: Pool, spread: Spread, rules: Rules): Reluctance {
  const skew = skewOf(pool, spread, rules.preferredSpread ?? [], rules);
  return (node) => {
    const domain = node.label(spread.topologyKey);
    if (domain === undefined) return FOR_NO_DOMAIN;
    return FOR_EACH_STEP_OF_SKEW * Math.max(skew(domain) + 1 - spread.maxSkew, 0);
  };
}
