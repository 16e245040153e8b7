/**
 * One counter for each family of cached answers. A cache stores the generation in which it worked an answer out, and
 * trusts the answer while the generation stays the same. Only `invalidation/` advances them: see `invalidator.ts`.
 */
export interface Generations {
  /** Guards whose turn it is in each queue, which classes a search has skipped, and which classes yield quota. */
  readonly queueOrder: number;
  /** Guards the obstacles that searches remember, against a change of the limits themselves. */
  readonly limits: number;
  /**
   * Guards a job's last search for victims or for a reservation. A job searches once in a generation, so that every
   * pass comes to an end. A costly search waits for many generations, so each change must advance this one.
   */
  readonly searches: number;
  /** Guards reasons and projections, and the last try of a reserved job that any placement could affect. */
  readonly explanations: number;
  /** Guards the last try of any other reserved job. It stays the same while other jobs only take resources. */
  readonly reservedTries: number;
  /** Guards whether a request would fit its cluster if nothing ran there. */
  readonly feasibility: number;
  /** Guards the caller's copy of what jobs have been promised. See `reservations/places.ts`. */
  readonly places: number;
  /** Guards that a job may go on using what a pass has given it. See `tenure.ts`. */
  readonly tenures: number;
}
