// What an object declares of its scheduling, on itself and on its pods. Each fault has the path of its mark.
import type { Path } from "../../model/errors.ts";
import { checkNoWorkloadRef } from "../dialects/gangs.ts";
import { checkMarks } from "../dialects/marks.ts";
import { KAI_CLASS, kaiClassOn } from "../dialects/priority.ts";
import { markedAt } from "../dialects/values.ts";
import { textAt, valueAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import { innerMetadataOf } from "./retarget.ts";
import type { PodRole } from "./roles.ts";
import { VOLCANO_JOB } from "./table.ts";
import { componentsOf } from "./wrapped.ts";

/** Every place where the object has labels and annotations, its own first. */
export function markHoldersOf(kind: JobKind, object: unknown): Path[] {
  const wrapped = componentsOf(kind, object).map(({ outer }) => outer(["metadata"]));
  return [["metadata"], ...wrapped, ...innerMetadataOf(kind, object)];
}

/** Throws at the first mark that Muster would not honour. */
export function checkDeclared(kind: JobKind, object: unknown, roles: readonly PodRole[]): void {
  for (const holder of markHoldersOf(kind, object)) checkMarks(markedAt(object, holder), holder);
  for (const { template } of roles) {
    if (template) checkNoWorkloadRef(valueAt(object, [...template, "spec"]), [...template, "spec"]);
  }
}

/** Where the object names its PriorityClass. As in Kueue, its own field comes first, and then its first role's. */
export function priorityClassPathOf(kind: JobKind, object: unknown, roles: readonly PodRole[]): Path | undefined {
  const ofKai = kaiClassOn(markedAt(object, ["metadata"])) ? ["metadata", "labels", KAI_CLASS] : undefined;
  // The class of a Volcano Job's task only orders the pods within the job.
  const ofPods = (kind === VOLCANO_JOB ? [] : roles).map(({ template, path }) => [
    ...(template ? [...template, "spec"] : path),
    "priorityClassName",
  ]);
  return [kind.priorityClass, ofKai, ...ofPods].find((path) => path && textAt(object, path));
}
