// The objects in a job's files that the job has a use for.

import type { Path } from "../../model/errors.ts";
import { type Companion, companion } from "../../model/schemas/job-object.ts";
import { type Grouping, hasPodGroup } from "../dialects/gangs.ts";
import { POD_GROUP_APIS } from "../dialects/pod-groups.ts";
import { configMapsNamedBy } from "../kinds/config-maps.ts";
import { groupOf, type JobKind } from "../kinds/index.ts";
import { podSitesOf } from "../kinds/retarget.ts";
import { RUNTIME_KINDS, runtimeRefOf, TRAINER_API } from "../kinds/train-job.ts";
import { mappingAt, textAt, valueAt } from "../tree.ts";

/** The PodGroup that an object's pods name, if it is in the files. */
export function podGroupOf(grouping: Grouping | undefined, object: unknown, beside: readonly unknown[]): unknown {
  if (!hasPodGroup(grouping)) return undefined;
  const { dialect, name } = grouping;
  return beside.find(
    (other) => isA("PodGroup", other, object) && groupOf(other) === POD_GROUP_APIS[dialect] && nameOf(other) === name,
  );
}

/** The Workload that a PodGroup of Kubernetes' own was made from. The PodGroup has a copy of all that it says. */
export function workloadOf(group: unknown, beside: readonly unknown[]): unknown {
  const reference =
    valueAt(group, ["spec", "workloadRef"]) ?? valueAt(group, ["spec", "podGroupTemplateRef", "workload"]);
  const name = textAt(reference, ["workloadName"]);
  return beside.find(
    (other) => isA("Workload", other, group) && groupOf(other) === groupOf(group) && nameOf(other) === name,
  );
}

/** The kinds of object that a job may have a use for. */
export const SERVING_KINDS = ["ConfigMap", "Service", "PodGroup", "Workload", ...RUNTIME_KINDS];

/** The runtime that a TrainJob names. One that is a companion already has the namespaced kind, whichever is named. */
export function runtimeOf(trainJob: unknown, beside: readonly unknown[]): unknown {
  const { kind, name } = runtimeRefOf(trainJob);
  const named = beside.filter((other) => textAt(other, ["apiVersion"]) === TRAINER_API && nameOf(other) === name);
  return named.find((other) => isA(kind, other, trainJob)) ?? named[0];
}

/**
 * Returns the object's runtime, the ConfigMaps that either names, and the Services that select its pods, each with what
 * is to be made of it.
 */
export function companionsOf(kind: JobKind, object: unknown, beside: readonly unknown[]): Map<unknown, Companion> {
  const runtime = kind.hasRuntime ? runtimeOf(object, beside) : undefined;
  const names = [object, runtime].flatMap((each) => configMapsNamedBy(each).map((path) => textAt(each, path)));
  const isUsed = (other: unknown): boolean =>
    isA("ConfigMap", other, object)
      ? names.includes(nameOf(other))
      : isA("Service", other, object) && selects(other, kind, object);
  const found = new Map<unknown, Companion>();
  for (const other of beside.filter((each) => each === runtime || isUsed(each))) {
    const { name, labels, annotations } = mappingAt(other, ["metadata"]);
    const { status: _, ...rest } = mappingAt(other, []);
    const { data } = companion.safeParse({
      ...rest,
      ...(other === runtime && { kind: "TrainingRuntime" }),
      metadata: { name, labels, annotations },
    });
    if (data) found.set(other, data);
  }
  return found;
}

/**
 * Whether a Service selects the object's pods, by its templates' labels or by a label in which its controller writes
 * its name.
 */
function selects(service: unknown, kind: JobKind, object: unknown): boolean {
  const selector = Object.entries(mappingAt(service, ["spec", "selector"]));
  const isOwn = ([key, value]: [string, unknown]): boolean =>
    /job(set)?-name$/.test(key)
      ? value === nameOf(object)
      : templatesOf(kind, object).some((path) => valueAt(object, [...path, "labels", key]) === value);
  return selector.length > 0 && selector.every(isOwn);
}

function templatesOf(kind: JobKind, object: unknown): Path[] {
  return podSitesOf(kind, object).map(({ at, metadata }) => [...at, ...metadata]);
}

function isA(kind: string, other: unknown, object: unknown): boolean {
  const [ours, theirs] = [object, other].map((each) => textAt(each, ["metadata", "namespace"]));
  return textAt(other, ["kind"]) === kind && (ours === undefined || theirs === undefined || ours === theirs);
}

function nameOf(object: unknown): string | undefined {
  return textAt(object, ["metadata", "name"]);
}
