import { isMapping } from "../../../formats/tree.ts";
import type { ObjectMeta, PodSpec } from "../../../kube/index.ts";

/** A pod that has not been created yet. */
export interface PodDraft {
  readonly metadata: Partial<ObjectMeta>;
  readonly spec: PodSpec;
}

/** The lists whose items are matched up, and the field that tells them apart. */
const KEYS = new Map([
  ["containers", "name"],
  ["volumes", "name"],
  ["env", "name"],
  ["volumeMounts", "mountPath"],
]);

type Fields = Readonly<Record<string, unknown>>;

/**
 * Adds a podTemplate to what Muster sets, which wins where the two differ. The template has not been checked, so a
 * part that has the wrong shape is passed on for the API server to refuse.
 */
export function withTemplate<T extends object>(own: T, template: Fields | undefined): T {
  return template ? (merge(own, template, "") as T) : own;
}

function merge(own: unknown, template: unknown, field: string): unknown {
  if (own === undefined || template === undefined || template === null) return own ?? template;
  if (Array.isArray(own)) return Array.isArray(template) ? mergeLists(own, template, field) : template;
  if (!isMapping(own)) return own;
  if (!isMapping(template)) return template;
  const [ours, theirs] = [new Map(Object.entries(own)), new Map(Object.entries(template))];
  const names = new Set([...ours.keys(), ...theirs.keys()]);
  return Object.fromEntries([...names].map((name) => [name, merge(ours.get(name), theirs.get(name), name)]));
}

function mergeLists(own: readonly unknown[], template: readonly unknown[], field: string): readonly unknown[] {
  if (field === "tolerations") return [...template, ...own];
  const key = KEYS.get(field);
  if (key === undefined) return own;
  const matches = (a: unknown) => (b: unknown) => isMapping(a) && isMapping(b) && a[key] === b[key];
  // Two containers have fields to combine. Two variables or volumes would each have two sources.
  const merged = field === "containers" ? own.map((item) => merge(item, template.find(matches(item)), "")) : own;
  return [...merged, ...template.filter((item) => !own.some(matches(item)))];
}
