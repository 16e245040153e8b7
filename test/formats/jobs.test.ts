import { describe, expect, test } from "vitest";
import { checkJob } from "../../src/formats/jobs/convert.ts";
import { batchJob, convert, object, pytorchJob, task, template, volcanoJob } from "./convert.ts";

const LOCAL = { clusters: ["local"] };

describe("an object", () => {
  test("its groups are what its pods ask for", () => {
    const worker = template(
      { resources: { requests: { cpu: "500m", memory: 1048576 }, limits: { cpu: 4, "nvidia.com/gpu": 2 } } },
      {
        initContainers: [
          { name: "side", restartPolicy: "Always", resources: { requests: { cpu: 1 } } },
          { name: "unpack", resources: { requests: { memory: "1Gi" } } },
        ],
      },
    );
    const { spec, warnings } = convert(pytorchJob(worker));
    expect(spec.groups).toEqual([
      { name: "master", replicas: 1, image: "img", resources: { cpu: "0" } },
      { name: "worker", replicas: 3, image: "img", resources: { cpu: "1.5", memory: "1Gi", gpu: "2" } },
    ]);
    expect([spec.object, warnings]).toEqual([pytorchJob(worker), []]);
  });

  test("Spark's memory is in Java's units, with its overhead", () => {
    const spark = object("sparkoperator.k8s.io/v1beta2", "SparkApplication", {
      type: "Python",
      driver: { memory: "512m", coreRequest: "200m" },
      executor: { cores: 2, memory: "10g", gpu: { name: "nvidia.com/gpu", quantity: 1 } },
      dynamicAllocation: { enabled: true, minExecutors: 2, maxExecutors: 9 },
      batchSchedulerOptions: { queue: "root.etl" },
    });
    expect(convert(spark).spec).toMatchObject({
      queue: "etl",
      groups: [
        { name: "driver", replicas: 1, resources: { cpu: "0.2", memory: "896Mi" } },
        { name: "executor", replicas: 2, resources: { cpu: "2", memory: "14Gi", gpu: "1" } },
      ],
    });
  });

  test("what kubectl prints can be submitted anew", () => {
    const labels = { "batch.kubernetes.io/controller-uid": "u", "job-name": "it", team: "a" };
    const pod = { metadata: { labels }, ...template() };
    const printed = {
      ...batchJob(
        { selector: { matchLabels: labels }, suspend: true, ttlSecondsAfterFinished: 90, template: pod },
        {
          uid: "u",
          resourceVersion: "7",
          labels: { ...labels, "kueue.x-k8s.io/queue-name": "q" },
          annotations: { "kubectl.kubernetes.io/last-applied-configuration": "{}" },
          finalizers: ["example.com/hold"],
        },
      ),
      status: { succeeded: 1 },
    };
    const { spec, warned } = convert({ apiVersion: "v1", kind: "List", metadata: {}, items: [printed] });
    expect(spec).toMatchObject({ queue: "q", ttl: "1m30s", gang: "none" });
    const kept = { labels: { team: "a" } };
    expect(spec.object).toEqual(
      batchJob(
        { template: { metadata: kept, ...template() } },
        { ...kept, annotations: { "muster.dev/gang-size": "all" } },
      ),
    );
    expect(warned).toEqual(["metadata.finalizers"]);
  });

  test("a file is read as kubectl reads it, and what stands beside the job is named", () => {
    const { values, spec, warnings } = convert([
      "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}",
      `apiVersion: batch/v1
kind: Job
metadata: {generateName: pi-}
spec:
  template:
    spec:
      enableServiceLinks: no
      volumes: [{name: v, secret: {defaultMode: 0644}}]
      initContainers:
      - &shared {name: a, image: img, env: [{name: V, value: 1.10}]}
      containers:
      - <<: *shared
        command: [
        sleep, 010]
        args: ["
          one
        "]`,
    ]);
    expect(values.map(({ metadata }) => metadata.name)).toEqual(["pi"]);
    expect(spec.object.spec.template.spec).toMatchObject({
      enableServiceLinks: false,
      volumes: [{ secret: { defaultMode: 420 } }],
      containers: [{ image: "img", env: [{ value: "1.10" }], command: ["sleep", "010"], args: [" one "] }],
    });
    expect(warnings).toEqual([
      expect.stringMatching(/^in.yaml:2:1: kind: ConfigMap settings .* create it with kubectl$/),
    ]);
  });

  test("groups that a client wrote are replaced", () => {
    const groups = [{ name: "cheap", image: "img", resources: { cpu: 0 } }];
    const worker = template({ resources: { limits: { "nvidia.com/gpu": 8 } } });
    const { manifest } = checkJob({
      metadata: { name: "a" },
      spec: { priority: 3, groups, object: pytorchJob(worker) },
    });
    expect(manifest.spec).toMatchObject({ priority: 3, groups: [{ name: "master" }, { resources: { gpu: "8" } }] });
    const printed = { metadata: { name: "a", source: {} }, spec: { ...manifest.spec, gracePeriod: "30s" }, status: {} };
    expect(checkJob(printed).manifest.spec).toEqual(manifest.spec);
    const carrying = (spec: object) => () => checkJob({ metadata: { name: "a" }, spec });
    expect(carrying({ object: object("rbac.authorization.k8s.io/v1", "Role", {}) })).toThrow("Role is not a job");
    expect(carrying({ object: pytorchJob(), retries: 1 })).toThrow("spec.retries: does not apply");
  });
});

const withAnnotations = (annotations: object) => ({ template: { metadata: { annotations }, ...template() } });
const withTaskGroups = (marks: object) => {
  const all = { "task-groups": '[{"name": "a", "minMember": 1, "minResource": {}}]', ...marks };
  return withAnnotations(
    Object.fromEntries(Object.entries(all).map(([key, value]) => [`yunikorn.apache.org/${key}`, value])),
  );
};

test("YuniKorn's task groups make a gang", () => {
  const annotations = {
    "yunikorn.apache.org/task-groups": '[{"name": "a", "minMember": 2, "minResource": {"cpu": 1}}]',
    "yunikorn.apache.org/schedulingPolicyParameters": "placeholderTimeoutInSeconds=60 gangSchedulingStyle=Hard",
  };
  expect(convert(batchJob({ parallelism: 3, ...withAnnotations(annotations) })).spec).toMatchObject({
    gang: "hard",
    gangTimeout: "1m",
    groups: [{ replicas: 3, minReplicas: 2 }],
  });
});

test.each([
  [batchJob({ parallelism: "3" }), {}, "spec.parallelism: must be a whole number"],
  [batchJob({ template: { spec: {} } }), {}, "spec.template.spec.containers: is required"],
  [
    batchJob({ template: template({ resources: { limits: { cpu: "two" } } }) }),
    {},
    'limits.cpu: "two" is not a quantity',
  ],
  [batchJob({ template: template({}, { nodeName: "n" }) }), {}, "nodeName: would pass the queue by"],
  [batchJob({}, { labels: { "muster.dev/job": "j" } }), {}, "muster.dev/job: is set by Muster"],
  [batchJob(withAnnotations({ "yunikorn.apache.org/task-groups": "[{" })), {}, "task-groups: it is not JSON"],
  [batchJob(withTaskGroups({ schedulingPolicyParameters: "gangSchedulingStyle=hard" })), {}, 'needs "Hard" or "Soft"'],
  [batchJob(withTaskGroups({ "task-group-name": "b" })), {}, 'there is no task group "b"'],
  [batchJob(withTaskGroups({ "task-groups": '[{"name": "a", "minMember": 1}]' })), {}, '"a" has no minResource'],
  [batchJob(withAnnotations({ "muster.dev/gang": "g" })), {}, "needs muster.dev/gang-size"],
  [{ ...batchJob(), apiVersion: "batch/v2" }, {}, "apiVersion: a Job must be batch/v1"],
  [object("kubeflow.org/v1", "TFJob", { replicaSpecs: {} }), {}, "spec.tfReplicaSpecs: is required"],
  [object("apps/v1", "DaemonSet", {}), {}, "kind: DaemonSet it is not a job"],
  [object("v1", "Pod", template().spec, { labels: { "kueue.x-k8s.io/pod-group-name": "g" } }), {}, "total-count"],
  [[batchJob(), { ...batchJob(), kind: "job" }], {}, 'did you mean "Job"?'],
  [pytorchJob(), LOCAL, "kind: a PyTorchJob needs its operator"],
  [batchJob({ template: template() }), LOCAL, "command: is required on local"],
  [
    batchJob({ template: template({}, { initContainers: [{ name: "i" }] }) }),
    LOCAL,
    "initContainers: cannot run on local",
  ],
])("a refusal names its line and field: %#", (manifest, options, cause) => {
  expect(() => convert(manifest, options)).toThrow(cause);
  expect(() => convert(manifest, options)).toThrow(/^in.yaml:\d+:\d+: /);
});

test("a small file cannot become a vast job", () => {
  const env = Array.from({ length: 40 }, (_, at) => ({ name: `V${at}`, value: `x$(V${at - 1})$(V${at - 1})` }));
  expect(() => convert(batchJob({ template: template({ command: ["true"], env }) }), LOCAL)).toThrow("is too long");
  expect(() => convert(volcanoJob({ plugins: { svc: [] }, tasks: [task("a", 1e9)] }))).toThrow(
    "replicas: must be at most",
  );
});
