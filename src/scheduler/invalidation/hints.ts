// Queueing hints. Each picks the waiting jobs that an event may have helped, and has the next pass try them again.
// A hint that picks too many costs time, and one that picks too few leaves a job waiting that could start.

import type { FitVerdict } from "../backlog/verdict.ts";
import type { OfAccount, OfShape, OnNode } from "../events.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { NodePool } from "../nodes/pool.ts";
import type { RequestPart } from "../requests/part.ts";
import { mayGainFrom } from "../requests/peers.ts";
import type { PlacementRequest } from "../requests/request.ts";
import { nodeRulesOut } from "../rules/node-rules.ts";
import type { Shape } from "../types.ts";
import { queueOrder, quotaYields } from "./caches.ts";
import type { EffectContext } from "./effect.ts";

/** With more nodes to look at than this, trying every request again is the cheaper way. */
const MOST_NODES_TO_CHECK = 64;
/** Every request is also tried with more node-request pairs than this, since tries are spread over passes. */
const MOST_CHECKS = 100_000;

/** Requeues every request for the cluster. */
export function inCluster(context: EffectContext, { cluster }: { readonly cluster: string }): void {
  requeue(context, context.targets.backlog.unschedulable.refused, ({ request }) => request.cluster === cluster);
}

/** Requeues the requests for the cluster that have a claim with no volume. */
export function wantingVolumes(context: EffectContext, { cluster }: { readonly cluster: string }): void {
  const wants = ({ shape }: RequestPart): boolean => shape.rules?.claims?.some(({ wanted }) => wanted) ?? false;
  const { peerDependent } = context.targets.backlog.unschedulable;
  requeue(context, peerDependent, ({ request }) => request.cluster === cluster && request.parts.some(wants));
}

/** Requeues, at the start of the next pass, the requests that have a task which fits the node. */
export function fittingNode({ deferred }: EffectContext, { node }: OnNode): void {
  deferred.nodes.add(node);
}

/** Works like `fittingNode`, but only on a reserved node, where a new allocation can change what is spare. */
export function fittingReservedNode(context: EffectContext, event: OnNode): void {
  if (context.targets.reservations.on(event.node)) fittingNode(context, event);
}

/** Does the work that `fittingNode` has deferred. */
export function fittingDeferredNodes(context: EffectContext): void {
  if (context.deferred.nodes.size === 0) return;
  const { backlog, reservations } = context.targets;
  const { unschedulable } = backlog;
  const nodes = [...context.deferred.nodes];
  context.deferred.nodes.clear();
  const areMany = nodes.length > MOST_NODES_TO_CHECK || nodes.length * unschedulable.refused.size > MOST_CHECKS;
  requeue(context, unschedulable.refused, (verdict) => areMany || nodes.some((node) => hasPlaceFor(node, verdict)));
  // A change on one node of a reservation can move its start, and so what is spare on its other nodes.
  if (nodes.some((node) => reservations.on(node))) requeue(context, unschedulable.blockedByReservations, () => true);
}

/** Requeues the requests with rules about other tasks, since the node's domains may have changed who is near whom. */
export function nearNode(context: EffectContext, { node }: OnNode): void {
  const { unschedulable } = context.targets.backlog;
  const avoidsOthers = node.allocations.some(({ shape }) => shape.rules?.antiAffinity);
  const among = avoidsOthers ? unschedulable.refused : unschedulable.peerDependent;
  requeue(context, among, ({ request }) => request.cluster === node.cluster);
}

/** Requeues the requests whose rules the new allocation may satisfy. */
export function peersOfArrival(context: EffectContext, { node, shape }: OfShape): void {
  requeuePeers(context, node.cluster, shape, "came");
}

/** Requeues the requests whose rules the tasks of a placed request may satisfy. */
export function peersOfRequest(context: EffectContext, { request }: { readonly request: PlacementRequest }): void {
  for (const { shape } of request.parts) requeuePeers(context, request.cluster, shape, "came");
}

/** Requeues the requests that the departed allocation may have been keeping out, by its rules or by theirs. */
export function peersOfDeparture(context: EffectContext, { node, shape }: OfShape): void {
  requeuePeers(context, node.cluster, shape, "went");
}

/** Requeues the requests that only the pool's reservations have kept out. */
export function blockedByReservations(context: EffectContext, { pool }: { readonly pool: NodePool }): void {
  requeue(context, context.targets.backlog.unschedulable.blockedByReservations, (verdict) => verdict.pool === pool);
}

/** Lets the requests that were found unresolvable look for a reservation again, from the next pass on. */
export function unresolvable({ deferred }: EffectContext): void {
  deferred.unresolvable = true;
}

/** Does the work that `unresolvable` has deferred. */
export function deferredUnresolvable(context: EffectContext): void {
  if (!context.deferred.unresolvable) return;
  context.deferred.unresolvable = false;
  for (const verdict of context.targets.backlog.unschedulable.all()) verdict.isUnresolvable = false;
  queueOrder(context);
}

/** Requeues the classes under the account's limits, if one of those limits has blocked a class or made one yield. */
export function underLimits(context: EffectContext, event: OfAccount): void {
  const { limits } = event.account;
  if (!limits.some(({ blockage, yielders }) => blockage || yielders)) return;
  quotaYields(context, event);
  for (const meter of limits) {
    if (meter.blockage) meter.blockage.isOver = true;
    meter.blockage = undefined;
    meter.yielders = undefined;
  }
  const { backlog, queues } = context.targets;
  const widest = limits.at(-1);
  if (widest) backlog.reconsider(queues.get(widest.queue));
}

/** Works like `underLimits`, but only if some class yields quota, since the job that it yielded to may have started. */
export function yieldingQuota(context: EffectContext, event: OfAccount): void {
  if (event.account.limits.some(({ yielders }) => yielders)) underLimits(context, event);
}

function requeuePeers(context: EffectContext, cluster: string, shape: Shape, move: "came" | "went"): void {
  const { unschedulable } = context.targets.backlog;
  // An anti-affinity also keeps out tasks that have no rules of their own.
  const concernsAll = move === "went" && shape.rules?.antiAffinity;
  if (!concernsAll && unschedulable.peerDependent.size === 0) return;
  requeue(
    context,
    concernsAll ? unschedulable.refused : unschedulable.peerDependent,
    ({ request }) => request.cluster === cluster && request.parts.some((part) => mayGainFrom(part.shape, shape, move)),
  );
}

function hasPlaceFor(node: NodeInfo, { request, pool }: FitVerdict): boolean {
  return (
    request.cluster === node.cluster &&
    request.parts.some(({ shape }) => pool.index.places(node, shape) > 0 && !nodeRulesOut(node, shape))
  );
}

/** Searches have skipped the classes of a refused request, so requeuing one outdates the queue order. */
function requeue(context: EffectContext, among: Iterable<FitVerdict>, mayFit: (verdict: FitVerdict) => boolean): void {
  if (context.targets.backlog.unschedulable.clearRefusals(among, mayFit)) queueOrder(context);
}
