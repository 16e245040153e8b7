// What stands in a file beside a job, and what the job says in other schedulers' words.
import { expect, test } from "vitest";
import { checkJob } from "../../src/formats/jobs/convert.ts";
import { batchJob, convert, object, pytorchJob, task, template, volcanoJob } from "./convert.ts";

const configMap = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { a: "b" } });
const service = (name: string, spec: object) => object("v1", "Service", spec, { name });
const marked = (metadata: object, spec = {}) => ({ metadata, ...template({}, spec) });

test("a job carries the ConfigMaps that it names and the Services that select it, and the rest is named", () => {
  const peers = service("peers", { clusterIP: "None", selector: { "job-name": "it" } });
  const { spec, warnings } = convert([
    configMap("used"),
    configMap("unused"),
    peers,
    service("others", { selector: { app: "web" } }),
    service("public", { type: "LoadBalancer", selector: { "job-name": "it" } }),
    batchJob({ template: template({ envFrom: [{ configMapRef: { name: "used" } }] }) }),
  ]);
  expect(spec.companions).toEqual([configMap("used"), peers]);
  expect(warnings.map((warning) => /kind: \w+ (\w+)/.exec(warning)[1])).toEqual(["unused", "others", "public"]);
});

test.each([
  [service("s", { selector: {}, externalIPs: ["192.0.2.1"] }), "externalIPs"],
  [object("v1", "Secret", {}), "companions[0].kind"],
])("a client cannot have Muster make more than that: %#", (companion, cause) => {
  const spec = { object: batchJob(), companions: [companion] };
  expect(() => checkJob({ metadata: { name: "a" }, spec })).toThrow(cause);
});

test("a PodGroup beside a job gives its queue and gang, and its pods do not wait for one", () => {
  const pod = marked({ annotations: { "scheduling.k8s.io/group-name": "it" } });
  const group = object("scheduling.volcano.sh/v1beta1", "PodGroup", { minMember: 2, queue: "q" });
  const { values, spec, warned } = convert([group, batchJob({ parallelism: 3, template: pod })]);
  expect(warned).toEqual(["spec.template.metadata.annotations.scheduling.k8s.io/group-name"]);
  expect(spec.object.spec.template.metadata.annotations).toEqual({});
  expect(spec.object.metadata.annotations).toEqual({ "muster.dev/gang-size": "2" });
  const gang = { queue: "q", gang: "hard", groups: [{ replicas: 3, minReplicas: 2 }] };
  expect(checkJob(values[0]).manifest.spec).toMatchObject(gang);

  const alone = convert(pytorchJob(marked({ labels: { "scheduling.x-k8s.io/pod-group": "g" } })));
  expect(JSON.stringify(alone.spec.object)).not.toContain("pod-group");
  expect(alone.warnings).toEqual([expect.stringContaining("a gang of 4")]);
});

test.each([
  [{ "yunikorn.apache.org/app-id": "x" }, {}, "q"],
  [{ "spark-app-selector": "x" }, {}, "q"],
  [{}, { schedulerName: "yunikorn" }, "q"],
  [{}, {}, undefined],
])("a bare queue label beside %j and %j means what it would on a pod", (labels, spec, queue) => {
  expect(convert(batchJob({ template: marked({ labels: { queue: "q", ...labels } }, spec) })).spec.queue).toBe(queue);
});

test("an MPI job that mounts its own keys needs no plugin for them", () => {
  const own = template({ command: ["mpirun"], volumeMounts: [{ name: "keys", mountPath: "/root/.ssh" }] });
  expect(convert(volcanoJob({ plugins: { ssh: [] }, tasks: [task("a", 2, { template: own })] })).warned).toEqual([]);
});

test.each([
  [{}, "all", undefined],
  [{ "kueue.x-k8s.io/job-min-parallelism": "2" }, "2", 2],
])("a batch Job for Kueue is a gang, as it is through the webhook: %#", (annotations, size, minReplicas) => {
  const labels = { "kueue.x-k8s.io/queue-name": "team" };
  const { values, warned } = convert(batchJob({ parallelism: 3 }, { labels, annotations }));
  const { spec } = checkJob(values[0]).manifest;
  expect([spec.gang, spec.groups[0].minReplicas, warned]).toEqual(["hard", minReplicas, []]);
  expect(spec.object.metadata.annotations).toEqual({ ...annotations, "muster.dev/gang-size": size });
});
