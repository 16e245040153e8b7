import { earliestFit } from "../backfill/earliest.ts";
import type { QueueEntry } from "../backlog/equivalence-class.ts";
import { isAtMost, type SizeFamily } from "../backlog/size-family.ts";
import type { FitVerdict } from "../backlog/verdict.ts";
import type { State } from "../state.ts";

const MOST_OF_A_FAMILY = 256;

interface Fit {
  readonly size: readonly number[];
  /** It is undefined if the request would not fit even once all work had ended that ever will. */
  readonly startMs: number | undefined;
}

/** When requests would fit if no other job waited. One fits once a larger one does, so few need be worked out. */
export class SoonestFits {
  readonly #byFamily = new WeakMap<SizeFamily, Fit[]>();

  constructor(private readonly state: State) {}

  /** Returns the first time from `fromMs` on at which the entry would fit, or undefined if it never would. */
  from({ equivClass }: QueueEntry, fromMs: number): number | undefined {
    const starts = equivClass.verdicts.flatMap((each) => (each.pool.open ? (this.#startOf(each, fromMs) ?? []) : []));
    return starts.length > 0 ? Math.max(Math.min(...starts), fromMs) : undefined;
  }

  /** Where the request fits by `byMs`, this may return any time up to that. */
  #startOf({ family, size, pool, request }: FitVerdict, byMs: number): number | undefined {
    const fits = this.#byFamily.get(family) ?? [];
    const known = fits.find(({ size: other, startMs }) =>
      startMs === undefined
        ? isAtMost(other, size)
        : isAtMost(size, other) && (startMs <= byMs || isAtMost(other, size)),
    );
    if (known) return known.startMs;
    const startMs = earliestFit(this.state, pool, request, () => Infinity)?.startMs;
    this.#byFamily.set(family, [{ size, startMs }, ...fits.slice(0, MOST_OF_A_FAMILY - 1)]);
    return startMs;
  }
}
