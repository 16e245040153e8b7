// The kinds of object that Muster knows as jobs. Each entry follows the API types of the project that defines it.
import type { Path } from "../../model/errors.ts";
import { EACH, textAt } from "../tree.ts";
import type { Factor, JobKind } from "./job-kind.ts";

const REPLICAS: Factor[] = [{ field: ["replicas"] }];

/** A batch Job has `parallelism` pods at once, and never more than its `completions`. */
function atOnce(...spec: Path): Factor {
  return { field: [...spec, "parallelism"], atMost: [...spec, "completions"] };
}

function kubeflow(kind: string, replicaSpecs: string, versions: JobKind["versions"] = ["v1"]): JobKind {
  const policy = ["spec", "runPolicy"];
  return {
    group: "kubeflow.org",
    versions,
    kind,
    plural: `${kind.toLowerCase()}s`,
    status: {
      states: {
        Failed: "failed",
        Succeeded: "succeeded",
        Suspended: "suspended",
        Restarting: "running",
        Running: "running",
        Created: "pending",
      },
    },
    roles: [{ at: ["spec", replicaSpecs, EACH], replicas: REPLICAS, template: ["template"] }],
    roleLabels: [{ label: "training.kubeflow.org/replica-type" }, { label: "training.kubeflow.org/job-role" }],
    suspend: [...policy, "suspend"],
    queue: [...policy, "schedulingPolicy", "queue"],
    minAvailable: [...policy, "schedulingPolicy", "minAvailable"],
    priorityClass: [...policy, "schedulingPolicy", "priorityClass"],
    ttlSeconds: [...policy, "ttlSecondsAfterFinished"],
    managedBy: [...policy, "managedBy"],
  };
}

const COMMON = {
  suspend: ["spec", "suspend"],
  ttlSeconds: ["spec", "ttlSecondsAfterFinished"],
  managedBy: ["spec", "managedBy"],
};

export const POD: JobKind = {
  group: "",
  versions: ["v1"],
  kind: "Pod",
  plural: "pods",
  status: {
    phase: ["status", "phase"],
    states: { Pending: "pending", Running: "running", Succeeded: "succeeded", Failed: "failed" },
    reason: ["status", "reason"],
    message: ["status", "message"],
  },
  roles: [{ at: [], name: "main", template: [] }],
  roleLabels: [],
};

export const BATCH_JOB: JobKind = {
  group: "batch",
  versions: ["v1"],
  kind: "Job",
  plural: "jobs",
  status: {
    // The last two conditions come before the end, while the Job's pods are being stopped.
    states: {
      Failed: "failed",
      Complete: "succeeded",
      Suspended: "suspended",
      FailureTarget: "running",
      SuccessCriteriaMet: "running",
    },
    started: ["status", "startTime"],
  },
  roles: [{ at: ["spec"], name: "main", replicas: [atOnce()], template: ["template"] }],
  roleLabels: [],
  ...COMMON,
};

const JOB_SET: JobKind = {
  group: "jobset.x-k8s.io",
  versions: ["v1alpha2"],
  kind: "JobSet",
  plural: "jobsets",
  status: {
    states: {
      Failed: "failed",
      Completed: "succeeded",
      Suspended: "suspended",
      RestartingJobSet: "running",
      StartupPolicyCompleted: "running",
      StartupPolicyInProgress: "running",
    },
    started: ["status", "replicatedJobsStatus"],
  },
  roles: [
    {
      at: ["spec", "replicatedJobs", EACH],
      name: ["name"],
      replicas: [{ field: ["replicas"] }, atOnce("template", "spec")],
      template: ["template", "spec", "template"],
    },
  ],
  roleLabels: [{ label: "jobset.sigs.k8s.io/replicatedjob-name" }],
  ...COMMON,
};

const PADDLE_JOB: JobKind = {
  group: "batch.paddlepaddle.org",
  versions: ["v1"],
  kind: "PaddleJob",
  plural: "paddlejobs",
  status: {
    phase: ["status", "phase"],
    states: {
      Pending: "pending",
      Starting: "pending",
      Running: "running",
      Scaling: "running",
      Restarting: "running",
      Completing: "running",
      Terminating: "running",
      Aborting: "running",
      Aborted: "suspended",
      Completed: "succeeded",
      Succeed: "succeeded",
      Failed: "failed",
      Terminated: "failed",
    },
  },
  roles: ["ps", "worker", "heter"].map((role) => ({ at: ["spec", role], replicas: REPLICAS, template: ["template"] })),
  roleLabels: [{ label: "paddle-res-type" }],
  queue: ["spec", "schedulingPolicy", "queue"],
  minAvailable: ["spec", "schedulingPolicy", "minAvailable"],
  priorityClass: ["spec", "schedulingPolicy", "priorityClass"],
};

const SPARK_APPLICATION: JobKind = {
  group: "sparkoperator.k8s.io",
  versions: ["v1beta2"],
  kind: "SparkApplication",
  plural: "sparkapplications",
  status: {
    phase: ["status", "applicationState", "state"],
    states: {
      SUBMITTED: "pending",
      // The operator tries again, or moves on to FAILED.
      SUBMISSION_FAILED: "pending",
      PENDING_RERUN: "pending",
      INVALIDATING: "pending",
      RESUMING: "pending",
      RUNNING: "running",
      SUCCEEDING: "running",
      FAILING: "running",
      SUSPENDING: "running",
      SUSPENDED: "suspended",
      COMPLETED: "succeeded",
      FAILED: "failed",
    },
    message: ["status", "applicationState", "errorMessage"],
  },
  roles: [{ at: ["spec", "driver"] }, { at: ["spec", "executor"], replicas: [{ field: ["instances"] }], late: true }],
  roleLabels: [{ label: "spark-role" }],
  pods: ["driver", "executor"].map((role) => ({
    at: ["spec"],
    metadata: [role],
    schedulerName: [role, "schedulerName"],
  })),
  overrides: [
    ["spec", "batchScheduler"],
    ["spec", "sparkConf", "spark.kubernetes.scheduler.name"],
    ["spec", "sparkConf", "spark.kubernetes.driver.scheduler.name"],
    ["spec", "sparkConf", "spark.kubernetes.executor.scheduler.name"],
  ],
  ownPodSpecs: true,
  suspend: ["spec", "suspend"],
  queue: ["spec", "batchSchedulerOptions", "queue"],
  priorityClass: ["spec", "batchSchedulerOptions", "priorityClassName"],
  ttlSeconds: ["spec", "timeToLiveSeconds"],
};

const RAY_JOB: JobKind = {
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
    reason: ["status", "reason"],
    message: ["status", "message"],
  },
  roles: [
    { at: ["spec", "rayClusterSpec", "headGroupSpec"], name: "head", template: ["template"] },
    {
      at: ["spec", "rayClusterSpec", "workerGroupSpecs", EACH],
      name: ["groupName"],
      replicas: [{ field: ["replicas"], unset: 0 }, { field: ["numOfHosts"] }],
      template: ["template"],
    },
    { at: ["spec", "submitterPodTemplate"], name: "submitter", template: [], late: true },
  ],
  roleLabels: [{ label: "ray.io/node-type", only: "head" }, { label: "ray.io/group" }, { label: "ray.io/node-type" }],
  overrides: [["metadata", "labels", "ray.io/scheduler-name"]],
  // A RayJob's `ttlSecondsAfterFinished` applies to the Ray cluster, and leaves the object.
  suspend: COMMON.suspend,
  managedBy: COMMON.managedBy,
  queue: ["metadata", "labels", "volcano.sh/queue-name"],
  priorityClass: ["metadata", "labels", "ray.io/priority-class-name"],
};

export const VOLCANO_JOB: JobKind = {
  group: "batch.volcano.sh",
  versions: ["v1alpha1"],
  kind: "Job",
  plural: "jobs",
  status: {
    phase: ["status", "state", "phase"],
    states: {
      Pending: "pending",
      Running: "running",
      Restarting: "running",
      Completing: "running",
      Terminating: "running",
      Aborting: "running",
      Aborted: "suspended",
      Completed: "succeeded",
      Failed: "failed",
      Terminated: "failed",
    },
    reason: ["status", "state", "reason"],
    message: ["status", "state", "message"],
  },
  roles: [
    {
      at: ["spec", "tasks", EACH],
      name: ["name"],
      replicas: [{ field: ["replicas"], unset: 0 }],
      template: ["template"],
    },
  ],
  roleLabels: [{ label: "volcano.sh/task-spec" }],
  queue: ["spec", "queue"],
  minAvailable: ["spec", "minAvailable"],
  priorityClass: ["spec", "priorityClassName"],
  ttlSeconds: COMMON.ttlSeconds,
};

export const WORKFLOW: JobKind = {
  group: "argoproj.io",
  versions: ["v1alpha1"],
  kind: "Workflow",
  plural: "workflows",
  status: {
    phase: ["status", "phase"],
    states: { Pending: "pending", Running: "running", Succeeded: "succeeded", Failed: "failed", Error: "failed" },
    message: ["status", "message"],
  },
  // Which steps run, and how often, is known only as the Workflow runs.
  roles: [],
  roleLabels: [],
  pods: [{ at: ["spec"], metadata: ["podMetadata"], schedulerName: ["schedulerName"] }],
  overrides: [
    ["spec", "templates", EACH, "schedulerName"],
    ["spec", "templateDefaults", "schedulerName"],
  ],
  ownPodSpecs: true,
  suspend: COMMON.suspend,
  priorityClass: ["spec", "podPriorityClassName"],
  ttlSeconds: ["spec", "ttlStrategy", "secondsAfterCompletion"],
};

export const JOB_KINDS: readonly JobKind[] = [
  POD,
  BATCH_JOB,
  JOB_SET,
  kubeflow("PyTorchJob", "pytorchReplicaSpecs"),
  kubeflow("TFJob", "tfReplicaSpecs"),
  kubeflow("MPIJob", "mpiReplicaSpecs", ["v2beta1", "v1"]),
  kubeflow("PaddleJob", "paddleReplicaSpecs"),
  kubeflow("XGBoostJob", "xgbReplicaSpecs"),
  kubeflow("JAXJob", "jaxReplicaSpecs"),
  PADDLE_JOB,
  SPARK_APPLICATION,
  RAY_JOB,
  VOLCANO_JOB,
  WORKFLOW,
];

export function apiVersionOf({ group, versions }: JobKind, version: string = versions[0]): string {
  return group === "" ? version : `${group}/${version}`;
}

/** The API group of an object or an owner reference. */
export function groupOf(object: unknown): string {
  const apiVersion = textAt(object, ["apiVersion"]) ?? "";
  return apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));
}

/** The entry for an object or an owner reference, of whatever version. */
export function jobKindOf(object: unknown): JobKind | undefined {
  if (textAt(object, ["apiVersion"]) === undefined) return undefined;
  const [group, kind] = [groupOf(object), textAt(object, ["kind"])];
  return JOB_KINDS.find((each) => each.group === group && each.kind === kind);
}
