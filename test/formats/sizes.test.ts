// What the objects of each kind become when they are submitted.
import { expect, test } from "vitest";
import { readConfig } from "../../src/formats/config.ts";
import { checkJob } from "../../src/formats/jobs/convert.ts";
import { withDescribed } from "../../src/formats/kinds/index.ts";
import { batchJob, convert, object, template, yaml } from "./convert.ts";

const cpu = (amount: number) => template({ resources: { requests: { cpu: amount } } });
const rayJob = (spec = {}, worker = {}, cluster = {}) =>
  object("ray.io/v1", "RayJob", {
    rayClusterSpec: {
      headGroupSpec: { template: cpu(1) },
      workerGroupSpecs: [{ groupName: "w", template: cpu(2), ...worker }],
      ...cluster,
    },
    submissionMode: "HTTPMode",
    ...spec,
  });
const spark = (spec: object) =>
  object("sparkoperator.k8s.io/v1beta2", "SparkApplication", { driver: {}, executor: {}, ...spec });
const kubeflow = (version: string, kind: string, field: string, ...roles: string[]) =>
  object(`kubeflow.org/${version}`, kind, {
    [field]: Object.fromEntries(roles.map((role) => [role, { template: cpu(1) }])),
  });
const trainJob = (trainer: object) =>
  object("trainer.kubeflow.org/v1alpha1", "TrainJob", { runtimeRef: { name: "it" }, trainer });
const runtimeJob = (name: string, step: string, pod: object) => ({
  name,
  template: { metadata: { labels: { "trainer.kubeflow.org/trainjob-ancestor-step": step } }, spec: { template: pod } },
});
const runtime = (...replicatedJobs: object[]) =>
  object("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", {
    mlPolicy: { numNodes: 4 },
    template: { spec: { replicatedJobs } },
  });
const node = runtimeJob(
  "node",
  "trainer",
  template({ name: "node", resources: { requests: { cpu: 1, memory: "1Gi" } } }),
);
const appWrapper = (...components: object[]) => object("workload.codeflare.dev/v1beta2", "AppWrapper", { components });
const cronJob = (spec: object, metadata = {}) =>
  object("batch/v1", "CronJob", { schedule: "@daily", jobTemplate: { metadata, spec } });

/** The groups as the server derives them from what the command line sends. */
function sizesOf(input: object) {
  const { groups } = checkJob(convert(input).values[0]).manifest.spec;
  return groups.map(({ name, replicas, minReplicas, resources }) =>
    [name, minReplicas ? `${minReplicas}-${replicas}` : replicas, ...Object.values(resources)].join(" "),
  );
}

test.each([
  ["minReplicas raises replicas", rayJob({}, { replicas: 1, minReplicas: 3 }), ["head 1 1", "w 3 2 256Mi"]],
  ["maxReplicas lowers them", rayJob({}, { replicas: 9, maxReplicas: 2, numOfHosts: 2 }), ["head 1 1", "w 4 2 256Mi"]],
  ["a suspended group has none", rayJob({}, { replicas: 2, suspend: true }), ["head 1 1"]],
  ["Ray's submitter is a pod", rayJob({ submissionMode: undefined }), ["head 1 1", "submitter 1 0.5 200Mi"]],
  ["or a sidecar", rayJob({ submissionMode: "SidecarMode" }), ["head 1 1.5 200Mi"]],
  [
    "as its autoscaler is",
    rayJob({}, { replicas: 3, minReplicas: 1 }, { enableInTreeAutoscaling: true }),
    ["head 1 1.5 512Mi", "w 1-3 2 256Mi"],
  ],
  [
    "a PyTorch worker's init container counts",
    kubeflow("v1", "PyTorchJob", "pytorchReplicaSpecs", "Master", "Worker"),
    ["master 1 1", "worker 1 1 10Mi"],
  ],
  ["and it has none without a master", kubeflow("v1", "PyTorchJob", "pytorchReplicaSpecs", "Worker"), ["worker 1 1"]],
  [
    "the older MPIJob's launcher has one",
    kubeflow("v1", "MPIJob", "mpiReplicaSpecs", "Launcher"),
    ["launcher 1 1 512Mi 5Gi"],
  ],
  ["and the newer one's has none", kubeflow("v2beta1", "MPIJob", "mpiReplicaSpecs", "Launcher"), ["launcher 1 1"]],
  ["Spark has two executors by default", spark({}), ["driver 1 1 1408Mi", "executor 2 1 1408Mi"]],
  [
    "Python's memory is for Python alone, and off-heap memory only if it is on",
    spark({ type: "Scala", sparkConf: { "spark.executor.pyspark.memory": "1g", "spark.memory.offHeap.size": "1g" } }),
    ["driver 1 1 1408Mi", "executor 2 1 1408Mi"],
  ],
  [
    "Spark's settings count as its fields do",
    spark({
      executor: { template: { spec: { containers: [{ name: "own" }, ...cpu(1).spec.containers] } } },
      sparkConf: {
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.minExecutors": "3",
        "spark.kubernetes.executor.request.cores": "500m",
        "spark.executor.memoryOverheadFactor": "1",
        "spark.executor.resource.gpu.vendor": "nvidia.com",
        "spark.executor.resource.gpu.amount": "1",
      },
    }),
    ["driver 1 1 1408Mi", "executor 3 1.5 2Gi 1"],
  ],
  [
    "a TrainJob alone has its own nodes",
    trainJob({ numNodes: 2, resourcesPerNode: { limits: { cpu: 3 } } }),
    ["node 2 3"],
  ],
  [
    "and with its runtime all of that one's jobs",
    [
      trainJob({ resourcesPerNode: { requests: { cpu: 3 } } }),
      runtime(runtimeJob("load", "dataset-initializer", cpu(1)), node),
    ],
    ["load 1 1", "node 4 3 1Gi"],
  ],
  [
    "a LeaderWorkerSet needs one unit",
    object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", {
      replicas: 2,
      leaderWorkerTemplate: { size: 3, leaderTemplate: cpu(1), workerTemplate: cpu(2) },
    }),
    ["leader 1-2 1", "worker 2-4 2"],
  ],
  [
    "an AppWrapper has the pods that it wraps or declares",
    appWrapper(
      { template: batchJob({ parallelism: 2, template: cpu(1) }) },
      { template: object("v1", "Service", {}) },
      {
        template: object("example.com/v1", "Set", { parts: [cpu(2)] }),
        podSets: [{ replicas: 3, path: "template.spec.parts[0]" }],
      },
    ),
    ["main 2 1", "main-2 3 2"],
  ],
  ["a schedule has none", cronJob({ template: cpu(1) }), ["main 1 0"]],
])("%s", (_, input, expected) => {
  expect(sizesOf(input)).toEqual(expected);
});

test("each run of a schedule keeps its own TTL and gang, and is not left suspended", () => {
  const labels = { "kueue.x-k8s.io/queue-name": "team" };
  const { spec, warnings } = convert(
    cronJob({ suspend: true, ttlSecondsAfterFinished: 5, template: cpu(1) }, { labels }),
  );
  expect([spec.queue, spec.ttl, warnings]).toEqual(["team", undefined, []]);
  expect(spec.object.spec.jobTemplate).toEqual({
    metadata: { annotations: { "muster.dev/gang-size": "all" } },
    spec: { ttlSecondsAfterFinished: 5, template: cpu(1) },
  });
});

test.each([
  [
    cronJob({ parallelism: "many", template: cpu(1) }),
    /^in.yaml:\d+:\d+: spec.jobTemplate.spec.parallelism: must be a whole number/,
  ],
  [batchJob({}, { annotations: { "muster.dev/gang-size": "most" } }), /annotation muster.dev\/gang-size: "most"/],
  [trainJob({ resourcesPerNode: { limits: { cpu: "lots" } } }), /spec.trainer.resourcesPerNode.limits.cpu/],
  [[trainJob({}), runtime()], /spec.runtimeRef: in the template of that runtime, it has no replicatedJobs/],
  [appWrapper({ template: trainJob({}) }), /a wrapped TrainJob would pass the queue by/],
  [appWrapper({ template: object("v1", "Service", {}) }), /spec.components: asks for no pods/],
])("a fault in an inner object is told where it stands: %#", (input, cause) => {
  expect(() => convert(input)).toThrow(cause);
});

const described = {
  apiVersion: "example.com/v1",
  kind: "Flow",
  plural: "flows",
  roles: [{ at: "spec.stages.*", replicas: "size" }],
  status: { states: {} },
};
const configOf = (...jobKinds: object[]) =>
  readConfig({ name: "c.yaml", bytes: Buffer.from(yaml({ jobKinds })) }).value;

test("a kind that the configuration describes is read as a built-in one is", () => {
  const kinds = withDescribed(configOf({ ...described, queue: "spec.pool", minAvailable: "spec.least" }).jobKinds);
  const flow = object("example.com/v1", "Flow", {
    pool: "team",
    least: 2,
    stages: { map: { size: 3, template: cpu(2) } },
  });
  expect(convert(flow, { kinds }).spec).toMatchObject({
    queue: "team",
    groups: [{ name: "map", replicas: 3, minReplicas: 2, resources: { cpu: "2" } }],
  });
});

test.each([
  [[described, described], /^c.yaml:\d+:\d+: .*Flow is a known kind already/],
  [[{ ...described, suspend: "spec..paused" }], /^c.yaml:\d+:\d+: .*joined by dots/],
])("a fault in a description names its line: %#", (kinds, cause) => {
  expect(() => configOf(...kinds)).toThrow(cause);
});
