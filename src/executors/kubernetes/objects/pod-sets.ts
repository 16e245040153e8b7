import { ALL, type AskedGang, neededOf } from "../../../formats/kinds/index.ts";
import type { PodSet } from "../../pods.ts";
import type { NeedsContext } from "../needs/index.ts";
import type { ObservedObjects } from "./observed-objects.ts";
import { needsOfRole } from "./role-needs.ts";
import { askedOf, type JobObjectView } from "./views.ts";

/** A context, and how often one of its answers has changed. */
export interface FollowedContext {
  readonly context: NeedsContext;
  readonly changes: number;
}

/** The pods that owners make. Few owners are ever asked, so each is worked out on demand, once for each version. */
export class PodSets {
  readonly #known = new WeakMap<
    JobObjectView,
    { asked: AskedGang | undefined; changes: number; sets: readonly PodSet[] }
  >();

  constructor(
    private readonly objects: ObservedObjects,
    private readonly needs: FollowedContext,
  ) {}

  of(ownerId: string): readonly PodSet[] {
    const root = this.objects.cache.get(ownerId);
    if (root?.type !== "job") return [];
    const sets = [root, this.objects.delegateOf(root) ?? []]
      .flat()
      .flatMap((view) => this.#of(view, askedOf(root, view)));
    return [...new Map(sets.map((set) => [set.name, set])).values()];
  }

  #of(view: JobObjectView, asked: AskedGang | undefined): readonly PodSet[] {
    const { context, changes } = this.needs;
    const known = this.#known.get(view);
    if (known && known.asked === asked && known.changes === changes) return known.sets;
    const sets = [...neededOf(view.roles, asked ?? ALL)].flatMap(([role, count]): PodSet[] => {
      const needs = view.described ? needsOfRole(view.described, role, view.ref.namespace, context) : undefined;
      if (!needs) return [];
      const { name, perUnit: replicas, starts } = role;
      return [
        { name, replicas, needed: starts === "last" ? 0 : count, needs, topology: view.topology?.byRole.get(name) },
      ];
    });
    this.#known.set(view, { asked, changes, sets });
    return sets;
  }
}
