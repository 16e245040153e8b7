// Builds the object that is created in a cluster for a submission.

import { QUEUE } from "../../../formats/dialects/queues.ts";
import { markedAt } from "../../../formats/dialects/values.ts";
import { isSuspended, type JobKind, retargetPods, rolesOf, withSuspend } from "../../../formats/kinds/index.ts";
import { textAt, valueAt } from "../../../formats/tree.ts";
import type { AnyObject, Draft, PodSpec } from "../../../kube/index.ts";
import type { Path } from "../../../model/errors.ts";
import type { Needs } from "../../../model/needs.ts";
import type { ForeignObject, ObjectSubmission } from "../../pods.ts";
import { type NeedsContext, podNeeds } from "../needs/index.ts";
import type { ClusterSession } from "../session.ts";
import { withCompanions } from "./companions.ts";
import { SUBMITTED } from "./views.ts";

/** Operators add to an object's name to name its pods and services, which have 63 characters at most. */
const LONGEST_STEM = 30;
const LABEL_VALUE = /^.{0,62}[A-Za-z0-9]$/;

/**
 * Returns the names to try: the object's own, and one that only this job would choose. They never vary, so a repeated
 * create finds its result.
 */
export function namesOf({ jobId, object, companions }: ObjectSubmission): string[] {
  const name = textAt(object, ["metadata", "name"]);
  const stem = (name ?? textAt(object, ["metadata", "generateName"]) ?? "job").slice(0, LONGEST_STEM);
  const unique = `${stem.replace(/[.-]+$/, "")}-${jobId}`;
  if (name === undefined) return [unique];
  // A Service selects its pods by the object's name, and the pods find each other by it, so the name cannot change.
  return companions.some(({ kind }) => kind === "Service") ? [name] : [name, unique];
}

export function draftOf(
  { options, marks }: ClusterSession,
  kind: JobKind,
  submission: ObjectSubmission,
  name: string,
): Draft<AnyObject> {
  const { jobId, queue, namespace } = submission;
  const object = withCompanions(submission);
  const [schedulerName = ""] = options.schedulerNames;
  const aimed = retargetPods(kind, object, {
    schedulerName,
    labels: LABEL_VALUE.test(queue) ? { [QUEUE]: queue } : {},
  });
  const { labels, annotations } = markedAt(aimed, ["metadata"]);
  return {
    // The object was suspended only so as to wait in a queue, and it has now waited.
    ...(isSuspended(kind, aimed) ? withSuspend(kind, aimed, false) : aimed),
    metadata: { name, namespace, labels, annotations: { ...annotations, [SUBMITTED]: marks.submitted(name, jobId) } },
  };
}

export function needsByRole(
  kind: JobKind,
  object: ForeignObject,
  namespace: string,
  context: NeedsContext,
): Map<string, Partial<Needs>> {
  const byRole = new Map<string, Partial<Needs>>();
  for (const { name, path, template } of rolesOf(kind, object)) {
    const { labels } = markedAt(object, template ? [...template, "metadata"] : path);
    const spec = (template ? valueAt(object, [...template, "spec"]) : placementAt(object, path)) as PodSpec;
    const { needs, obstacle } = podNeeds({ metadata: { namespace, labels }, spec }, context);
    if (obstacle?.reason === "MalformedPod") continue;
    // The operator may yet make the claims and add the labels that these rules require, and admission may add
    // tolerations.
    const { obstacle: _, affinity: __, tolerations = [], ...rest } = needs.rules ?? {};
    const rules = { ...rest, tolerations: [...tolerations, { key: context.gpuResource }] };
    const isGpuless = template && !needs.resources.has("gpu");
    byRole.set(name, {
      resources: template && needs.resources,
      identity: needs.identity,
      rules: isGpuless ? { ...rules, tolerations } : rules,
    });
  }
  return byRole;
}

/** A Spark role has a pod's fields for where it goes, though none of its containers. */
function placementAt(object: ForeignObject, role: Path): object {
  const fields = ["nodeSelector", "tolerations", "affinity"].map((field) => [
    field,
    valueAt(object, [...role, field]) ?? valueAt(object, ["spec", field]),
  ]);
  return { ...Object.fromEntries(fields), containers: [] };
}
