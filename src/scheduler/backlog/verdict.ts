import type { Generations } from "../generations.ts";
import type { NodePool } from "../nodes/pool.ts";
import { fits } from "../placement/place.ts";
import type { PlacementRequest } from "../requests/request.ts";
import type { Obstacle } from "./obstacle.ts";
import { type Sized, SizeFamily } from "./size-family.ts";

/** What is known about whether one request fits. All classes with the request share it, so one failure stops all. */
export class FitVerdict implements Sized {
  /** The request did not fit with a time limit of this or more. At 0 it does not fit with any. */
  refusedFromMs: number | undefined;
  /** The request would not fit even if all of Muster's own work ended. */
  isUnresolvable = false;
  /** The request has been passed over for a smaller one's refusal, so hints have not checked what changes do for it. */
  isInferred = false;
  standsForLarger = false;
  /** The list of verdicts that all classes with only this request share, to save memory. */
  readonly alone: readonly FitVerdict[] = [this];
  /** How many of the request's classes have each time limit. */
  readonly #limits = new Map<number, number>();
  #shortestMs = Number.POSITIVE_INFINITY;
  #feasible: { readonly generation: number; readonly fits: boolean } | undefined;

  constructor(
    readonly request: PlacementRequest,
    readonly pool: NodePool,
    private readonly generations: Generations,
    readonly family = new SizeFamily(""),
    readonly size: readonly number[] = [],
  ) {}

  get isUnused(): boolean {
    return this.#limits.size === 0;
  }

  get admitsAny(): boolean {
    return !this.isUnused && !this.refuses(this.#shortestMs);
  }

  /** Whether the request could be placed if some of the work there now were to end. */
  get isResolvable(): boolean {
    if (this.isUnresolvable || !this.pool.open) return false;
    const generation = this.generations.feasibility;
    if (this.#feasible?.generation !== generation) {
      this.#feasible = { generation, fits: fits(this.pool.emptied(), this.request) };
    }
    return this.#feasible.fits;
  }

  /** Whether this very request was tried in vain, with that time limit or a shorter one. */
  refuses(limitMs: number): boolean {
    return this.refusedFromMs !== undefined && limitMs >= this.refusedFromMs;
  }

  /** Returns the refusal, its own or a smaller request's, that makes a try with that time limit useless. */
  refusalFor(limitMs: number): Obstacle | undefined {
    if (this.refuses(limitMs)) return this;
    const smaller = this.family.isLarge ? this.family.refusedBelow(this, limitMs) : undefined;
    if (smaller) this.isInferred = true;
    return smaller;
  }

  countClass(limitMs: number, change: 1 | -1): void {
    const count = (this.#limits.get(limitMs) ?? 0) + change;
    if (count > 0) this.#limits.set(limitMs, count);
    else this.#limits.delete(limitMs);
    if (count > 0) this.#shortestMs = Math.min(this.#shortestMs, limitMs);
    else if (limitMs === this.#shortestMs)
      this.#shortestMs = [...this.#limits.keys()].reduce((a, b) => Math.min(a, b), Infinity);
  }
}
