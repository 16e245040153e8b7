import fc from "fast-check";
import { expect, it } from "vitest";
import { describeNode, podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { RandomCluster } from "../kubernetes/random-cluster.ts";
import { ClusterObjects, GPU } from "./cluster.ts";

const contextOf = (objects) => new ClusterObjects(objects).context;
const NAMES = { gpuResource: GPU, gpuModelLabel: "model" };
const node = (status, spec?) => ({ metadata: { name: "n", labels: { model: "h100" } }, spec, status });

it("reads a node's GPUs as devices, and its pod limit as a trait", () => {
  expect(describeNode(node({ allocatable: { cpu: "7500m", pods: "30", [GPU]: "2" } }), NAMES)).toEqual({
    name: "n",
    labels: { model: "h100" },
    capacity: { cpu: "7500m" },
    gpus: ["0", "1"].map((id) => ({ id, model: "h100" })),
    unreachable: false,
    traits: { maxTasks: 30, taints: [], cordoned: false },
  });
});

it.each([
  ["True", "it is cordoned", false, true],
  ["False", "it is not ready: why", false, false],
  ["Unknown", "it is not ready: why", true, false],
])("reads a cordoned node whose Ready is %s", (status, unschedulable, unreachable, cordoned) => {
  const cordon = node({ conditions: [{ type: "Ready", status, message: "why" }] }, { unschedulable: true });
  expect(describeNode(cordon, NAMES)).toMatchObject({ unschedulable, unreachable, traits: { cordoned } });
});

it.each([
  [{ pods: "many" }, 'it cannot be read: its pods, "many", is not a quantity'],
  [{ [GPU]: "1E" }, "it cannot be read: it has 1E nvidia.com/gpu, and the most is 4096"],
])("gives no work to a node with %j", (allocatable, unschedulable) => {
  expect(describeNode(node({ allocatable }), NAMES)).toEqual({ name: "n", capacity: {}, unschedulable });
});

it("finds no rules in what admission adds to every pod", () => {
  const tolerations = ["not-ready", "unreachable"].map((name) => ({
    key: `node.kubernetes.io/${name}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 300,
  }));
  const spec = { containers: [{ name: "main" }], tolerations, volumes: [{ name: "token", projected: {} }] };
  expect(podNeeds({ metadata: { uid: "1", namespace: "a" }, spec }, contextOf([])).needs).toStrictEqual({
    resources: new Map(),
    identity: { namespace: "a", labels: {} },
  });
});

const late = { kind: "StorageClass", metadata: { name: "late" }, volumeBindingMode: "WaitForFirstConsumer" };
const claim = (name, spec, metadata?) => ({
  kind: "PersistentVolumeClaim",
  metadata: { name, namespace: "default", uid: name, ...metadata },
  spec: { storageClassName: "late", accessModes: ["ReadWriteOnce"], ...spec },
});
const using = (...names) => names.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));

it("does not wait for a claim that is made along with the pod, or for one of a pod that is bound", () => {
  const context = contextOf([late, claim("draft", { storageClassName: undefined }, { uid: undefined })]);
  const ephemeral = [{ name: "own", ephemeral: { volumeClaimTemplate: { spec: { storageClassName: "late" } } } }];
  const read = (uid, spec) => podNeeds({ metadata: { name: "pod", uid }, spec: { containers: [], ...spec } }, context);
  expect(read(undefined, { volumes: using("draft") }).needs.rules).toEqual({
    claims: [{ claim: "default/draft", limit: "oneNode", reach: [] }],
  });
  expect(read(undefined, { volumes: ephemeral }).obstacle).toBeUndefined();
  expect(read("1", { volumes: ephemeral }).obstacle?.message).toBe('the claim "pod-own" does not exist');
  expect(read("1", { volumes: ephemeral, nodeName: "n" }).obstacle).toBeUndefined();
});

it("lets no malformed pod stop the scheduler", () => {
  const { objects, pods } = new RandomCluster("malformed", 100);
  const context = contextOf(objects);
  const paths = (value, path = []) =>
    Object.entries(value).flatMap(([key, inner]) => [
      [...path, key],
      ...(typeof inner === "object" ? paths(inner, [...path, key]) : []),
    ]);
  const junk = fc.constantFrom(null, undefined, -1, 1.5, true, "", "__proto__", [], [null], [[]], {}, { length: 1 });
  let obstacles = 0;
  const property = fc.property(fc.constantFrom(...pods), fc.nat(), junk, (original, pick, value) => {
    const pod = structuredClone(original);
    const all = paths(pod);
    const path = all[pick % all.length];
    path.slice(0, -1).reduce((parent, key) => parent[key], pod)[path.at(-1)] = value;
    const { needs, obstacle } = podNeeds(pod, context);

    const scheduler = new Scheduler();
    scheduler.setClusterOpen("c", true);
    for (const each of objects.filter(({ kind }) => kind === "Node").slice(0, 4))
      scheduler.setNode(new ClusterObjects(objects).spec("c", each));
    scheduler.addForeign({ cluster: "c", node: "node-1", shape: needs });
    const groups = [{ shape: needs, waiting: 2, together: 2 }];
    scheduler.setDemand({ job: "j", queue: "q", priority: 0, arrival: 0, clusters: ["c"], groups });
    const { placements } = scheduler.pass(10);
    const why = scheduler.explain("j");
    expect(placements.length === 0).toBe(why !== undefined);
    if (!obstacle) return;
    expect(why).toEqual(obstacle);
    if (obstacle.reason === "MalformedPod") obstacles++;
  });
  fc.assert(property, { numRuns: 2000 });
  expect(obstacles).toBeGreaterThan(200);
});
