// The groups that stand for an object's pods while its job waits.
import { messageOf } from "../../model/errors.ts";
import { ManifestField } from "../foreign/field.ts";
import { JOB_SET, type JobKind, type PodRole, rolesOf } from "../kinds/index.ts";
import { topologyOf, topologyOfRole } from "../kinds/topology.ts";
import { jobSetOf } from "../kinds/train-job.ts";
import { asResources, containersOf, podRequests, requestsOf } from "./requests.ts";
import { sparkRequests } from "./spark.ts";
import type { GroupDraft } from "./terms.ts";

/** The group of an object whose pods are not known beforehand. They queue as they appear. */
export const NO_PODS: GroupDraft = { name: "main", resources: { cpu: "0" } };

export interface RoleGroup {
  readonly role: PodRole;
  readonly group: GroupDraft;
}

/** One group for each role that has pods. */
export function groupsOfRoles(kind: JobKind, object: ManifestField): RoleGroup[] {
  const roles = rolesOf(kind, object.value);
  // Each run of a schedule, and each unit of an object that has several, takes domains of its own.
  const topology = kind.schedules || kind.units ? undefined : topologyOf(kind, object.value, roles);
  return roles
    .map((role) => ({
      role,
      group: { ...groupOf(object, role), topology: topology && topologyOfRole(topology, role.name) },
    }))
    .filter(({ role }) => role.replicas > 0);
}

/** Without its runtime, a TrainJob is taken to have only the nodes that it describes itself. */
export function groupsOfTrainJob(trainJob: ManifestField, runtime: unknown): GroupDraft[] {
  const trainer = trainJob.at("spec", "trainer");
  trainJob.at("spec", "runtimeRef", "name").requiredText();
  if (trainer.at("numNodes").count() === 0) throw trainer.at("numNodes").fault("asks for no pods");
  trainer.at("image").text();
  requestsOf(trainer, "resourcesPerNode");
  try {
    const groups = groupsOfRoles(JOB_SET, ManifestField.of(jobSetOf(trainJob.value, runtime)));
    if (groups.length === 0) throw new Error("it has no replicatedJobs");
    return groups.map(({ group }) => group);
  } catch (error) {
    throw trainJob.at("spec", "runtimeRef").fault(`in the template of that runtime, ${messageOf(error)}`);
  }
}

function groupOf(object: ManifestField, role: PodRole): GroupDraft {
  const { name, replicas, least } = role;
  for (const count of role.counts) object.at(...count).count();
  const minReplicas = Math.max(least, 1) < replicas ? Math.max(least, 1) : undefined;
  return {
    name,
    replicas,
    minReplicas,
    image: imageOf(object, role),
    resources: asResources(requestsOfRole(object, role)),
  };
}

export function requestsOfRole(object: ManifestField, role: PodRole): Map<string, bigint> {
  const podSpec = podSpecOf(object, role);
  if (!podSpec) return sparkRequests(object.at(...role.path.slice(0, -1)), object.at(...role.path));
  podSpec.at("nodeName").forbid("would pass the queue by; use a nodeSelector");
  return podRequests(podSpec, ManifestField.of(role.added));
}

function imageOf(object: ManifestField, role: PodRole): string | undefined {
  const podSpec = podSpecOf(object, role);
  const holders = podSpec
    ? [containersOf(podSpec)[0]]
    : [role.path, role.path.slice(0, -1)].map((at) => object.at(...at));
  return holders.map((holder) => holder.at("image").text()).find(Boolean);
}

function podSpecOf(object: ManifestField, { template, defaultTemplate }: PodRole): ManifestField | undefined {
  return defaultTemplate ? ManifestField.of(defaultTemplate).at("spec") : template && object.at(...template, "spec");
}
