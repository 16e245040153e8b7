// The objects in a job's files that the job has a use for.
import type { Path } from "../../model/errors.ts";
import { type Companion, companion } from "../../model/schemas/job-object.ts";
import { groupingOf, hasPodGroup } from "../dialects/gangs.ts";
import { markedAt } from "../dialects/values.ts";
import { configMapsNamedBy } from "../kinds/config-maps.ts";
import type { JobKind } from "../kinds/index.ts";
import { podSitesOf } from "../kinds/retarget.ts";
import { mappingAt, textAt, valueAt } from "../tree.ts";

const POD_GROUP_APIS = { volcano: "scheduling.volcano.sh/", coscheduling: "scheduling.x-k8s.io/" };

export function podGroupOf(kind: JobKind, object: unknown, beside: readonly unknown[]): unknown {
  const grouping = templatesOf(kind, object)
    .map((path) => groupingOf(markedAt(object, path)))
    .find(hasPodGroup);
  return (
    grouping &&
    beside.find(
      (other) =>
        isA("PodGroup", other, object) &&
        textAt(other, ["apiVersion"])?.startsWith(POD_GROUP_APIS[grouping.dialect]) &&
        nameOf(other) === grouping.name,
    )
  );
}

/**
 * Returns the ConfigMaps that the object names, and the Services that select its pods, each with what is to be made of
 * it.
 */
export function companionsOf(kind: JobKind, object: unknown, beside: readonly unknown[]): Map<unknown, Companion> {
  const names = configMapsNamedBy(object).map((path) => textAt(object, path));
  const isUsed = (other: unknown): boolean =>
    isA("ConfigMap", other, object)
      ? names.includes(nameOf(other))
      : isA("Service", other, object) && selects(other, kind, object);
  const found = new Map<unknown, Companion>();
  for (const other of beside.filter(isUsed)) {
    const { name, labels, annotations } = mappingAt(other, ["metadata"]);
    const { status: _, ...rest } = mappingAt(other, []);
    const { data } = companion.safeParse({ ...rest, metadata: { name, labels, annotations } });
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
