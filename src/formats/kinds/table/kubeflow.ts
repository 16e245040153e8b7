// The kinds of Kubeflow's training operators, and of Kubeflow Trainer, which replaces them.
import { EACH } from "../../tree.ts";
import { type AddedContainer, type JobKind, ROOT } from "../job-kind.ts";
import { COMMON, REPLICAS } from "./common.ts";
import { JOB_SET } from "./kubernetes.ts";

const ELASTIC_MINIMUM = [ROOT, "spec", "elasticPolicy", "minReplicas"];

/** A PyTorchJob's workers wait for its master's address, and the older MPIJob's launcher is handed a kubectl. */
const INIT_CONTAINERS: readonly AddedContainer[] = [
  {
    when: [{ field: [ROOT, "spec", "pytorchReplicaSpecs", "Master"], role: "Worker" }],
    defaults: { requests: { cpu: "50m", memory: "10Mi" } },
  },
  {
    when: [{ field: [ROOT, "apiVersion"], is: ["kubeflow.org/v1"], role: "Launcher" }],
    defaults: { requests: { cpu: "100m", memory: "512Mi", "ephemeral-storage": "5Gi" } },
  },
];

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
    roles: [
      {
        at: ["spec", replicaSpecs, EACH],
        replicas: REPLICAS,
        least: { when: [{ field: ELASTIC_MINIMUM, role: "Worker" }], replicas: [{ field: ELASTIC_MINIMUM }] },
        template: ["template"],
        initContainers: INIT_CONTAINERS,
        later: {
          when: [{ field: [ROOT, "spec", "launcherCreationPolicy"], is: ["WaitForWorkersReady"], role: "Launcher" }],
        },
      },
    ],
    roleLabels: [{ label: "training.kubeflow.org/replica-type" }, { label: "training.kubeflow.org/job-role" }],
    suspend: [...policy, "suspend"],
    queue: [...policy, "schedulingPolicy", "queue"],
    minAvailable: [...policy, "schedulingPolicy", "minAvailable"],
    priorityClass: [...policy, "schedulingPolicy", "priorityClass"],
    ttlSeconds: [...policy, "ttlSecondsAfterFinished"],
    managedBy: [...policy, "managedBy"],
  };
}

export const KUBEFLOW_JOBS: readonly JobKind[] = [
  kubeflow("PyTorchJob", "pytorchReplicaSpecs"),
  kubeflow("TFJob", "tfReplicaSpecs"),
  kubeflow("MPIJob", "mpiReplicaSpecs", ["v2beta1", "v1"]),
  kubeflow("PaddleJob", "paddleReplicaSpecs"),
  kubeflow("XGBoostJob", "xgbReplicaSpecs"),
  kubeflow("JAXJob", "jaxReplicaSpecs"),
];

export const TRAIN_JOB: JobKind = {
  group: "trainer.kubeflow.org",
  versions: ["v1alpha1"],
  kind: "TrainJob",
  plural: "trainjobs",
  status: {
    states: { Failed: "failed", Complete: "succeeded", Suspended: "suspended" },
    started: ["status", "jobsStatus"],
  },
  roles: [],
  roleLabels: JOB_SET.roleLabels,
  delegate: JOB_SET.kind,
  hasRuntime: true,
  suspend: COMMON.suspend,
  managedBy: COMMON.managedBy,
};
