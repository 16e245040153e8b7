import type { Path } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { listAt, numberAt, pathsOf, valueAt, withValue } from "../tree.ts";
import type { AddedContainer, JobKind, RoleSite } from "./job-kind.ts";
import { RoleFields } from "./role-fields.ts";
import { initialExecutors } from "./spark.ts";
import { SPARK_APPLICATION } from "./table.ts";
import { componentsOf } from "./wrapped.ts";

/** Pods of one object that are alike. */
export interface PodRole {
  /** The name is valid as the name of a job's group, and is the same as `roleOfPod` gives for the role's pods. */
  readonly name: string;
  /** How many pods the role has at once, which may be zero. */
  readonly replicas: number;
  /** How many of those are in one unit. Most objects are one unit. */
  readonly perUnit: number;
  /** How many pods a unit cannot do without. */
  readonly least: number;
  /** Under exclusive placement, how many of a unit's pods are made before any is bound. */
  readonly leaders?: number;
  /** later: the role's pods are made once others run. last: once others have ended. */
  readonly starts: "first" | "later" | "last";
  readonly isExpendable: boolean;
  readonly path: Path;
  /** The fields that the counts come from. */
  readonly counts: readonly Path[];
  /** The path of the role's pod template, if it has one. */
  readonly template?: Path;
  /** The template that the object's controller uses, if the object has none at that path. */
  readonly defaultTemplate?: object;
  /** What the object's controller adds to the template's lists of containers. */
  readonly added: AddedContainers;
}

export type AddedContainers = Readonly<Record<"containers" | "initContainers", readonly object[]>>;

/** These roles come first, so that the first task of a job is the one whose log tells most. */
const LEADERS = ["master", "chief", "launcher"];

export function rolesOf(kind: JobKind, object: unknown): PodRole[] {
  if (kind.components) return wrappedRoles(kind, object);
  const roles = kind.roles.flatMap((site) =>
    pathsOf(object, site.at).flatMap((path, index) => roleAt(kind, object, site, path, index) ?? []),
  );
  return roles.toSorted((a, b) => Number(LEADERS.includes(b.name)) - Number(LEADERS.includes(a.name)));
}

function roleAt(kind: JobKind, object: unknown, site: RoleSite, path: Path, index: number): PodRole | undefined {
  const fields = new RoleFields(object, path, index);
  const defaultTemplate = defaultTemplateOf(site, fields);
  const lacksTemplate = site.defaultContainer && !defaultTemplate && !fields.value(site.template ?? []);
  if (!fields.holds(site) || lacksTemplate) return undefined;
  const written = typeof site.name === "object" ? fields.value(site.name) || `default${index}` : site.name;
  const name = groupNameFor(`${written ?? path.at(-1)}`);
  const isExecutor = kind === SPARK_APPLICATION && name === "executor";
  const perUnit = isExecutor ? initialExecutors(object) : fields.product(site.replicas);
  const counts = [...(site.replicas ?? []), ...(site.least?.replicas ?? [])].flatMap(({ field, atMost, atLeast }) =>
    [field, atMost, atLeast].flatMap((count) => (count ? [fields.resolve(count)] : [])),
  );
  return {
    name,
    replicas: perUnit * Math.max((kind.units && numberAt(object, kind.units.count)) ?? 1, 0),
    perUnit,
    least: fields.holds(site.least) ? Math.min(fields.product(site.least?.replicas), perUnit) : perUnit,
    leaders: fields.holds(kind.exclusive)
      ? Math.min(site.leaders ? fields.product(site.leaders) : perUnit, perUnit)
      : undefined,
    starts: fields.holds(site.last) ? "last" : fields.holds(site.later) ? "later" : "first",
    isExpendable: site.isExpendable ?? false,
    path,
    counts: kind.units ? [...counts, kind.units.count] : counts,
    template: site.template && fields.resolve(site.template),
    defaultTemplate,
    added: { containers: addedBy(site.sidecars, fields), initContainers: addedBy(site.initContainers, fields) },
  };
}

function addedBy(containers: readonly AddedContainer[] | undefined, fields: RoleFields): object[] {
  return (containers ?? [])
    .filter((container) => fields.holds(container))
    .map(({ resources, defaults }) => ({ resources: (resources && fields.value(resources)) ?? defaults }));
}

function defaultTemplateOf({ defaultContainer, template = [] }: RoleSite, fields: RoleFields): object | undefined {
  const image = defaultContainer && !fields.value(template) && fields.value(defaultContainer.image);
  return image ? { spec: { restartPolicy: "Never", containers: [{ ...defaultContainer, image }] } } : undefined;
}

/** Two components may have roles of one name, and the second then gets a number. */
function wrappedRoles(kind: JobKind, object: unknown): PodRole[] {
  const uses = new Map<string, number>();
  return componentsOf(kind, object).flatMap(({ kind, value, outer }) =>
    rolesOf(kind, value).map((role) => {
      const use = (uses.get(role.name) ?? 0) + 1;
      uses.set(role.name, use);
      return {
        ...role,
        name: use === 1 ? role.name : `${role.name.slice(0, LIMITS.groupNameLength - 5)}-${use}`,
        path: outer(role.path),
        counts: role.counts.map(outer),
        template: role.template && outer(role.template),
      };
    }),
  );
}

/** The template of a role's pods, as the object's controller completes it. */
export function templateOf(object: unknown, { template, defaultTemplate, added }: PodRole): unknown {
  let completed = template && (valueAt(object, template) ?? defaultTemplate);
  if (completed === undefined) return undefined;
  for (const [list, more] of Object.entries(added)) {
    if (more.length > 0)
      completed = withValue(completed, ["spec", list], [...listAt(completed, ["spec", list]), ...more]);
  }
  return completed;
}

export function roleOfPod(
  { roleLabels, otherRole }: JobKind,
  labels: Readonly<Record<string, string>> = {},
): string | undefined {
  const found = roleLabels.find(({ label, only }) => labels[label] && (!only || labels[label] === only[0]));
  return found ? groupNameFor(found.only?.[1] ?? labels[found.label] ?? "") : otherRole;
}

export function groupNameFor(role: string): string {
  const plain = role.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return (/^[a-z]/.test(plain) ? plain : `g${plain}`).slice(0, LIMITS.groupNameLength).replace(/-$/, "");
}
