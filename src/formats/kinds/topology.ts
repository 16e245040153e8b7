// The topology that an object declares, for all of its pods and for those of each role.
import { isDeepStrictEqual } from "node:util";
import type { SetTopology } from "../../model/topology.ts";
import {
  type NamedTopology,
  networkTopologyAt,
  PODSET_GROUP,
  partitionsAt,
  subGroupsOn,
  topologyConstrained,
  topologyOn,
} from "../dialects/topology.ts";
import { markedAt } from "../dialects/values.ts";
import { numberAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import { groupNameFor, type PodRole } from "./roles.ts";
import { JOB_SET, VOLCANO_JOB } from "./table.ts";

export interface ObjectTopology {
  /** The rule for all the object's pods together, or for those of each of its units. */
  readonly whole: NamedTopology | undefined;
  readonly byRole: ReadonlyMap<string, SetTopology>;
}

export function topologyOf(kind: JobKind, object: unknown, roles: readonly PodRole[]): ObjectTopology {
  const ofObject =
    topologyOn(markedAt(object, ["metadata"]), ["metadata"]) ??
    (kind.scheduling && topologyConstrained(object, kind.scheduling)) ??
    (kind === VOLCANO_JOB ? networkTopologyAt(object, ["spec"]) : undefined);
  const parts = roles.map((role) => {
    const at = role.template ? [...role.template, "metadata"] : role.path;
    const marked = markedAt(object, at);
    const podSet = marked.annotations[PODSET_GROUP];
    // Kueue takes each Job of a JobSet for a slice, unless it is told a size.
    const perJob =
      kind === JOB_SET ? (numberAt(object, [...role.path, "template", "spec", "parallelism"]) ?? 1) : undefined;
    const subGroups =
      subGroupsOn(marked, at, perJob) ?? (kind === VOLCANO_JOB ? partitionsAt(object, role.path) : undefined);
    return {
      role: role.name,
      name: podSet ? groupNameFor(podSet) : role.name,
      named: topologyOn(marked, at),
      subGroups,
    };
  });
  const [first] = parts;
  const isForAll = parts.every(
    ({ name, named }) => name === first?.name && isDeepStrictEqual(named?.topology, first.named?.topology),
  );
  // Roles that would each like to be together are best off all together.
  const isWish = parts.every(({ named }) => !named?.topology.required);
  const whole = ofObject ?? (isForAll || isWish ? parts.find(({ named }) => named)?.named : undefined);
  const sets = parts.flatMap(({ role, name, named, subGroups }): [string, SetTopology][] => {
    const isImplied = isDeepStrictEqual(named?.topology, whole?.topology) || (isWish && !ofObject);
    const own = isImplied ? undefined : named?.topology;
    return own || subGroups ? [[role, { name, ...own, ...(subGroups && { subGroups }) }]] : [];
  });
  return { whole, byRole: new Map(sets) };
}

/** Returns a role's topology as a group of a job has it, whose own name need not be said. */
export function topologyOfRole({ byRole }: ObjectTopology, role: string): Partial<SetTopology> | undefined {
  const { name, ...rules } = byRole.get(role) ?? {};
  return name === undefined ? undefined : { ...(name !== role && { name }), ...rules };
}
