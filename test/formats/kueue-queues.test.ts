import { expect, test } from "vitest";
import { convert, object } from "./convert.ts";

const kueue = (kind: string, name: string, spec: object, namespace?: string) =>
  object("kueue.x-k8s.io/v1beta2", kind, spec, { name, namespace });
const flavor = (name: string, spec = {}) => kueue("ResourceFlavor", name, spec);
const group = (flavors: Record<string, object[]>) => ({
  flavors: Object.entries(flavors).map(([name, resources]) => ({ name, resources })),
});
const clusterQueue = (name: string, groups: object[], more = {}) =>
  kueue("ClusterQueue", name, { namespaceSelector: {}, resourceGroups: groups, ...more });
const cpu = (nominalQuota: number, limits = {}) => [{ name: "cpu", nominalQuota, ...limits }];

test("a ClusterQueue gives out what it covers, and one with no quota nothing", () => {
  const resources = [...cpu(9), { name: "nvidia.com/gpu", nominalQuota: 0 }, { name: "pods", nominalQuota: 5 }];
  const { specs, warned } = convert([
    flavor("any"),
    clusterQueue("a", [group({ any: resources })]),
    clusterQueue("b", []),
  ]);
  const quota = { cpu: "9", gpu: "0", pods: "5" };
  const rest = { preemption: "none", access: { namespaceSelectors: [{}] } };
  expect(specs).toEqual({
    a: { min: quota, max: quota, resources: ["cpu", "gpu", "pods"], ...rest },
    b: { resources: [], ...rest },
  });
  expect(warned).toEqual([]);
});

test("a cohort pools its members' quotas, of which they lend and borrow as their limits say", () => {
  const { specs, warned } = convert([
    flavor("any"),
    kueue("Cohort", "lab", { parentName: "site", resourceGroups: [group({ any: cpu(2, { lendingLimit: 3 }) })] }),
    clusterQueue("a", [group({ any: cpu(4, { borrowingLimit: 1, lendingLimit: 1 }) })], {
      cohortName: "lab",
      preemption: { reclaimWithinCohort: "Any" },
    }),
    clusterQueue("b", [group({ any: cpu(8) })], { cohort: "site", fairSharing: { weight: "500m" } }),
    kueue("LocalQueue", "main", { clusterQueue: "a" }, "x"),
    kueue("LocalQueue", "main", { clusterQueue: "a" }, "y"),
  ]);
  const closed = { namespaceSelectors: [] };
  expect(specs.site).toEqual({
    min: { cpu: "14" },
    max: { cpu: "14" },
    resources: ["cpu"],
    preemptsWithin: true,
    access: closed,
  });
  expect(specs["site.lab"]).toEqual({
    min: { cpu: "6" },
    keep: { cpu: "3" },
    priority: { fence: false },
    access: closed,
  });
  expect(specs).toMatchObject({
    "site.lab.a": { min: { cpu: "4" }, max: { cpu: "5" }, keep: { cpu: "3" }, preemption: "reclaim" },
    "site.b": { weight: 0.5 },
    "site.lab.a.x_main": { namespace: "x", priority: { fence: false }, aliases: ["x/main"] },
    "site.lab.a.y_main": { namespace: "y", aliases: ["y/main"] },
  });
  expect([specs["site.b"].max, warned]).toEqual([undefined, []]);
});

test("a Cohort that is given without its members leaves them nothing to borrow without bound", () => {
  const { spec, warned } = convert(kueue("Cohort", "lab", {}));
  expect([spec.resources, warned]).toEqual([[], ["metadata.name"]]);
});

test("flavors become node groups, with a quota each where a resource has several", () => {
  const taint = { key: "spot", value: "true", effect: "NoSchedule" };
  const memory = [{ name: "memory", nominalQuota: "1Gi" }];
  const { specs, warned } = convert([
    flavor("spot", {
      nodeLabels: { type: "spot" },
      nodeTaints: [taint],
      tolerations: [{ key: "old", operator: "Exists" }],
    }),
    flavor("firm"),
    flavor("ram"),
    clusterQueue("a", [group({ spot: cpu(4, { lendingLimit: 1 }), firm: cpu(2, { borrowingLimit: 0 }) })], {
      cohortName: "lab",
    }),
    clusterQueue("b", [group({ ram: memory })], { cohortName: "lab" }),
  ]);
  const spot = {
    name: "spot",
    nodes: { matchLabels: { type: "spot" } },
    taints: [taint],
    tolerations: [{ key: "old", operator: "Exists" }],
  };
  expect(specs["lab.a"].nodeGroups).toEqual([
    { ...spot, resources: ["cpu"], min: { cpu: "4" }, keep: { cpu: "3" } },
    { name: "firm", resources: ["cpu"], min: { cpu: "2" }, max: { cpu: "2" } },
  ]);
  expect(specs.lab.nodeGroups).toMatchObject([
    { name: "spot", max: { cpu: "4" } },
    { name: "firm", max: { cpu: "2" } },
  ]);
  expect([specs["lab.b"].nodeGroups, warned]).toEqual([[], []]);
});

test.each([
  [{ withinClusterQueue: "LowerPriority" }, "all", "none"],
  [{ reclaimWithinCohort: "LowerPriority" }, "reclaim", "lowerPriority"],
  [{ withinClusterQueue: "LowerPriority", reclaimWithinCohort: "Any" }, "all", undefined],
])("a ClusterQueue displaces only what it says: %j", (policies, preemption, reclaimFrom) => {
  const { specs } = convert(clusterQueue("a", [], { cohortName: "lab", preemption: policies }));
  expect([specs["lab.a"].preemption, specs["lab.a"].reclaimFrom]).toEqual([preemption, reclaimFrom]);
});

test("a quota that no pod can request is warned of", () => {
  const credits = group({ any: [{ name: "cpu_credits", nominalQuota: 1 }] });
  expect(convert([flavor("any"), clusterQueue("a", [credits])]).warnings).toEqual([
    expect.stringContaining("limits nothing"),
  ]);
});

test("a selector is carried over, and with none no namespace is admitted", () => {
  const namespaceSelector = { matchExpressions: [{ key: "team", operator: "In", values: ["a", "b"] }] };
  expect(convert(clusterQueue("a", [], { namespaceSelector })).spec.access).toEqual({
    namespaceSelectors: [namespaceSelector],
  });
  const { spec, warned } = convert(kueue("ClusterQueue", "a", {}));
  expect([spec.access, warned]).toEqual([{ namespaceSelectors: [] }, ["spec.namespaceSelector"]]);
});

test.each([
  [
    clusterQueue("a", [], { admissionChecks: ["x"] }),
    "in.yaml:8:3: spec.admissionChecks: Muster runs no admission checks",
  ],
  [
    clusterQueue("a", [], { admissionChecksStrategy: { admissionChecks: [{ name: "x" }] } }),
    "in.yaml:9:5: spec.admissionChecksStrategy",
  ],
  [clusterQueue("a", [], { preemption: { withinClusterQueue: "never" } }), 'did you mean "Never"?'],
  [clusterQueue("a", [], { namespaceSelector: { team: "a" } }), /^in.yaml:7:5: unknown field "team"/],
  [clusterQueue("a", [{ coveredResources: ["memory"], ...group({ any: cpu(1) }) }]), "is not in coveredResources"],
  [flavor("f", { nodeTaints: [{ key: "a", effect: "Never" }] }), /^in.yaml:8:7: /],
])("what cannot be carried over is refused at its line: %#", (manifest, message) => {
  expect(() => convert(manifest)).toThrow(message);
});
