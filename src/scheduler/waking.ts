// Opens the gates of those asks that a change may have made room for, and no others.

import type { FitVerdict } from "./backlog/verdict.ts";
import type { NodeInfo } from "./nodes/node.ts";
import { mayGainFrom } from "./requests/peers.ts";
import { nodeRulesOut } from "./rules/node-rules.ts";
import type { State } from "./state.ts";
import type { NodeAllocation } from "./types.ts";

/** With more nodes to look at than this, trying every ask again is the cheaper way. */
const MOST_NODES_TO_CHECK = 64;
/** With more pairs of a node and an ask than this, too: the tries, unlike the checks, are spread over passes. */
const MOST_CHECKS = 100_000;

export function wakeForPeer(
  { backlog }: State,
  { cluster, shape }: Pick<NodeAllocation, "cluster" | "shape">,
  move: "came" | "went",
): void {
  const verdicts = move === "went" && shape.rules?.antiAffinity ? backlog.verdicts.values() : backlog.peerDependent;
  if (verdicts === backlog.peerDependent && backlog.peerDependent.size === 0) return;
  backlog.reopen(
    verdicts,
    ({ request }) => request.cluster === cluster && request.parts.some((part) => mayGainFrom(part.shape, shape, move)),
  );
}

export function wakeForGrownNodes({ backlog, reservations }: State, grown: readonly NodeInfo[]): void {
  if (grown.length === 0) return;
  const helps = (node: NodeInfo, { request, pool }: FitVerdict): boolean =>
    request.cluster === node.cluster &&
    request.parts.some(({ shape }) => pool.index.places(node, shape.resources) > 0 && !nodeRulesOut(node, shape));
  const areMany = grown.length > MOST_NODES_TO_CHECK || grown.length * backlog.verdicts.size > MOST_CHECKS;
  backlog.reopen(backlog.verdicts.values(), (verdict) => areMany || grown.some((node) => helps(node, verdict)));
  // A change on one node of a reservation can move its start, and so what is spare on its others.
  if (grown.some((node) => reservations.on(node))) backlog.reopen(backlog.blockedByReservations, () => true);
}
