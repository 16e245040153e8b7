import type { ReportEvent } from "../events.ts";
import type { Generations } from "../generations.ts";
import type { NodePool } from "../nodes/pool.ts";
import { type PlacementRequest, splitBySize } from "../requests/request.ts";
import type { EquivalenceClass } from "./equivalence-class.ts";
import { SizeFamily } from "./size-family.ts";
import { FitVerdict } from "./verdict.ts";

/**
 * The verdict on each distinct request that waits. A request that does not fit is refused here, and then costs nothing
 * until a queueing hint (`invalidation/hints.ts`) says that some change may have helped it.
 */
export class UnschedulableCache {
  /** The verdicts on requests that were tried in vain. */
  readonly refused = new Set<FitVerdict>();
  /** The verdicts on requests whose rules look at tasks on other nodes. */
  readonly peerDependent = new Set<FitVerdict>();
  /** The verdicts on requests that were refused only because of reservations. */
  readonly blockedByReservations = new Set<FitVerdict>();
  readonly #byKey = new Map<string, FitVerdict>();
  readonly #families = new Map<string, SizeFamily>();
  /** The verdicts that let at least one of their classes be tried. */
  readonly #admitting = new Set<FitVerdict>();

  constructor(
    private readonly generations: Generations,
    private readonly report: ReportEvent,
    private readonly poolOf: (cluster: string) => NodePool,
  ) {}

  /** Whether any waiting request is worth a try. */
  get admitsAny(): boolean {
    return this.#admitting.size > 0;
  }

  all(): Iterable<FitVerdict> {
    return this.#byKey.values();
  }

  /** Returns the verdict that all requests with this one's key share, and makes it if need be. */
  verdictOn(request: PlacementRequest): FitVerdict {
    let verdict = this.#byKey.get(request.key);
    if (!verdict) {
      const { family: key, size } = splitBySize(request);
      const family = this.#families.get(key) ?? new SizeFamily(key);
      if (family.members++ === 0) this.#families.set(key, family);
      verdict = new FitVerdict(request, this.poolOf(request.cluster), this.generations, family, size);
      this.#byKey.set(request.key, verdict);
      if (request.dependsOnPeers) this.peerDependent.add(verdict);
    }
    return verdict;
  }

  /** Counts a class that has begun or ceased to wait. A verdict is dropped with its last class. */
  countClass({ verdicts, conditions }: EquivalenceClass, change: 1 | -1): void {
    for (const verdict of verdicts) {
      verdict.countClass(conditions.limitMs, change);
      this.#file(verdict);
      if (verdict.isUnused) this.#drop(verdict);
    }
  }

  /** Records that the request does not fit with a time limit of `fromMs` or more. */
  refuse(verdict: FitVerdict, fromMs: number): void {
    verdict.refusedFromMs = fromMs;
    verdict.family.noteRefused(verdict);
    this.refused.add(verdict);
    if (fromMs > 0) this.blockedByReservations.add(verdict);
    else this.blockedByReservations.delete(verdict);
    this.#file(verdict);
  }

  /** Clears the refusals of the requests that may now fit, and says whether there were any. Only hints call this. */
  clearRefusals(among: Iterable<FitVerdict>, mayFit: (verdict: FitVerdict) => boolean): boolean {
    let hasCleared = false;
    for (const verdict of among) {
      if (verdict.refusedFromMs === undefined || !mayFit(verdict)) continue;
      this.#clear(verdict);
      this.#admitting.add(verdict);
      hasCleared = true;
    }
    return hasCleared;
  }

  #clear(verdict: FitVerdict): void {
    verdict.refusedFromMs = undefined;
    this.refused.delete(verdict);
    this.blockedByReservations.delete(verdict);
  }

  #drop(verdict: FitVerdict): void {
    const { family, request } = verdict;
    // A class can have two requests with one key.
    if (!this.#byKey.delete(request.key)) return;
    if (verdict.standsForLarger && this.refused.has(verdict)) this.report({ type: "refusalDropped" });
    this.#clear(verdict);
    this.peerDependent.delete(verdict);
    if (--family.members === 0) this.#families.delete(family.key);
  }

  #file(verdict: FitVerdict): void {
    if (verdict.admitsAny) this.#admitting.add(verdict);
    else this.#admitting.delete(verdict);
  }
}
