import { isDeepStrictEqual } from "node:util";
import type { Place } from "../../model/place.ts";
import { PLACES } from "../../store/places.ts";
import type { Kernel } from "../kernel/index.ts";

/** Stores what the scheduler has promised to waiting jobs, so that a restart takes no job's place from it. */
export class PlaceSaver {
  #stored: ReadonlyMap<string, Place>;

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "scheduler">,
    stored: readonly Place[],
  ) {
    for (const place of stored) deps.scheduler.memory.keepPlace(place);
    this.#stored = deps.scheduler.memory.takePlaces() ?? new Map();
  }

  /** What a pass has promised goes into the commit of that pass. */
  save(): void {
    const { scheduler, committer } = this.deps;
    const places = scheduler.memory.takePlaces();
    if (!places) return;
    for (const key of new Set([...this.#stored.keys(), ...places.keys()])) {
      const place = places.get(key);
      if (!isDeepStrictEqual(place, this.#stored.get(key))) committer.changes.collections.set(PLACES, key, place);
    }
    this.#stored = places;
  }
}
