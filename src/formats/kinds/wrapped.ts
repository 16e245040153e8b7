// The objects that are written inside another: an AppWrapper's components, and what a cron kind makes each time.
import type { Path } from "../../model/errors.ts";
import { listAt, textAt, valueAt } from "../tree.ts";
import type { JobKind, RoleSite } from "./job-kind.ts";
import { apiVersionOf, groupOf, jobKindOf, POD } from "./table.ts";

export interface Wrapped {
  readonly kind: JobKind;
  readonly value: unknown;
  /** Turns a path that starts at the inner object into one that starts at the outer. */
  outer(path: Path): Path;
}

export function scheduledBy({ schedules }: JobKind, object: unknown): Wrapped | undefined {
  if (!schedules) return undefined;
  const { kind, metadata, spec } = schedules;
  return {
    kind,
    value: {
      apiVersion: apiVersionOf(kind),
      kind: kind.kind,
      metadata: valueAt(object, metadata),
      spec: valueAt(object, spec),
    },
    outer: ([first, ...rest]) => (first === "metadata" ? [...metadata, ...rest] : [...spec, ...rest]),
  };
}

/** The components that have pods. Those of a kind that Muster does not know must declare theirs, as `podSets`. */
export function componentsOf({ components }: JobKind, object: unknown): Wrapped[] {
  return (components ? listAt(object, components) : []).flatMap((component, at): Wrapped[] => {
    const within = (...inner: Path): Wrapped["outer"] => {
      return (path) => [...(components ?? []), at, ...inner, ...path];
    };
    const template = valueAt(component, ["template"]);
    const known = jobKindOf(template);
    if (known && !known.components) return [{ kind: known, value: template, outer: within("template") }];
    const roles = declaredRoles(component);
    return roles.length > 0 ? [{ kind: { ...POD, roles }, value: component, outer: within() }] : [];
  });
}

function declaredRoles(component: unknown): RoleSite[] {
  const template = valueAt(component, ["template"]);
  const declared = listAt(component, ["podSets"]).map((podSet, at) => ({
    at: [],
    name: "main",
    replicas: [{ field: ["podSets", at, "replicas"] }],
    template: (textAt(podSet, ["path"])?.match(/[^.[\]]+/g) ?? []).map((step) => (/^\d+$/.test(step) ? +step : step)),
  }));
  const isReplicated =
    groupOf(template) === "apps" && /^(Deployment|StatefulSet)$/.test(`${textAt(template, ["kind"])}`);
  if (declared.length > 0 || !isReplicated) return declared;
  return [{ at: ["template", "spec"], name: "main", replicas: [{ field: ["replicas"] }], template: ["template"] }];
}
