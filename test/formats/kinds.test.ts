import { expect, test } from "vitest";
import {
  apiVersionOf,
  finishedPodsOf,
  gangAskedBy,
  gangOfRole,
  isStaged,
  JOB_KINDS,
  jobKindOf,
  queueNamedBy,
  retargetPods,
  roleOfPod,
  rolesOf,
  statusOf,
} from "../../src/formats/kinds/index.ts";
import { powersInObject } from "../../src/model/schemas/job-object.ts";
import { batchJob, object, pytorchJob, task, template, volcanoJob } from "./convert.ts";

const conditions = (types: Record<string, string>) => ({
  conditions: Object.entries(types).map(([type, status]) => ({ type, status })),
});

test.each([
  ["v1", "Pod", { phase: "Succeeded" }, "succeeded", "Succeeded"],
  ["v1", "Pod", { phase: "Unknown" }, undefined, "Unknown"],
  ["v1", "Pod", { phase: "constructor" }, undefined, "constructor"],
  ["batch/v1", "Job", {}, "pending", ""],
  ["batch/v1", "Job", { startTime: "then", ...conditions({ Suspended: "False" }) }, "running", "Running"],
  ["batch/v1", "Job", conditions({ FailureTarget: "True" }), "running", "FailureTarget"],
  ["batch/v1", "Job", conditions({ Complete: "True", SuccessCriteriaMet: "True" }), "succeeded", "Complete"],
  ["jobset.x-k8s.io/v1alpha2", "JobSet", conditions({ Completed: "True" }), "succeeded", "Completed"],
  ["kubeflow.org/v1", "TFJob", conditions({ Failed: "True", Running: "True" }), "failed", "Failed"],
  ["kubeflow.org/v2beta1", "MPIJob", conditions({ Created: "True", Running: "True" }), "running", "Running"],
  ["kubeflow.org/v1", "PaddleJob", conditions({ Pondering: "True" }), undefined, "Pondering"],
  ["batch.paddlepaddle.org/v1", "PaddleJob", { phase: "Succeed" }, "succeeded", "Succeed"],
  [
    "sparkoperator.k8s.io/v1beta2",
    "SparkApplication",
    { applicationState: { state: "SUBMISSION_FAILED" } },
    "pending",
    "SUBMISSION_FAILED",
  ],
  ["ray.io/v1", "RayJob", { jobDeploymentStatus: "ValidationFailed" }, "failed", "ValidationFailed"],
  ["ray.io/v1", "RayJob", { jobDeploymentStatus: "Complete", jobStatus: "SUCCEEDED" }, "succeeded", "Complete"],
  ["ray.io/v1", "RayJob", { jobDeploymentStatus: "Complete", jobStatus: "STOPPED" }, "stopped", "STOPPED"],
  ["ray.io/v1alpha1", "RayJob", { jobDeploymentStatus: "Complete", jobStatus: "FAILED" }, "failed", "FAILED"],
  ["ray.io/v1", "RayJob", { jobDeploymentStatus: "Retrying", jobStatus: "FAILED" }, "pending", "Retrying"],
  ["ray.io/v1", "RayCluster", conditions({ RayClusterProvisioned: "True" }), "running", "RayClusterProvisioned"],
  ["trainer.kubeflow.org/v1alpha1", "TrainJob", conditions({ Complete: "True" }), "succeeded", "Complete"],
  ["workload.codeflare.dev/v1beta2", "AppWrapper", { phase: "Resetting" }, "running", "Resetting"],
  ["argoproj.io/v1alpha1", "CronWorkflow", { phase: "Stopped" }, "succeeded", "Stopped"],
  ["batch.volcano.sh/v1alpha1", "Job", { state: { phase: "Terminated" } }, "failed", "Terminated"],
  ["argoproj.io/v1alpha1", "Workflow", { phase: "Error" }, "failed", "Error"],
])("a %s %s with %j is %s", (apiVersion, kind, status, state, raw) => {
  expect(statusOf(jobKindOf({ apiVersion, kind }), { status })).toMatchObject({ state, raw });
});

const jobSet = object("jobset.x-k8s.io/v1alpha2", "JobSet", {
  replicatedJobs: [
    { name: "load", replicas: 2, template: { spec: { parallelism: 3, template: template() } } },
    { name: "train", dependsOn: [{ name: "load" }], template: { spec: { completions: 9, template: template() } } },
  ],
});
const rayJob = object("ray.io/v1", "RayJob", {
  rayClusterSpec: {
    headGroupSpec: { template: template() },
    workerGroupSpecs: [{ groupName: "4_GPU", replicas: 2, numOfHosts: 4, template: template() }],
  },
});

test.each([
  [batchJob({ parallelism: 5, completions: 2 }), ["main 2"]],
  [pytorchJob(), ["master 1", "worker 3"]],
  [jobSet, ["load 6", "train 1 later"]],
  [rayJob, ["head 1", "g4-gpu 8", "submitter 1 later"]],
  [volcanoJob({ tasks: [task("", 2)] }), ["default0 2"]],
])("roles are counted, and every one is aimed: %#", (job, expected) => {
  const kind = jobKindOf(job);
  expect(
    rolesOf(kind, job).map(({ name, replicas, starts }) => `${name} ${replicas} ${starts}`.replace(" first", "")),
  ).toEqual(expected);
  const before = JSON.stringify(job);
  const aimed = JSON.stringify(retargetPods(kind, job, { schedulerName: "m", labels: { a: "b" } }));
  expect(aimed.match(/"schedulerName":"m"},"metadata":{"labels":{"a":"b"}}/g)).toHaveLength(expected.length);
  expect(JSON.stringify(job)).toBe(before);
});

const mpiJob = (more: object) =>
  object("kubeflow.org/v2beta1", "MPIJob", {
    mpiReplicaSpecs: { Launcher: { template: template() }, Worker: { replicas: 4, template: template() } },
    ...more,
  });
const withJobs = (metadata: object, ...jobs: object[]) =>
  object(
    jobSet.apiVersion,
    "JobSet",
    {
      replicatedJobs: jobs.map((job) => ({
        replicas: 2,
        template: { spec: { parallelism: 3, template: template() } },
        ...job,
      })),
    },
    metadata,
  );
const EXCLUSIVE = { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" };
const autoscaled = object("ray.io/v1", "RayCluster", {
  enableInTreeAutoscaling: true,
  headGroupSpec: { template: template() },
  workerGroupSpecs: [{ groupName: "w", replicas: 5, minReplicas: 2, template: template() }],
});

test.each([
  [batchJob({ parallelism: 5 }), "main", undefined],
  [batchJob({ parallelism: 5 }, { labels: { "kueue.x-k8s.io/queue-name": "q" } }), "main", "5"],
  [batchJob({ parallelism: 2 }, { annotations: { "muster.dev/gang-size": "6" } }), "main", "2"],
  [mpiJob({}), "worker", "5"],
  [mpiJob({ runPolicy: { schedulingPolicy: { minAvailable: 3 } } }), "worker", '3 {"launcher":1,"worker":2}'],
  [mpiJob({ launcherCreationPolicy: "WaitForWorkersReady" }), "worker", "4 staged"],
  [mpiJob({ launcherCreationPolicy: "WaitForWorkersReady" }), "launcher", "launcher 1 staged"],
  [withJobs({ annotations: EXCLUSIVE }, { name: "a" }), "a", "2 staged"],
  [withJobs({ annotations: { ...EXCLUSIVE, "alpha.jobset.sigs.k8s.io/node-selector": "x" } }, { name: "a" }), "a", "6"],
  [withJobs({}, { name: "a" }, { name: "b", dependsOn: [{ name: "a", status: "Complete" }] }), "b", "b 6"],
  [autoscaled, "w", '3 {"head":1,"w":2}'],
])("an object says what the gang of each role is: %#", (job, role, expected) => {
  const kind = jobKindOf(job);
  const [roles, asked] = [rolesOf(kind, job), gangAskedBy(kind, job)];
  const { stage, size, members } = asked ? gangOfRole(roles, asked, role) : {};
  const words = asked && [stage, size, JSON.stringify(members), isStaged(roles, asked) && "staged"];
  expect(words?.filter(Boolean).join(" ")).toBe(expected);
});

test("a Job's pods that will not be made again are those that succeeded and the indexes that failed", () => {
  expect(finishedPodsOf(jobKindOf(batchJob()), { status: { succeeded: 2, failedIndexes: "1,3-5" } })).toBe(6);
});

test("a pod's role has the name of its object's", () => {
  const roleOf = (type: string, group: string) =>
    roleOfPod(jobKindOf(rayJob), { "ray.io/node-type": type, "ray.io/group": group });
  expect([roleOf("head", "headgroup"), roleOf("worker", "4_GPU")]).toEqual(["head", "g4-gpu"]);
});

test("aiming removes what would send pods elsewhere", () => {
  const aimed = (job) => retargetPods(jobKindOf(job), job, { schedulerName: "m", labels: { a: "b" } }).spec;
  const spark = { batchScheduler: "volcano", driver: { labels: { own: "x" } } };
  expect(aimed(object("sparkoperator.k8s.io/v1beta2", "SparkApplication", spark))).toEqual({
    driver: { schedulerName: "m", labels: { own: "x", a: "b" } },
    executor: { schedulerName: "m", labels: { a: "b" } },
  });
  expect(aimed(object("argoproj.io/v1alpha1", "Workflow", { templates: [{ name: "t", schedulerName: "x" }] }))).toEqual(
    {
      templates: [{ name: "t" }],
      schedulerName: "m",
      podMetadata: { labels: { a: "b" } },
    },
  );
});

test("a bare queue label counts only as YuniKorn writes it", () => {
  const queueOf = (labels: object) =>
    queueNamedBy(jobKindOf(batchJob()), batchJob({ template: { metadata: { labels } } }))?.queue;
  expect([{ queue: "emails" }, { queue: "root.a.b" }, { queue: "a", applicationId: "1" }].map(queueOf)).toEqual([
    undefined,
    "a.b",
    "a",
  ]);
});

test("admission knows every kind that makes its own pod specs", () => {
  for (const kind of JOB_KINDS) {
    const powers = powersInObject(object(apiVersionOf(kind), kind.kind, {}));
    expect(powers.length > 0, kind.kind).toBe(kind.ownPodSpecs ?? false);
  }
});
