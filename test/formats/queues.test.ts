import { expect, test } from "vitest";
import { convert, object } from "./convert.ts";

const volcano = (name: string, spec: object, annotations?: object) =>
  object("scheduling.volcano.sh/v1beta1", "Queue", spec, { name, annotations });
const kueue = (kind: string, name: string, spec: object, namespace?: string) =>
  object("kueue.x-k8s.io/v1beta2", kind, spec, { name, namespace });

test("Volcano's queues become a tree, by parent or by annotation", () => {
  const { specs, warned } = convert([
    volcano("leaf", {
      parent: "team",
      deserved: { cpu: 2, "nvidia.com/gpu": 1 },
      capability: { memory: 2048, pods: 9 },
    }),
    { ...volcano("team", { parent: "root", priority: 2, weight: 3, reclaimable: false }), status: { state: "Closed" } },
    volcano("web", { weight: 1 }, { "volcano.sh/hierarchy": "root/eng/web", "volcano.sh/hierarchy-weights": "1/2/8" }),
  ]);
  expect(specs).toEqual({
    "team.leaf": {
      min: { cpu: "2", gpu: "1" },
      max: { memory: "2Ki", pods: "9" },
      reclaimable: true,
      aliases: ["leaf"],
    },
    team: { priority: { offset: 2 }, weight: 3, reclaimable: false, state: "closed" },
    eng: { weight: 2 },
    "eng.web": { weight: 8, aliases: ["web"] },
  });
  expect(warned).toEqual([]);
});

test("a fault points at the line that it came from", () => {
  expect(() => convert(volcano("q", { weight: 1, deserved: { cpu: 4 }, capability: { cpu: 2 } }))).toThrow(
    "in.yaml:8:5: spec.min.cpu: is more than max (2)",
  );
  expect(() => convert([volcano("a", { parent: "b" }), volcano("b", { parent: "a" })])).toThrow(
    "would be above itself",
  );
  const loop = [kueue("Cohort", "a", { parentName: "b" }), kueue("Cohort", "b", { parentName: "a" })];
  expect(() => convert(loop)).toThrow("would be above itself");
});

test("an ElasticQuota is the default queue of its namespace", () => {
  const quota = object(
    "scheduling.x-k8s.io/v1alpha1",
    "ElasticQuota",
    { min: { cpu: 1 }, max: { cpu: 6 } },
    { namespace: "ns" },
  );
  expect(convert(quota).spec).toMatchObject({
    min: { cpu: "1" },
    max: { cpu: "6" },
    namespace: "ns",
    aliases: ["ns/default"],
  });
});

const YUNIKORN = `partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: Ads
            maxapplications: 5
            resources: {guaranteed: {vcore: 500m, memory: 1G}, max: {vcore: 8}}
            limits:
              - {users: ["*"], maxresources: {vcore: 2}}
              - {users: [ann], maxapplications: 1}
            queues: [{name: video, submitacl: ann}]
  - name: gpu
    queues: [{name: test}]
`;

test("YuniKorn's file is read alone or inside its ConfigMap", () => {
  const { specs, warned } = convert(YUNIKORN);
  const policy = { preemption: "reclaim", reclaimFrom: "lowerOrEqualPriority" };
  const priority = { fence: false };
  expect(specs).toEqual({
    default: { state: "closed", allQueues: { placement: [{ queue: "$named" }] } },
    ads: {
      ...policy,
      priority,
      min: { cpu: "0.5", memory: "1G" },
      max: { cpu: "8" },
      maxRunningJobs: 5,
      perUser: { max: { cpu: "2" } },
      limits: [{ for: ["ann"], maxRunningJobs: 1 }],
      aliases: ["Ads"],
    },
    "ads.video": { priority, aliases: ["Ads.video"] },
    gpu: { ...policy, access: { submit: [], namespaces: [] } },
    "gpu.test": { priority },
  });
  expect(warned).toEqual(["partitions[0].queues", "partitions[1].name", "partitions[1].queues"]);
  const data = { "queues.yaml": YUNIKORN, "log.level": "INFO" };
  const wrapped = convert({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "yunikorn-configs" }, data });
  expect([wrapped.specs, wrapped.warned]).toEqual([specs, [...warned, "data.log.level"]]);
  expect(wrapped.warnings[1]).toMatch(/^in.yaml:6:3: queues.yaml:14:5: /);
});

test("a cohort of one is likely a part of one", () => {
  expect(convert(kueue("ClusterQueue", "a", { cohortName: "lab", namespaceSelector: {} })).warned).toEqual([
    "spec.cohortName",
  ]);
});

test("submit leaves queues out, and says so", () => {
  expect(() => convert(volcano("q", {}), { onlyJobs: true })).toThrow(
    /use "muster apply"\nin.yaml:1:1: there is no job/,
  );
});

test.each([
  [volcano("q", { capabilty: { cpu: 1 } }), 'in.yaml:6:3: spec.capabilty: is unknown; did you mean "capability"?'],
  [volcano("q", { parnet: "a" }), 'did you mean "parent"?'],
  [{ queues: [{ name: "a", properties: { "priority.offset": "high" } }] }, "must be a whole number"],
  [{ queues: [{ name: "a", properties: { "preemption.delay": "soon" } }] }, "must be a duration"],
  [{ queues: [{ name: "a", maxResources: { vcore: 1 } }] }, 'did you mean "maxresources"?'],
  [{ queues: [{ name: "a", max: { vcore: 1 } }] }, "queues[0].max: does not belong here"],
  [volcano("q", { weight: "2" }), "spec.weight: must be a whole number, 0 or more; write 2 without quotes"],
  [volcano("q", { reclaimable: "true" }), "spec.reclaimable: must be true or false; write true without quotes"],
  [volcano("my q", {}, { "volcano.sh/hierarchy": "root/q" }), 'in.yaml:4:3: metadata.name: "my q" cannot name a queue'],
  [kueue("LocalQueue", "my q", { clusterQueue: "a" }), 'in.yaml:4:3: metadata.name: "my q" cannot name a queue'],
  [{ partitions: [{ queues: [{ name: "a#1" }] }] }, 'partitions[0].queues[0].name: "a#1" cannot name a queue'],
])("a fault is told of the field that was written: %#", (manifest, message) => {
  expect(() => convert(manifest)).toThrow(message);
});
