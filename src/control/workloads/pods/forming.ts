// Keeps an observed job's record in step with what its pods and objects say.

import { isDeepStrictEqual } from "node:util";
import type { ObservedObject, ObservedPod } from "../../../executors/pods.ts";
import type { JobSpec } from "../../../model/schemas/job.ts";
import type { JobSource } from "../../../store/observed-record.ts";
import type { Catalog } from "../../clusters/index.ts";
import type { LiveTask } from "../../jobs/index.ts";
import type { ObservedJob } from "./observed-job.ts";
import { JobObjects } from "./owners/job-objects.ts";

export function redefine(job: ObservedJob, spec: Partial<JobSpec>, source: Partial<JobSource> = {}): void {
  const changed = { ...job.definition, spec: { ...job.spec, ...spec }, source: { ...job.source, ...source } };
  if (!isDeepStrictEqual(changed, job.definition)) job.revise(changed);
}

export function addPod(catalog: Catalog, job: ObservedJob, pod: ObservedPod): LiveTask {
  const { id, name, namespace, owningJob, obstacle } = pod;
  const group = job.joinGroup(pod);
  // An owner makes another pod when it means to go on, so a failure before that is not the outcome.
  if (owningJob.ownerId !== undefined && owningJob.kind !== "Pod") job.update({ failure: undefined });
  if (owningJob.key === id && ttlOf(catalog, job) !== undefined) {
    job.update({ objects: [{ apiVersion: "v1", kind: "Pod", namespace, name, uid: id }] });
  }
  const task = job.makeTask(group, {
    index: job.takeIndex(group),
    attempt: 1,
    state: obstacle ? "New" : "Pending",
    retriesSpent: 0,
    cluster: job.source.cluster,
    role: pod.role,
    pod: { id, name: `${namespace}/${name}` },
  });
  task.transition(obstacle ? "Init" : "Submit", obstacle);
  return task;
}

/** A job's pods may declare a gang or a placeholder at any time before they are placed. */
export function noteDeclaration(job: ObservedJob, { gang, placeholder, unit, topology }: ObservedPod): void {
  job.isStaged ||= unit?.isStaged ?? false;
  job.hasUnits ||= Boolean(unit?.name);
  job.hasTopology ||= topology !== undefined;
  job.declaredPlaceholder = placeholder ?? job.declaredPlaceholder;
  if (job.isArray && (gang || placeholder))
    makeGang(job, placeholder?.type === "members" && placeholder.onTimeout === "loosen");
}

function makeGang(job: ObservedJob, isSoft: boolean): void {
  redefine(job, { gang: isSoft ? "soft" : "hard" });
}

/** How long the job's objects stay once it has ended, if anyone has said. A Workflow's children go with it. */
export function ttlOf(catalog: Catalog, { spec, record }: ObservedJob): string | undefined {
  return spec.ttl ?? (record.parent ? undefined : catalog.inherited(spec.queue, "objectTtl"));
}

export function noteObject(job: ObservedJob, object: ObservedObject): void {
  const { record } = job;
  const { ref } = object;
  job.objects ??= new JobObjects();
  job.objects.seen.set(ref.uid, object);
  const { owners } = job.objects;
  // The object's status was wiped, as an operator that replaces the whole object may do.
  if (object.rawStatus === "") job.objects.shown.delete(ref.uid);
  if (object.type === "group" && job.isArray) makeGang(job, false);
  const first = owners[0] ?? object;
  const ttl = object.type === "owner" && !job.source.submitted ? { ttl: object.owningJob.ttl } : {};
  redefine(job, ttl, { kind: first.ref.kind, name: first.ref.name });
  job.update({ rawStatus: (job.objects.activeOwners[0] ?? first).rawStatus || undefined });
  if (object.type === "owner") {
    const roles = new Map<string, number>();
    for (const [role, count] of owners.flatMap((owner) => Object.entries(owner.roles))) {
      roles.set(role, (roles.get(role) ?? 0) + count);
    }
    const objects = [...(record.objects ?? []).filter(({ uid }) => uid !== ref.uid), ref];
    job.update({ roles: Object.fromEntries(roles), objects });
  }
  job.touch();
}
