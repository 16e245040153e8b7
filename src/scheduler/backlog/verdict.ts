import type { NodePool } from "../nodes/pool.ts";
import { fits } from "../placement/place.ts";
import type { PlacementRequest } from "../requests/request.ts";

/** What is known about one ask, for all the lines that have it. One failure shuts out all of them. */
export class FitVerdict {
  /** Tasks with a time limit of this or more found no room. 0 if there is none for any. */
  refusedFromMs: number | undefined;
  /** It would not fit even if all of Muster's own work ended. */
  isUnresolvable = false;
  /** The list of gates that all lines with no other share. */
  readonly alone: readonly FitVerdict[] = [this];
  /** How many of its lines have each time limit. */
  readonly #limits = new Map<number, number>();
  #shortestMs = Number.POSITIVE_INFINITY;
  #possible: { readonly edition: number; readonly fits: boolean } | undefined;

  constructor(
    readonly request: PlacementRequest,
    readonly pool: NodePool,
  ) {}

  get isUnused(): boolean {
    return this.#limits.size === 0;
  }

  get admitsAny(): boolean {
    return !this.isUnused && this.admits(this.#shortestMs);
  }

  /** Whether it could be placed if some of the work there now were to end. */
  get isResolvable(): boolean {
    if (this.isUnresolvable || !this.pool.open) return false;
    const { edition } = this.pool;
    if (this.#possible?.edition !== edition)
      this.#possible = { edition, fits: fits(this.pool.emptied(), this.request) };
    return this.#possible.fits;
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
