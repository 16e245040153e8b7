// Converts a Volcano Job to an ordinary job. Volcano need not be installed.
import type { JobManifest } from "../../../model/schemas/job.ts";
import { amountIn, written } from "../../foreign/amounts.ts";
import type { Conversion } from "../../foreign/conversion.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { rolesOf } from "../../kinds/index.ts";
import { withValue } from "../../tree.ts";
import { groupFrom } from "../group.ts";
import { type GroupDraft, type JobDraft, lowerMinimum, type SpecDraft } from "../terms.ts";
import { Plugins, type VolcanoTask } from "./plugins.ts";
import { readPolicies } from "./policies.ts";

export function fromVolcanoJob(draft: JobDraft): Conversion<JobManifest> {
  const spec = draft.object.at("spec");
  spec.at("schedulerName").take();
  const plugins = new Plugins(spec.at("plugins"), tasksOf(draft), draft.isLocal);
  const { tasks } = plugins;
  readPolicies(draft, tasks);
  const priorityClass = spec.at("priorityClassName");
  priorityClass.warn("does not change the job's place in its queue");
  const groups = tasks.map((task, at): GroupDraft => {
    const { field, group: name, replicas } = task;
    field
      .at("dependsOn")
      .forbid('a gang\'s tasks start together; have this one wait by itself, or use two jobs and "after"');
    let group: GroupDraft = { name, replicas, ...groupFrom(draft, field.at("template"), at, plugins.variables(task)) };
    if (priorityClass.isSet && !draft.isLocal && !group.podTemplate?.spec?.priorityClassName) {
      group = withValue(group, ["podTemplate", "spec", "priorityClassName"], priorityClass.text());
    }
    draft.origins.add(["spec", "groups", at, "name"], field.at("name").path);
    draft.origins.add(["spec", "groups", at, "replicas"], field.at("replicas").path);
    plugins.addHostFiles(task, group);
    const least = field.at("minAvailable").count();
    if (least !== undefined && least > replicas) throw field.at("minAvailable").fault("is more than its replicas");
    if (least === 0) field.at("minAvailable").warn("is raised to 1");
    return { ...group, minReplicas: least === undefined ? undefined : Math.max(least, 1) };
  });
  checkOutcome(spec, tasks);
  setGang(draft, groups, plugins.needPeers);
  draft.set("volumes", volumesOf(spec.at("volumes"), draft.isLocal), spec.at("volumes"));
  return draft.finish(groups);
}

function tasksOf({ kind, object }: JobDraft): VolcanoTask[] {
  const list = object.at("spec", "tasks");
  const names = new Map(rolesOf(kind, object.value).map(({ path, name }) => [path.at(-1), name]));
  const tasks = list.items().flatMap((field, at) => {
    const replicas = field.at("replicas").count() ?? 0;
    if (replicas === 0) field.warn("has no replicas, and is left out");
    const name = field.at("name").text() ?? `default${at}`;
    return replicas === 0 ? [] : { field, name, group: names.get(at) ?? name, replicas };
  });
  if (tasks.length === 0) throw list.fault(list.isSet ? "asks for no pods" : "is required");
  return tasks;
}

/** Refuses the fields without which the job would end, or be placed, otherwise than it was meant to. */
function checkOutcome(spec: ManifestField, tasks: readonly VolcanoTask[]): void {
  const all = tasks.reduce((sum, { replicas }) => sum + replicas, 0);
  if ((spec.at("minSuccess").count() ?? all) !== all) {
    throw spec.at("minSuccess").fault("a job completes with all of its pods, or with one task that has CompleteJob");
  }
  for (const holder of [spec, ...tasks.map(({ field }) => field.at("partitionPolicy"))]) {
    const topology = holder.at("networkTopology");
    if (topology.at("mode").value === "soft") topology.warn("is ignored: Muster does not read HyperNodes");
    else topology.forbid('Muster does not read HyperNodes; use "mode: soft", or pod affinity');
  }
}

/** Tasks that need no other to start, and do not look for each other, are an array. */
function setGang(draft: JobDraft, groups: GroupDraft[], needPeers: boolean): void {
  const field = draft.object.at("spec", "minAvailable");
  const sum = (count: (group: GroupDraft) => number | undefined): number =>
    groups.reduce((total, group) => total + (count(group) ?? 0), 0);
  const all = sum(({ replicas }) => replicas);
  const least = field.count() || sum(({ replicas, minReplicas = replicas }) => minReplicas);
  if (least > all) throw field.fault(`is more than the ${all} replicas of its tasks`);
  if (least === 1 && all > 1 && !needPeers && draft.spec.completeWith === undefined) {
    for (const group of groups) group.minReplicas = undefined;
    draft.set("gang", "none", field);
    return;
  }
  if (!lowerMinimum(groups, least)) field.warn("is raised: a gang starts with at least one pod of each task");
  let lacking = least - sum(({ replicas, minReplicas = replicas }) => minReplicas);
  for (const group of groups) {
    const { replicas = 1, minReplicas = replicas } = group;
    const raised = Math.min(replicas, minReplicas + Math.max(lacking, 0));
    lacking -= raised - minReplicas;
    group.minReplicas = raised < replicas ? raised : undefined;
  }
  if (groups.some(({ minReplicas }) => minReplicas)) {
    field.warn("makes an elastic gang, which starts no more pods once one has completed");
  }
}

function volumesOf(list: ManifestField, isLocal: boolean): SpecDraft["volumes"] {
  const volumes = list.items().map((volume, at) => {
    const mountPath = volume.at("mountPath").requiredText();
    const claim = volume.at("volumeClaimName").text();
    if (claim !== undefined) return { claim, mountPath };
    const wanted = volume.at("volumeClaim");
    if (!wanted.isSet) throw volume.fault("needs a volumeClaimName or a volumeClaim");
    if (isLocal) volume.at("mountPath").warn(`is not mounted on local; the folder is in $MUSTER_VOLUME_VOLUME_${at}`);
    return {
      name: `volume-${at}`,
      size: written(new Map([["storage", amountIn(wanted.at("resources", "requests", "storage"))]]))?.storage,
      storageClass: wanted.at("storageClassName").text(),
      accessMode: wanted.at("accessModes", 0).choice(["ReadWriteOnce", "ReadWriteMany"]),
      mountPath,
    };
  });
  return volumes.length > 0 ? volumes : undefined;
}
