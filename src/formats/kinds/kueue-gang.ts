import { LIMITS } from "../../model/limits.ts";
import { declaresGang } from "../dialects/gangs.ts";
import { mappingAt, numberAt, textAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import { podSitesOf } from "./retarget.ts";
import { rolesOf } from "./roles.ts";

export const PARTIAL_ADMISSION = ["metadata", "annotations", "kueue.x-k8s.io/job-min-parallelism"];

/** Kueue lets a job start only when there is quota for all of its pods, so they become a gang unless they are one. */
export function gangUnderKueue(kind: JobKind, object: unknown): number | undefined {
  const size = rolesOf(kind, object).reduce((sum, { replicas, late }) => sum + (late ? 0 : replicas), 0);
  const marks = podSitesOf(kind, object).flatMap(({ at, metadata }) =>
    ["labels", "annotations"].flatMap((part) => Object.keys(mappingAt(object, [...at, ...metadata, part]))),
  );
  if (size < 2 || size > LIMITS.gangTasks || marks.some(declaresGang)) return undefined;
  const least = numberAt(object, kind.minAvailable ?? []) ?? Number(textAt(object, PARTIAL_ADMISSION));
  return Number.isInteger(least) && least > 0 ? Math.min(least, size) : size;
}
