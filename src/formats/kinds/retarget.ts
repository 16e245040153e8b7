import { mappingAt, pathsOf, withValue } from "../tree.ts";
import type { JobKind, PodSite } from "./job-kind.ts";
import { rolesOf } from "./roles.ts";

export interface PodTarget {
  /** Without a scheduler's name, the object's pods keep the scheduler that they name. */
  readonly schedulerName?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** A copy of the object whose pods will name the scheduler, and have these labels and annotations besides their own. */
export function retargetPods<Value>(kind: JobKind, object: Value, aim: PodTarget): Value {
  let aimed = object;
  const overrides = aim.schedulerName === undefined ? [] : (kind.overrides ?? []);
  for (const path of overrides.flatMap((pattern) => pathsOf(object, pattern))) {
    aimed = withValue(aimed, path, undefined);
  }
  for (const { at, metadata, schedulerName } of podSitesOf(kind, object)) {
    if (aim.schedulerName !== undefined) aimed = withValue(aimed, [...at, ...schedulerName], aim.schedulerName);
    for (const key of ["labels", "annotations"] as const) {
      const path = [...at, ...metadata, key];
      if (Object.keys(aim[key] ?? {}).length === 0) continue;
      aimed = withValue(aimed, path, { ...mappingAt(aimed, path), ...aim[key] });
    }
  }
  return aimed;
}

export function podSitesOf(kind: JobKind, object: unknown): readonly PodSite[] {
  return (
    kind.pods ??
    rolesOf(kind, object).flatMap(({ template: at }) =>
      at ? [{ at, metadata: ["metadata"], schedulerName: ["spec", "schedulerName"] }] : [],
    )
  );
}

/** A copy of the object that is suspended or not. A kind that cannot be suspended stays as it is. */
export function withSuspend<Value>({ suspend }: JobKind, object: Value, suspended: boolean): Value {
  return suspend ? withValue(object, suspend, suspended) : object;
}
