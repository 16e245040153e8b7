// A job's priority may come from a class in a cluster. It is read once, as a pod's is, and stays as it was then.

import type { CarriedObject, ClassPriority, ObjectActions } from "../../executors/pods.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { JobDefinition } from "../../store/records.ts";
import { highestPriority } from "../access/index.ts";
import type { Catalog, Clusters } from "../clusters/index.ts";
import type { LiveJob } from "./live-job.ts";

export function carriedBy({ spec, namespace }: JobDefinition, objects: ObjectActions): CarriedObject {
  return { object: spec.object ?? {}, companions: spec.companions ?? [], namespace: namespace ?? objects.namespace };
}

/** What the job's class gives, on the first of its clusters that has it. Returns nothing once it has been read. */
export function findClass(clusters: Clusters, catalog: Catalog, definition: JobDefinition): ClassPriority | undefined {
  if (!awaitsClass(definition)) return undefined;
  return catalog
    .clustersFor(definition)
    .map((name) => classOn(clusters, name, definition))
    .find((found) => typeof found === "object");
}

/** A priority that the job gives as a number wins. A class cannot give a user more than the user may ask for. */
export function withClass(catalog: Catalog, definition: JobDefinition, found: ClassPriority): JobDefinition {
  const { spec, byUser } = definition;
  const priority = spec.priority || Math.min(found.priority, byUser ? highestPriority(catalog, spec.queue) : Infinity);
  const classRead = { gavePriority: priority !== spec.priority || undefined, neverPreempts: found.neverPreempts };
  return { ...definition, spec: { ...spec, priority }, classRead };
}

/** Gives a waiting job the priority of a class that was not known when it was submitted. */
export function takeClass(clusters: Clusters, job: LiveJob): void {
  const found = job.record.lastAttempt === 0 ? findClass(clusters, clusters.catalog, job.definition) : undefined;
  if (!found) return;
  job.revise(withClass(clusters.catalog, job.definition, found));
  const { priority, queue } = job.spec;
  if (priority >= found.priority) return;
  const message = `its class gives the priority ${found.priority}, and it has ${priority} in queue ${queue}`;
  job.recordEvent("Updated", { message });
}

/** Why the job cannot go to these clusters for want of its class. It waits, since a class may be made at any time. */
export function whyNoClass(
  clusters: Clusters,
  definition: JobDefinition,
  names: readonly string[],
): Reason | undefined {
  if (!awaitsClass(definition)) return undefined;
  const causes = names.flatMap((name) => {
    const found = classOn(clusters, name, definition);
    return typeof found === "string" ? [`${name} ${found}`] : [];
  });
  return causes.length > 0 ? { reason: "PriorityClassNotFound", message: causes.join("; ") } : undefined;
}

/** An object that names no class has the default one, as its pods will. */
function awaitsClass({ spec, classRead }: JobDefinition): boolean {
  return classRead === undefined && (spec.priorityClass ?? spec.object) !== undefined;
}

function classOn(clusters: Clusters, cluster: string, definition: JobDefinition): ClassPriority | string | undefined {
  const { object, priorityClass = { kind: "PriorityClass" } } = definition.spec;
  const executor = clusters.get(cluster)?.executor;
  if (!executor?.priorityClass) {
    if (priorityClass.name === undefined) return undefined;
    return executor ? "has no priority classes" : `cannot be asked for its ${priorityClass.kind} just now`;
  }
  const { objects } = executor;
  if (priorityClass.name !== undefined || !object || !objects) return executor.priorityClass(priorityClass);
  // A TrainJob's class is in its runtime, which the cluster may not have yet.
  const carried = carriedBy(definition, objects);
  if (objects.whyNot(carried) !== undefined) return undefined;
  return executor.priorityClass({ kind: "PriorityClass", name: objects.priorityClassOf(carried) });
}
