// A job that carries an object, for the object's own controller to run.
import { messageOf, type Path } from "../../model/errors.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import type { JobObject } from "../../model/schemas/job-object.ts";
import { list } from "../../model/wording.ts";
import { GANG_SIZE, VOLCANO_SIZE } from "../dialects/gangs.ts";
import type { Conversion } from "../foreign/conversion.ts";
import type { ManifestField } from "../foreign/field.ts";
import { isBookkeeping, unlessEmpty } from "../foreign/metadata.ts";
import { PARTIAL_ADMISSION } from "../kinds/gangs.ts";
import {
  ALL,
  type AskedGang,
  apiVersionOf,
  BATCH_JOB,
  gangAskedBy,
  type JobKind,
  KUEUE_QUEUE,
  podSitesOf,
  rolesOf,
} from "../kinds/index.ts";
import { componentsOf } from "../kinds/wrapped.ts";
import { EACH, mappingAt, textAt, withValue } from "../tree.ts";
import { companionsOf, runtimeOf } from "./beside.ts";
import { declaredGang } from "./declared-gang.ts";
import { groupsOfRoles, groupsOfTrainJob, NO_PODS } from "./object-groups.ts";
import { takeOthersGang } from "./others-gang.ts";
import { GENERATED_LABELS, type GroupDraft, type JobDraft, lowerMinimum } from "./terms.ts";

export function asObjectJob(draft: JobDraft): Conversion<JobManifest> {
  const { kind, object, overrides } = draft;
  const made = toCreate(kind, object);
  const groups = groupsOf(draft);
  const others = takeOthersGang(draft, podsIn(groups));
  const asked = setGang(draft, groups, others.size);
  warnOfPolicy(kind, object);
  // Such an object is a gang by marks that have been taken off, so it must say so in Muster's words.
  const isStamped = kind.isArray && asked !== undefined;
  const bare = others.marks.reduce((rest: JobObject, path) => withValue(rest, path, undefined), made);
  carry(draft, isStamped ? withValue(bare, ["metadata", "annotations", GANG_SIZE], `${asked}`) : bare);
  const companions = companionsOf(kind, object.value, overrides.beside ?? []);
  for (const used of companions.keys()) draft.used.add(used);
  draft.spec.companions = unlessEmpty([...companions.values()]);
  return draft.finish(groups);
}

/** Puts the object that is to be made into the job. The cluster checks the fields that have not been read. */
export function carry({ object, origins, spec }: JobDraft, made: JobObject): void {
  spec.object = made;
  for (const key of ["apiVersion", "kind", "metadata", "spec"]) origins.add(["spec", "object", key], [key]);
  object.at("spec").take();
  object.at("metadata", "annotations").take();
}

function groupsOf({ kind, object, origins, overrides }: JobDraft): GroupDraft[] {
  if (kind.hasRuntime) return groupsOfTrainJob(object, runtimeOf(object.value, overrides.beside ?? []));
  for (const { kind: inner, outer } of componentsOf(kind, object.value)) {
    if (inner.hasRuntime || inner.hasChildren) {
      throw object.at(...outer(["kind"])).fault(`a wrapped ${inner.kind} would pass the queue by; submit it by itself`);
    }
  }
  const found = groupsOfRoles(kind, object);
  for (const [at, { role }] of found.entries()) origins.add(["spec", "groups", at], role.path);
  if (found.length > 0) return found.map(({ group }) => group);
  // A RayJob may run in a cluster that exists.
  if (kind.hasChildren || object.at("spec", "clusterSelector").isSet) return [NO_PODS];
  const where = object.at(...(kind.components ?? kind.roles[0]?.at ?? []).filter((step) => step !== EACH));
  throw where.fault(where.isSet || rolesOf(kind, object.value).length > 0 ? "asks for no pods" : "is required");
}

/** An operator's pods work together. A batch Job's do so only if it says it. Returns what the object itself asks. */
function setGang(draft: JobDraft, groups: GroupDraft[], othersSize: AskedGang | undefined): AskedGang | undefined {
  const { kind, object } = draft;
  const [declared] = podSitesOf(kind, object.value).flatMap(
    ({ at, metadata }) => declaredGang(object.at(...at, ...metadata)) ?? [],
  );
  const annotations = [GANG_SIZE, PARTIAL_ADMISSION, VOLCANO_SIZE].map((key) =>
    object.at("metadata", "annotations", key),
  );
  const least = kind.minAvailable && object.at(...kind.minAvailable);
  for (const annotation of annotations) annotation.take();
  least?.count();
  const from = declared?.from ?? [...annotations, least].find((field) => field?.isSet) ?? object;
  const asked = othersSize ?? askedBy(kind, object);
  const size = declared?.size ?? asked;
  // A submitted Spark application waits for its first executors' resources too, or its driver might idle.
  const isAlone = size === undefined || (size === ALL && podsIn(groups) === 1);
  if (kind.isArray && isAlone && !kind.ownPodSpecs) {
    draft.set("gang", "none", from);
    for (const group of groups) group.minReplicas = undefined;
  }
  draft.set("gang", declared?.gang, from);
  draft.set("gangTimeout", declared?.gangTimeout, from);
  if (size !== undefined && size !== ALL && !lowerMinimum(groups, size)) {
    from.warn("is raised: a gang starts with at least one pod of each role");
  }
  return declared ? undefined : asked;
}

function podsIn(groups: readonly GroupDraft[]): number {
  return groups.reduce((sum, { replicas = 1 }) => sum + replicas, 0);
}

function askedBy(kind: JobKind, object: ManifestField): AskedGang | undefined {
  try {
    return gangAskedBy(kind, object.value);
  } catch (error) {
    throw object.at("metadata").fault(messageOf(error));
  }
}

function warnOfPolicy({ queue }: JobKind, object: ManifestField): void {
  const policy = queue?.includes("schedulingPolicy") || queue?.includes("batchSchedulerOptions") ? queue : undefined;
  if (!policy) return;
  const beside = (key: string): ManifestField => object.at(...policy.slice(0, -1), key);
  for (const key of ["minResources", "resources"])
    beside(key).warn("is ignored: the room held is what its pods ask for");
  beside("scheduleTimeoutSeconds").warn("is ignored: the job waits until all of its pods fit");
}

/**
 * Returns the object to create, without what belonged to an earlier life of it, and without what Muster now does in its
 * stead.
 */
export function toCreate(kind: JobKind, object: ManifestField): JobObject {
  const versions = kind.versions.map((version) => apiVersionOf(kind, version));
  if (!versions.includes(object.at("apiVersion").requiredText())) {
    throw object.at("apiVersion").fault(`a ${kind.kind} must be ${list(versions, "or")}`);
  }
  if (!object.at("spec").isSet) throw object.at("spec").fault("is required");
  const { name, generateName, namespace, labels, annotations } = mappingAt(object.value, ["metadata"]);
  const without = (marks: unknown, isDropped: (key: string) => boolean): object | undefined =>
    unlessEmpty(Object.fromEntries(Object.entries(mappingAt(marks, [])).filter(([key]) => !isDropped(key))));
  const dropped: (Path | undefined)[] = [kind.ttlSeconds, kind.suspend, kind.managedBy];
  const manager = kind.managedBy && object.at(...kind.managedBy);
  if (manager && textAt(manager.value, [])?.startsWith("kueue."))
    manager.warn("is ignored: its own controller runs it");
  else dropped.pop();
  const templateLabels = ["spec", "template", "metadata", "labels"];
  if (kind === BATCH_JOB && !object.at("spec", "manualSelector").flag()) {
    dropped.push(["spec", "selector"], ...GENERATED_LABELS.map((key) => [...templateLabels, key]));
  }
  const whole: JobObject = {
    apiVersion: object.at("apiVersion").requiredText(),
    kind: kind.kind,
    metadata: {
      name,
      generateName,
      namespace,
      // Kueue, if it still runs, would hold the object back.
      labels: without(labels, (key) => key === KUEUE_QUEUE || GENERATED_LABELS.includes(key)),
      annotations: without(annotations, isBookkeeping),
    },
    spec: mappingAt(object.value, ["spec"]),
  };
  return dropped.reduce((rest: JobObject, path) => (path ? withValue(rest, path, undefined) : rest), whole);
}
