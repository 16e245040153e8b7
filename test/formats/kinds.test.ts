import { expect, test } from "vitest";
import {
  apiVersionOf,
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
