// Admission of jobs that carry an object.
import { expect, test } from "vitest";
import { Catalog } from "../../src/control/clusters/catalog.ts";
import { admit } from "../../src/control/jobs/admission.ts";
import { kubernetesExecutor } from "../../src/executors/kubernetes/kind.ts";
import { ExecutorRegistry } from "../../src/executors/registry.ts";
import { checkJob } from "../../src/formats/jobs/convert.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { batchJob, object, pytorchJob, task, template, volcanoJob } from "../formats/convert.ts";

function admitted(job: object, queues: Record<string, object> = {}, isAdmin = false) {
  const catalog = new Catalog(new ExecutorRegistry([kubernetesExecutor]));
  catalog.clusters.set("east", { name: "east", spec: { executor: "kubernetes" } });
  for (const [name, spec] of Object.entries({ default: {}, ...queues })) catalog.queues.set(name, { name, spec });
  return admit(catalog, checkJob(job).manifest, { user: "ada", isAdmin, onOwnMachine: false });
}

const ray = (cluster: object) =>
  object("ray.io/v1", "RayJob", { rayClusterSpec: { headGroupSpec: { template: template() }, ...cluster } });

test.each([
  ["hostPath", pytorchJob(template({}, { volumes: [{ name: "v", hostPath: { path: "/" } }] }))],
  ["hostNamespaces", batchJob({ template: template({}, { hostPID: true }) })],
  ["serviceAccountName", pytorchJob(template({}, { serviceAccount: "root" }))],
  ["capabilities", pytorchJob(template({ securityContext: { capabilities: { add: ["SYS_ADMIN"] } } }))],
  ["privileged", ray({ autoscalerOptions: { securityContext: { privileged: true } } })],
  ["priorityClassName", volcanoJob({ priorityClassName: "high", tasks: [task("a", 1)] })],
  ["ownPodSpecs", object("argoproj.io/v1alpha1", "Workflow", { entrypoint: "main" })],
])("%s needs an admin, or the queue's word", (power, job) => {
  expect(() => admitted(job)).toThrow(`needs an admin, or "${power}" in the allow list`);
  expect(admitted(job, { default: { allow: [power] } }).spec.queue).toBe("default");
  expect(admitted(job, {}, true).spec.queue).toBe("default");
});

test("an object is made in its queue's namespace, whichever it names", () => {
  const { namespace, spec } = admitted(batchJob({}, { namespace: "kube-system" }), { default: { namespace: "team" } });
  expect([namespace, spec.object.metadata]).toEqual(["team", { name: "it" }]);
});

test("an alias is looked up in the object's namespace", () => {
  const queues = { a: { aliases: ["x/main"] }, b: { aliases: ["y/main"] } };
  const queueFor = (namespace?: string) =>
    admitted(batchJob({}, { namespace, labels: { "kueue.x-k8s.io/queue-name": "main" } }), queues).spec.queue;
  expect(["x", "y"].map(queueFor)).toEqual(["a", "b"]);
  expect(() => queueFor("z")).toThrow('unknown queue "main"');
  expect(() => queueFor()).toThrow('queue "main" could mean a or b');
});

test("no other way in takes an object with groups of its own", () => {
  const job = { kind: "Job", metadata: { name: "a" }, spec: { groups: [{ image: "img" }], object: batchJob() } };
  expect(() => validateManifest(job)).toThrow("spec.object");
});

test("an object is no sweep", () => {
  const job = { kind: "Job", metadata: { name: "a" }, spec: { object: batchJob(), matrix: { n: "1..2" } } };
  expect(() => checkJob(job)).toThrow('spec.matrix: does not apply to an "object"');
});
