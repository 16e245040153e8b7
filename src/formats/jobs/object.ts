// A job that carries an object, for the object's own controller to run.
import type { Path } from "../../model/errors.ts";
import type { JobManifest } from "../../model/schemas/job.ts";
import type { JobObject } from "../../model/schemas/job-object.ts";
import { list } from "../../model/wording.ts";
import type { Conversion } from "../foreign/conversion.ts";
import type { ManifestField } from "../foreign/field.ts";
import { isBookkeeping, unlessEmpty } from "../foreign/metadata.ts";
import { apiVersionOf, BATCH_JOB, type JobKind, KUEUE_QUEUE, type PodRole, rolesOf } from "../kinds/index.ts";
import { podSitesOf } from "../kinds/retarget.ts";
import { mappingAt, textAt, withValue } from "../tree.ts";
import { companionsOf } from "./beside.ts";
import { declaredGang } from "./declared-gang.ts";
import { takeOthersGang } from "./others-gang.ts";
import { asResources, containersOf, podRequests, sparkExecutors, sparkRequests } from "./requests.ts";
import { GENERATED_LABELS, type GroupDraft, type JobDraft, lowerMinimum } from "./terms.ts";

export function asObjectJob(draft: JobDraft): Conversion<JobManifest> {
  const { kind, object } = draft;
  const versions = kind.versions.map((version) => apiVersionOf(kind, version));
  if (!versions.includes(object.at("apiVersion").requiredText())) {
    throw object.at("apiVersion").fault(`a ${kind.kind} must be ${list(versions, "or")}`);
  }
  if (!object.at("spec").isSet) throw object.at("spec").fault("is required");
  const groups = groupsOf(draft);
  const others = takeOthersGang(
    draft,
    groups.reduce((sum, { replicas = 1 }) => sum + replicas, 0),
  );
  setGang(draft, groups, others?.size);
  warnOfPolicy(kind, object);
  const made = toCreate(kind, object);
  draft.spec.object = others?.rewrite(made) ?? made;
  const companions = companionsOf(kind, object.value, draft.overrides.beside ?? []);
  for (const used of companions.keys()) draft.used.add(used);
  draft.spec.companions = unlessEmpty([...companions.values()]);
  for (const key of ["apiVersion", "kind", "metadata", "spec"]) draft.origins.add(["spec", "object", key], [key]);
  object.at("spec").take();
  object.at("metadata", "annotations").take();
  return draft.finish(groups);
}

function groupsOf({ kind, object, origins }: JobDraft): GroupDraft[] {
  // Resources that were allocated to Ray's submitter would be idle while the cluster starts, and it needs few.
  const roles = rolesOf(kind, object.value).filter(({ path }) => path.at(-1) !== "submitterPodTemplate");
  const hasNoOwnPods = kind.roles.length === 0 || object.at("spec", "clusterSelector").isSet;
  if (roles.length === 0 && hasNoOwnPods) return [{ name: "main", resources: { cpu: "0" } }];
  const where = object.at(...(kind.roles[0]?.at.filter((step) => step !== "*") ?? []));
  if (roles.length === 0) throw where.fault("is required");
  const groups: GroupDraft[] = [];
  for (const role of roles) {
    const group = groupOf(kind, object, role);
    if (group.replicas !== 0) origins.add(["spec", "groups", groups.push(group) - 1], role.path);
  }
  if (groups.length === 0) throw where.fault("asks for no pods");
  return groups;
}

function groupOf(kind: JobKind, object: ManifestField, { name, replicas, path, template }: PodRole): GroupDraft {
  const [spec, role] = [object.at("spec"), object.at(...path)];
  for (const factor of kind.roles.flatMap((site) => site.replicas ?? [])) {
    for (const count of [factor.field, factor.atMost]) if (count) role.at(...count).count();
  }
  if (!template) {
    const image = role.at("image").text() ?? spec.at("image").text();
    const resources = asResources(sparkRequests(spec, role));
    return { name, replicas: name === "executor" ? sparkExecutors(spec) : replicas, image, resources };
  }
  const podSpec = object.at(...template, "spec");
  podSpec.at("nodeName").forbid("would pass the queue by; use a nodeSelector");
  const elastic = name === "worker" ? spec.at("elasticPolicy", "minReplicas").count() : undefined;
  return {
    name,
    replicas,
    minReplicas: elastic && elastic < replicas ? elastic : undefined,
    image: containersOf(podSpec)[0].at("image").text(),
    resources: asResources(podRequests(podSpec)),
  };
}

/** An operator's pods work together. A batch Job's do so only if they say it. */
function setGang(draft: JobDraft, groups: GroupDraft[], othersSize: number | undefined): void {
  const { kind, object } = draft;
  const [declared] = podSitesOf(kind, object.value).flatMap(
    ({ at, metadata }) => declaredGang(object.at(...at, ...metadata)) ?? [],
  );
  const least = kind.minAvailable && object.at(...kind.minAvailable);
  const size = declared?.size ?? least?.count() ?? othersSize;
  const from = declared?.from ?? least ?? object;
  if (kind === BATCH_JOB && !declared && !othersSize) draft.set("gang", "none", from);
  draft.set("gang", declared?.gang, from);
  draft.set("gangTimeout", declared?.gangTimeout, from);
  if (size && !lowerMinimum(groups, size)) from.warn("is raised: a gang starts with at least one pod of each role");
}

function warnOfPolicy({ queue, priorityClass }: JobKind, object: ManifestField): void {
  const policy = queue?.includes("schedulingPolicy") || queue?.includes("batchSchedulerOptions") ? queue : undefined;
  if (!policy) return;
  const beside = (key: string): ManifestField => object.at(...policy.slice(0, -1), key);
  for (const key of ["minResources", "resources"])
    beside(key).warn("is ignored: the room held is what its pods ask for");
  beside("scheduleTimeoutSeconds").warn("is ignored: the job waits until all of its pods fit");
  if (priorityClass) object.at(...priorityClass).warn("does not change the job's place in its queue");
}

/**
 * Returns the object to create, without what belonged to an earlier life of it, and without what Muster now does in its
 * stead.
 */
function toCreate(kind: JobKind, object: ManifestField): JobObject {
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
