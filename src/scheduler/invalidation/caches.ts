// The caches that an event can outdate. `generations.ts` says what each of the first five guards.
import type { OfAccount, OnNode } from "../events.ts";
import type { EffectContext } from "./effect.ts";

/** All shares are worked out this many times in a half-life. Each is also worked out when its own usage changes. */
const UPDATES_PER_HALF_LIFE = 1000;

export function queueOrder({ generations }: EffectContext): void {
  generations.queueOrder++;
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

export function feasibility({ generations }: EffectContext): void {
  generations.feasibility++;
}

/** Outdates what is known of when the node frees resources: its rank by end time, and its reservation's start. */
export function nodeTimeline({ targets }: EffectContext, { node }: OnNode): void {
  const runs = targets.running.on(node);
  runs.index.update(runs);
  targets.reservations.on(node)?.forgetTimeline(node);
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
  for (const { yielders } of account.limits) for (const yielder of yielders) yielder.stopYielding();
}
