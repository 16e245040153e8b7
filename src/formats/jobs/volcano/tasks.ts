import type { ManifestField } from "../../foreign/field.ts";
import { rolesOf } from "../../kinds/index.ts";
import type { JobDraft } from "../terms.ts";

export interface VolcanoTask {
  readonly field: ManifestField;
  readonly name: string;
  /** The name of the group that the task becomes, if it has replicas. */
  readonly group: string;
  readonly replicas: number;
  /** The task's `minAvailable`, with the default that Volcano's webhook gives it. */
  readonly least: number;
}

/** All of the job's tasks. Those with no replicas become no group, but still have their empty lists of hosts. */
export function tasksOf({ kind, object }: JobDraft): VolcanoTask[] {
  const list = object.at("spec", "tasks");
  const groups = new Map(rolesOf(kind, object.value).map(({ path, name }) => [path.at(-1), name]));
  const names = new Set<string>();
  const tasks = list.items().map((field, at) => {
    const name = field.at("name").text() ?? `default${at}`;
    if (names.has(name)) throw field.at("name").fault(`two tasks are called "${name}"`);
    names.add(name);
    const replicas = field.at("replicas").count() ?? 0;
    if (replicas === 0) field.warn("has no replicas, and is left out");
    const least = field.at("minAvailable").count() ?? (partitionsLeast(field.at("partitionPolicy")) || replicas);
    if (least > replicas) throw field.at("minAvailable").fault("is more than its replicas");
    return { field, name, group: groups.get(at) ?? name, replicas, least };
  });
  if (podsIn(tasks) === 0) throw list.fault(list.isSet ? "asks for no pods" : "is required");
  return tasks;
}

export function podsIn(tasks: readonly VolcanoTask[]): number {
  return tasks.reduce((sum, { replicas }) => sum + replicas, 0);
}

/** A task's template as text, for finding out whether it refers to something. */
export function templateText({ field }: VolcanoTask): string {
  return JSON.stringify(field.at("template").value ?? {});
}

function partitionsLeast(policy: ManifestField): number {
  return (policy.at("minPartitions").count() ?? 0) * (policy.at("partitionSize").count() ?? 0);
}
