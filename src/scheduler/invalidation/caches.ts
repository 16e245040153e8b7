// The caches that an event can outdate. `generations.ts` says what each generation guards.
import type { OfAccount, OnNode } from "../events.ts";
import type { EffectContext } from "./effect.ts";

/** All shares are worked out this many times in a half-life. Each is also worked out when its own usage changes. */
const UPDATES_PER_HALF_LIFE = 1000;

export function queueOrder({ generations }: EffectContext): void {
  generations.queueOrder++;
}

/** The responsive order changes with time, and so does whether a job would delay one ahead that needs its quota. */
export function timeBoundOrder(context: EffectContext): void {
  const { queues, backlog } = context.targets;
  if (queues.responsive.size > 0 || backlog.yieldedIn === context.generations.queueOrder) queueOrder(context);
}

export function limits({ generations }: EffectContext): void {
  generations.limits++;
}

export function searches({ generations }: EffectContext): void {
  generations.searches++;
}

export function explanations({ generations }: EffectContext): void {
  generations.explanations++;
}

export function reservedTries({ generations }: EffectContext): void {
  generations.reservedTries++;
}

/** Outdates the three caches above, which depend on everything that runs or waits. */
export function workload(context: EffectContext): void {
  searches(context);
  explanations(context);
  reservedTries(context);
}

export function places({ generations }: EffectContext): void {
  generations.places++;
}

export function feasibility({ generations }: EffectContext): void {
  generations.feasibility++;
}

export function tenures({ generations }: EffectContext): void {
  generations.tenures++;
}

/** Outdates what is known of when the node frees resources: its rank by end time, and its reservation's start. */
export function nodeTimeline({ targets: { running, reservations } }: EffectContext, { node }: OnNode): void {
  running.endTimesIn(node.cluster).update(node, running.on(node));
  reservations.on(node)?.forgetTimeline(node);
}

/** Has every queue's share worked out again at the start of the next pass. */
export function shares({ deferred }: EffectContext): void {
  deferred.sharesAtMs = Number.NEGATIVE_INFINITY;
}

/** Works out every queue's share again, if the shares are outdated or old. */
export function staleShares({ targets: { scale, queues }, deferred }: EffectContext): void {
  if (scale.nowMs - deferred.sharesAtMs < scale.halfLifeMs / UPDATES_PER_HALF_LIFE) return;
  queues.root.settle();
  deferred.sharesAtMs = scale.nowMs;
}

/** Outdates the decisions of classes under the account's limits to leave the quota to a job ahead. */
export function quotaYields(_: EffectContext, { account }: OfAccount): void {
  for (const { yielders } of account.limits) if (yielders) for (const yielder of yielders) yielder.stopYielding();
}
