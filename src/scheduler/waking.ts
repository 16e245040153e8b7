// Opens the gates of those asks that a change may have made room for, and no others.
import type { Node } from "./nodes/node.ts";
import type { Gate } from "./queues/gate.ts";
import { nodeRulesOut } from "./rules/node-rules.ts";
import { mayGainFrom } from "./rules/peers.ts";
import type { State } from "./state.ts";
import type { Resident } from "./types.ts";

/** With more nodes to look at than this, trying every ask again is the cheaper way. */
const MOST_NODES_TO_CHECK = 64;
/** With more pairs of a node and an ask than this, too: the tries, unlike the checks, are spread over passes. */
const MOST_CHECKS = 100_000;

export function wakeForPeer(
  { waitingRoom }: State,
  { cluster, shape }: Pick<Resident, "cluster" | "shape">,
  move: "came" | "went",
): void {
  const gates = move === "went" && shape.rules?.antiAffinity ? waitingRoom.gates.values() : waitingRoom.socialGates;
  if (gates === waitingRoom.socialGates && waitingRoom.socialGates.size === 0) return;
  waitingRoom.reopen(
    gates,
    ({ ask }) => ask.cluster === cluster && ask.parts.some((part) => mayGainFrom(part.shape, shape, move)),
  );
}

export function wakeForGrownNodes({ waitingRoom, reservations }: State, grown: readonly Node[]): void {
  if (grown.length === 0) return;
  const helps = (node: Node, { ask, pool }: Gate): boolean =>
    ask.cluster === node.cluster &&
    ask.parts.some(({ shape }) => pool.index.places(node, shape.resources) > 0 && !nodeRulesOut(node, shape));
  const areMany = grown.length > MOST_NODES_TO_CHECK || grown.length * waitingRoom.gates.size > MOST_CHECKS;
  waitingRoom.reopen(waitingRoom.gates.values(), (gate) => areMany || grown.some((node) => helps(node, gate)));
  // A change on one node of a reservation can move its start, and so what is spare on its others.
  if (grown.some((node) => reservations.on(node))) waitingRoom.reopen(waitingRoom.heldBack, () => true);
}
