// Converts a Volcano Job to an ordinary job. Volcano need not be installed.
import { LIMITS } from "../../../model/limits.ts";
import type { JobManifest } from "../../../model/schemas/job.ts";
import { claimVolumeName } from "../../../model/schemas/volume.ts";
import { amountIn, written } from "../../foreign/amounts.ts";
import type { Conversion } from "../../foreign/conversion.ts";
import type { ManifestField } from "../../foreign/field.ts";
import { rolesOf } from "../../kinds/index.ts";
import { topologyOf, topologyOfRole } from "../../kinds/topology.ts";
import { textAt, withValue } from "../../tree.ts";
import { groupFrom } from "../group.ts";
import { mainContainerOf } from "../pod-group.ts";
import type { GroupDraft, JobDraft, SpecDraft } from "../terms.ts";
import { type Converted, dependsOnOf, setGang, setOutcome } from "./gang.ts";
import { Plugins } from "./plugins.ts";
import { asPods, asProcesses, type PodAdditions } from "./pods.ts";
import { Policies } from "./policies.ts";
import { tasksOf, templateText, type VolcanoTask } from "./tasks.ts";

const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

export function fromVolcanoJob(draft: JobDraft): Conversion<JobManifest> {
  const spec = draft.object.at("spec");
  spec.at("schedulerName").take();
  if (spec.at("tasks").items().length > LIMITS.groups) throw spec.at("tasks").fault(`must be at most ${LIMITS.groups}`);
  const all = tasksOf(draft);
  const plugins = new Plugins(draft, all);
  const policies = new Policies(draft, plugins.tasks);
  checkPlacement(spec, plugins.tasks);
  draft.set("volumes", volumesOf(spec.at("volumes"), draft.isLocal), spec.at("volumes"));
  spec.at("priorityClassName").take();
  const topology = topologyOf(draft.kind, draft.object.value, rolesOf(draft.kind, draft.object.value));
  const converted = plugins.tasks.map((task, at): Converted => {
    const order = { dependsOn: dependsOnOf(task, all), policies: policies.of(task) };
    const program = programOf(draft, task, at, plugins.additionsFor(task));
    for (const key of ["name", "replicas", "dependsOn", "policies"]) {
      draft.origins.add(["spec", "groups", at, key], task.field.at(key).path);
    }
    draft.origins.add(["spec", "groups", at, "topology"], task.field.path);
    const { group: name, replicas } = task;
    return [task, { name, replicas, topology: topologyOfRole(topology, name), ...order, ...program }];
  });
  setGang(draft, converted, plugins.needPeers);
  setOutcome(draft, converted);
  return draft.finish(converted.map(([, group]) => group));
}

function programOf(draft: JobDraft, task: VolcanoTask, at: number, additions: PodAdditions): GroupDraft {
  const template = task.field.at("template");
  if (draft.isLocal) return asProcesses(groupFrom(draft, template, at, additions.variables), additions);
  if (templateText(task).includes('"fieldPath":"metadata.name"')) {
    template.note(
      "a pod's name is JOB_ID-TASK-INDEX-ATTEMPT; for its index, read the annotation volcano.sh/task-index",
    );
  }
  const marks = {
    "volcano.sh/job-name": textAt(draft.object.value, ["metadata", "name"]),
    "volcano.sh/task-spec": task.name,
  };
  const group = asPods(groupFrom(draft, template, at), additions, {
    marks: Object.fromEntries(
      Object.entries(marks).flatMap(([key, value = ""]) => (LABEL_VALUE.test(value) ? [[key, value]] : [])),
    ),
    mainName: textAt(mainContainerOf(template.at("spec")).value, ["name"]),
    mounts: (draft.spec.volumes ?? []).map(({ name, mountPath }, at) => ({
      name: name ?? claimVolumeName(at),
      mountPath,
    })),
  });
  const priorityClass = draft.object.at("spec", "priorityClassName").text();
  if (!priorityClass || group.podTemplate?.spec?.priorityClassName) return group;
  return withValue(group, ["podTemplate", "spec", "priorityClassName"], priorityClass);
}

/** Refuses the fields without which the job would be placed otherwise than it must be. */
function checkPlacement(spec: ManifestField, tasks: readonly VolcanoTask[]): void {
  spec.at("networkTopology").take();
  for (const { field } of tasks) {
    field
      .at("partitionPolicy")
      .warn("all of the task's partitions start together, and its pods get no partition label");
    const numa = field.at("topologyPolicy");
    const policy = numa.choice(["none", "best-effort", "restricted", "single-numa-node"]);
    if (policy === "best-effort") numa.warn("is left to the kubelet: Muster does not read nodes' NUMA topology");
    else if (policy !== "none")
      numa.forbid("Muster does not read nodes' NUMA topology; choose such nodes with a nodeSelector");
  }
}

function volumesOf(list: ManifestField, isLocal: boolean): SpecDraft["volumes"] {
  const volumes = list.items().map((volume, at) => {
    const mountPath = volume.at("mountPath").requiredText();
    const claim = volume.at("volumeClaimName").text();
    const wanted = volume.at("volumeClaim");
    if (claim !== undefined) {
      // Volcano writes the name of the claim that it made beside the request, and so the output of kubectl has both.
      wanted.warn("is not made, since volumeClaimName names a claim");
      return { claim, mountPath };
    }
    if (!wanted.isSet) throw volume.fault("needs a volumeClaimName or a volumeClaim");
    for (const key of ["dataSource", "dataSourceRef", "volumeName", "selector"]) {
      wanted.at(key).forbid("Muster makes only empty volumes; make the claim first, and give its volumeClaimName");
    }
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
