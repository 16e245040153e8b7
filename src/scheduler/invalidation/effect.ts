import type { Backlog } from "../backlog/backlog.ts";
import type { Generations } from "../generations.ts";
import type { NodeInfo } from "../nodes/node.ts";
import type { Scale } from "../queues/meter.ts";
import type { QueueTree } from "../queues/tree.ts";
import type { Reservations } from "../reservations/reservations.ts";
import type { Running } from "../running/running.ts";
/** The parts of the scheduler that keep cached answers or waiting jobs. */
export interface InvalidationTargets {
  readonly scale: Scale;
  readonly queues: QueueTree;
  readonly backlog: Backlog;
  readonly running: Running;
  readonly reservations: Reservations;
}

/** What effects work on. Only here are the generations writable. */
export interface EffectContext {
  readonly targets: InvalidationTargets;
  readonly generations: { -readonly [Name in keyof Generations]: number };
  /** Work that is left for the start of the next pass, so that many changes pay for it once. */
  readonly deferred: {
    /** The nodes on which a waiting request may now fit. */
    readonly nodes: Set<NodeInfo>;
    /** Whether the requests that were found unresolvable get another chance. */
    unresolvable: boolean;
    /** The time at which every queue's share was last worked out. */
    sharesAtMs: number;
  };
}

/** One consequence of an event. `Fields` is what the effect needs to know, so only events that say it can have it. */
export type Effect<Fields = unknown> = (context: EffectContext, event: Fields) => void;

/** Makes an effect that happens only for the events that pass a test. */
export function when<Fields>(test: (event: Fields) => boolean, effect: Effect<NoInfer<Fields>>): Effect<Fields> {
  return (context, event) => {
    if (test(event)) effect(context, event);
  };
}
