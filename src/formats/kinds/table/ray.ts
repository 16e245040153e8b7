// KubeRay's kinds. Each holds the spec of a Ray cluster.
import type { Path } from "../../../model/errors.ts";
import { EACH } from "../../tree.ts";
import { type JobKind, ROOT, type RoleSite } from "../job-kind.ts";
import { COMMON, cronOf } from "./common.ts";

type ClusterFields = "roles" | "roleLabels" | "overrides" | "survivesLoss" | "suspend" | "managedBy" | "queue";

interface Additions extends Pick<RoleSite, "unless"> {
  /** Further sidecars of the head. */
  readonly sidecars?: RoleSite["sidecars"];
  readonly others?: readonly RoleSite[];
}

/** A RayJob's `ttlSecondsAfterFinished` applies to its cluster, and leaves the object, so none is named here. */
function rayCluster(
  spec: Path,
  { unless = [], sidecars = [], others = [] }: Additions = {},
): Pick<JobKind, ClusterFields | "priorityClass"> {
  const autoscales = [{ field: [ROOT, ...spec, "enableInTreeAutoscaling"] }];
  const autoscaler = {
    when: autoscales,
    defaults: { requests: { cpu: "500m", memory: "512Mi" } },
    resources: [ROOT, ...spec, "autoscalerOptions", "resources"],
  };
  const hosts = { field: ["numOfHosts"] };
  return {
    roles: [
      {
        at: [...spec, "headGroupSpec"],
        unless,
        name: "head",
        template: ["template"],
        sidecars: [autoscaler, ...sidecars],
      },
      {
        at: [...spec, "workerGroupSpecs", EACH],
        unless: [...unless, { field: ["suspend"] }],
        name: ["groupName"],
        replicas: [{ field: ["replicas"], unset: 0, atLeast: ["minReplicas"], atMost: ["maxReplicas"] }, hosts],
        least: { when: autoscales, replicas: [{ field: ["minReplicas"], unset: 0 }, hosts] },
        template: ["template"],
        initContainers: [{ defaults: { requests: { cpu: "200m", memory: "256Mi" } } }],
        isExpendable: true,
      },
      ...others,
    ],
    roleLabels: [
      { label: "ray.io/node-type", only: ["head", "head"] },
      { label: "ray.io/group" },
      { label: "ray.io/node-type" },
    ],
    overrides: [["metadata", "labels", "ray.io/scheduler-name"]],
    survivesLoss: true,
    suspend: COMMON.suspend,
    managedBy: COMMON.managedBy,
    queue: ["metadata", "labels", "volcano.sh/queue-name"],
    priorityClass: ["metadata", "labels", "ray.io/priority-class-name"],
  };
}

export const RAY_CLUSTER: JobKind = {
  group: "ray.io",
  versions: ["v1", "v1alpha1"],
  kind: "RayCluster",
  plural: "rayclusters",
  status: {
    states: {
      RayClusterSuspended: "suspended",
      RayClusterSuspending: "running",
      RayClusterProvisioned: "running",
      HeadPodReady: "running",
    },
  },
  isEndless: true,
  ...rayCluster(["spec"]),
  cleanUp: { label: "ray.io/node-type", value: "redis-cleanup" },
};

export const RAY_SERVICE: JobKind = {
  group: "ray.io",
  versions: ["v1", "v1alpha1"],
  kind: "RayService",
  plural: "rayservices",
  status: { states: { Suspended: "suspended", Suspending: "running", UpgradeInProgress: "running", Ready: "running" } },
  isEndless: true,
  ...rayCluster(["spec", "rayClusterConfig"]),
  delegate: RAY_CLUSTER.kind,
};

const CLUSTER_SELECTOR = ["spec", "clusterSelector"];
const SUBMISSION_MODE = [ROOT, "spec", "submissionMode"];
const SUBMITTER_RESOURCES = { limits: { cpu: "1", memory: "1Gi" }, requests: { cpu: "500m", memory: "200Mi" } };

/** The pod that hands the entrypoint to the cluster, once that is ready. */
const SUBMITTER: RoleSite = {
  at: ["spec"],
  unless: [{ field: SUBMISSION_MODE, is: ["HTTPMode", "InteractiveMode", "SidecarMode"] }],
  name: "submitter",
  template: ["submitterPodTemplate"],
  defaultContainer: {
    name: "ray-job-submitter",
    image: ["rayClusterSpec", "headGroupSpec", "template", "spec", "containers", 0, "image"],
    resources: SUBMITTER_RESOURCES,
  },
  later: {},
};

export const RAY_JOB: JobKind = {
  group: "ray.io",
  versions: ["v1", "v1alpha1"],
  kind: "RayJob",
  plural: "rayjobs",
  status: {
    phase: ["status", "jobDeploymentStatus"],
    states: {
      Initializing: "pending",
      Waiting: "pending",
      Retrying: "pending",
      Running: "running",
      Suspending: "running",
      Suspended: "suspended",
      Complete: "succeeded",
      Failed: "failed",
      ValidationFailed: "failed",
    },
    outcome: { field: ["status", "jobStatus"], states: { STOPPED: "stopped", FAILED: "failed" } },
    reason: ["status", "reason"],
    message: ["status", "message"],
  },
  ...rayCluster(["spec", "rayClusterSpec"], {
    unless: [{ field: [ROOT, ...CLUSTER_SELECTOR] }],
    sidecars: [{ when: [{ field: SUBMISSION_MODE, is: ["SidecarMode"] }], defaults: SUBMITTER_RESOURCES }],
    others: [SUBMITTER],
  }),
  otherRole: "submitter",
  delegate: RAY_CLUSTER.kind,
  // KubeRay takes a job for invalid if it is suspended while its cluster is meant to stay, or is not its own.
  suspendNeeds: ["spec", "shutdownAfterJobFinishes"],
  suspendExcludes: CLUSTER_SELECTOR,
};

export const RAY_CRON_JOB = cronOf("RayCronJob", {
  kind: RAY_JOB,
  metadata: ["metadata"],
  spec: ["spec", "jobTemplate"],
});
