import { errorAt } from "../../model/errors.ts";
import { type DescribedKind, toPath } from "../../model/schemas/job-kind.ts";
import type { JobKind } from "./job-kind.ts";
import { groupOf, JOB_KINDS, type JobKinds, jobKindOf } from "./table.ts";

/** The built-in kinds, and after them those that an admin has described. */
export function withDescribed(described: readonly DescribedKind[]): JobKinds {
  const kinds = [...JOB_KINDS];
  for (const [at, each] of described.entries()) {
    if (jobKindOf(each, kinds))
      throw errorAt("Invalid", ["jobKinds", at, "kind"], `${each.kind} is a known kind already`);
    kinds.push(kindOf(each));
  }
  return kinds;
}

function kindOf(described: DescribedKind): JobKind {
  const { apiVersion, kind, plural, status, roles, roleLabel, ownerLabel, gang } = described;
  const paths = (["suspend", "queue", "minAvailable", "priorityClass", "ttlSeconds"] as const).flatMap((key) =>
    described[key] === undefined ? [] : [[key, toPath(described[key])]],
  );
  const optional = (path: string | undefined): string[] | undefined => (path === undefined ? undefined : toPath(path));
  return {
    group: groupOf(described),
    versions: [apiVersion.slice(apiVersion.indexOf("/") + 1)],
    kind,
    plural,
    status: { phase: optional(status.phase), states: status.states, message: optional(status.message) },
    isEndless: !Object.values(status.states).includes("succeeded"),
    roles: roles.map(({ at, name, nameFrom, replicas, template, startsLater }) => ({
      at: toPath(at),
      name: name ?? optional(nameFrom),
      replicas: replicas === undefined ? [] : [{ field: toPath(replicas) }],
      template: toPath(template),
      later: startsLater ? {} : undefined,
    })),
    roleLabels: roleLabel === undefined ? [] : [{ label: roleLabel }],
    ownerLabel,
    isArray: !gang,
    ...Object.fromEntries(paths),
  };
}
