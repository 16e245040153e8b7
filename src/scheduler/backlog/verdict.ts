import type { Generations } from "../generations.ts";
import type { NodePool } from "../nodes/pool.ts";
import { fits } from "../placement/place.ts";
import type { PlacementRequest } from "../requests/request.ts";

/** What is known about whether one request fits. All classes with the request share it, so one failure stops all. */
export class FitVerdict {
  /** The request did not fit with a time limit of this or more. At 0 it does not fit with any. */
  refusedFromMs: number | undefined;
  /** The request would not fit even if all of Muster's own work ended. */
  isUnresolvable = false;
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
  ) {}

  get isUnused(): boolean {
    return this.#limits.size === 0;
  }

  get admitsAny(): boolean {
    return !this.isUnused && this.admits(this.#shortestMs);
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

  admits(limitMs: number): boolean {
    return this.refusedFromMs === undefined || limitMs < this.refusedFromMs;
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
