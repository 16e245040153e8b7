import type { Path } from "../../model/errors.ts";
import { mappingAt, pathsOf, withValue } from "../tree.ts";
import type { JobKind, PodSite } from "./job-kind.ts";
import { rolesOf } from "./roles.ts";
import { patchedMetadataOf } from "./train-job.ts";
import { componentsOf, scheduledBy, type Wrapped } from "./wrapped.ts";

export interface PodTarget {
  /** Without a scheduler's name, the object's pods keep the scheduler that they name. */
  readonly schedulerName?: string;
  readonly labels?: Readonly<Record<string, string>>;
}

/** A copy of the object whose pods will name the scheduler, and have these labels besides their own. */
export function retargetPods<Value>(kind: JobKind, object: Value, { schedulerName, labels = {} }: PodTarget): Value {
  let aimed = withDefaultTemplates(kind, object);
  for (const path of schedulerName === undefined ? [] : overridesOf(kind, object)) {
    aimed = withValue(aimed, path, undefined);
  }
  for (const { at, metadata, schedulerName: field } of podSitesOf(kind, object)) {
    if (schedulerName !== undefined) aimed = withValue(aimed, [...at, ...field], schedulerName);
    const path = [...at, ...metadata, "labels"];
    if (Object.keys(labels).length > 0) aimed = withValue(aimed, path, { ...mappingAt(aimed, path), ...labels });
  }
  return aimed;
}

/** Writes out the templates that the controller would supply, since those name no scheduler. */
function withDefaultTemplates<Value>(kind: JobKind, object: Value): Value {
  const { kind: inner = kind, value = object, outer = (path: Path): Path => path } = scheduledBy(kind, object) ?? {};
  return rolesOf(inner, value).reduce(
    (rest, { template, defaultTemplate }) =>
      template && defaultTemplate ? withValue(rest, outer(template), defaultTemplate) : rest,
    object,
  );
}

export function podSitesOf(kind: JobKind, object: unknown): readonly PodSite[] {
  if (kind.pods) return kind.pods;
  if (kind.schedules || kind.components) {
    return wrappedIn(kind, object).flatMap(({ kind, value, outer }) =>
      podSitesOf(kind, value).map((site) => ({ ...site, at: outer(site.at) })),
    );
  }
  return rolesOf(kind, object).flatMap(({ template: at }) =>
    at ? [{ at, metadata: ["metadata"], schedulerName: ["spec", "schedulerName"] }] : [],
  );
}

/** Where the object has labels and annotations for its pods, or for what stands between it and them. */
export function innerMetadataOf(kind: JobKind, object: unknown): Path[] {
  if (kind.hasRuntime) return patchedMetadataOf(object);
  const ofPods = podSitesOf(kind, object).map(({ at, metadata }) => [...at, ...metadata]);
  const further = (kind.podMetadata ?? []).flatMap((pattern) => pathsOf(object, pattern));
  return [...(kind.schedules ? [kind.schedules.metadata] : []), ...ofPods, ...further];
}

/** The fields of the object that would send its pods to another scheduler. */
export function overridesOf(kind: JobKind, object: unknown): Path[] {
  const inner = wrappedIn(kind, object).flatMap(({ kind, value, outer }) => overridesOf(kind, value).map(outer));
  return [...(kind.overrides ?? []).flatMap((pattern) => pathsOf(object, pattern)), ...inner];
}

function wrappedIn(kind: JobKind, object: unknown): Wrapped[] {
  return [scheduledBy(kind, object) ?? componentsOf(kind, object)].flat();
}

/** A copy of the object that is suspended or not. A kind that cannot be suspended stays as it is. */
export function withSuspend<Value>({ suspend }: JobKind, object: Value, suspended: boolean): Value {
  return suspend ? withValue(object, suspend, suspended) : object;
}
