import { expect, test } from "vitest";
import { convert, object } from "../formats/convert.ts";
import { ADA, rig } from "./rig.ts";

const kueue = (kind: string, name: string, spec: object, namespace?: string) =>
  object("kueue.x-k8s.io/v1beta2", kind, spec, { name, namespace });
const clusterQueue = (name: string, nominalQuota: number, cohortName?: string) => {
  const resourceGroups = [{ flavors: [{ name: "spot", resources: [{ name: "cpu", nominalQuota }] }] }];
  return kueue("ClusterQueue", name, { namespaceSelector: {}, cohortName, resourceGroups });
};
const local = (namespace: string, to = "a") => kueue("LocalQueue", "main", { clusterQueue: to }, namespace);
const volcano = (name: string, spec = {}) => object("scheduling.volcano.sh/v1beta1", "Queue", spec, { name });
const kai = (name: string, parentQueue?: string) => object("scheduling.run.ai/v2", "Queue", { parentQueue }, { name });

/** Each argument of `apply` is one call, of one object or several. */
async function siteOf() {
  const site = await rig(8);
  const apply = async (...calls) => {
    for (const call of calls) await site.apply(...convert(call).values);
  };
  const names = async () =>
    (await site.control.reads.queues(ADA, { limit: 99 })).items.map(({ metadata }) => metadata.name);
  return { site, apply, names };
}

test.each([
  [clusterQueue("a", 2, "lab"), local("x"), local("y")],
  [local("x"), clusterQueue("a", 2, "lab"), local("y")],
  [local("x"), local("y"), clusterQueue("a", 2, "lab")],
])("LocalQueues in files of their own come under their ClusterQueue: order %#", async (...files) => {
  const { site, apply, names } = await siteOf();
  await apply(...files, ...files, files);
  await site.restart();
  expect(await names()).toEqual(["default", "lab", "lab.a", "lab.a.main", "lab.a.y_main"]);
  await site.submit("it", { queue: "lab.a.y_main", replicas: 4, gang: "none" });
  expect(site.running("it")).toHaveLength(2);
});

test("a queue is closed until its parent is applied", async () => {
  const { site, apply } = await siteOf();
  await apply(local("x"));
  await expect(site.submit("it", { queue: "main" })).rejects.toThrow("queue a");
  await apply(clusterQueue("a", 2));
  await site.submit("it", { queue: "main" });
  expect(site.running("it")).toHaveLength(1);
});

test.each([
  [kai("leaf", "team"), kai("team", "org"), kai("org")],
  [kai("leaf", "team"), kai("org"), kai("team", "org")],
  [kai("leaf", "team"), [kai("team", "org"), kai("org"), kai("leaf", "team")], kai("org")],
  [kai("team", "org"), kai("org"), kai("leaf", "team")],
  [volcano("org"), volcano("team", { parent: "org" }), volcano("leaf", { parent: "team" })],
  [volcano("team", { parent: "org" }), volcano("leaf", { parent: "team" }), volcano("org")],
])("a tree comes together in any order: %#", async (...files) => {
  const { site, apply, names } = await siteOf();
  await apply(...files);
  expect(await names()).toEqual(["default", "org", "org.team", "org.team.leaf"]);
  expect(site.control.reads.queue("org.team.leaf").status.state).toBe("Open");
});

test("a queue follows a parent that the same call moves", async () => {
  const { apply, names } = await siteOf();
  await apply(kai("team", "org"), [kai("leaf", "team"), kai("org", "site")]);
  expect(await names()).toEqual(["default", "site", "site.org", "site.org.team", "site.org.team.leaf"]);
});

test("a child's annotations give its parent a weight, and take no limit from it", async () => {
  const { site, apply } = await siteOf();
  const annotations = { "volcano.sh/hierarchy": "root/eng/web", "volcano.sh/hierarchy-weights": "1/2/8" };
  const web = { ...volcano("web"), metadata: { name: "web", annotations } };
  await apply(web, volcano("eng", { capability: { cpu: 1 } }), web);
  expect(site.control.reads.queue("eng").spec).toMatchObject({ weight: 2, max: { cpu: "1" } });
});

test("a parent that was stored without its origin is found by name, and its child keeps its namespace", async () => {
  const { site, apply, names } = await siteOf();
  await site.queue("lab.a", { max: { cpu: 1 } });
  await site.queue("lab.a.main", { namespace: "x", aliases: ["x/main"] });
  await apply(local("y"), local("x"));
  expect(await names()).toEqual(["default", "lab", "lab.a", "lab.a.main", "lab.a.y_main"]);
});

const spot = kueue("ResourceFlavor", "spot", { nodeLabels: { type: "spot" } });
const root = volcano("root", { capability: { cpu: 4 } });
const affinity = { nodeGroupAffinity: { requiredDuringSchedulingIgnoredDuringExecution: ["g"] } };

test.each([
  [clusterQueue("a", 2, "lab"), clusterQueue("b", 2, "lab"), "Cohort lab would lose the quota of ClusterQueue a"],
  [clusterQueue("a", 2, "lab"), kueue("Cohort", "lab", {}), "would lose the quota of ClusterQueue a"],
  [kueue("Cohort", "lab", {}), clusterQueue("a", 2, "lab"), "queue lab needs Cohort lab"],
  [[spot, clusterQueue("a", 2)], clusterQueue("a", 3), "queue a needs ResourceFlavor spot"],
  [clusterQueue("a", 2), clusterQueue("a", 2, "lab"), "ClusterQueue a is the queue a, and cannot move to lab.a"],
  [[clusterQueue("a", 2), clusterQueue("b", 2), local("x")], local("x", "b"), "cannot move to b.main"],
  [clusterQueue("lab", 2), clusterQueue("a", 2, "lab"), "Cohort lab would replace ClusterQueue lab"],
  [root, volcano("default"), "needs the capability of Volcano Queue root"],
  [volcano("default", { capability: { cpu: 1 } }), root, "needs Volcano Queue default"],
  [[volcano("root", { affinity }), volcano("a")], volcano("b"), "needs the affinity of Volcano Queue root"],
])("a file that would undo what an earlier one said is refused: %#", async (first, second, message) => {
  const { apply } = await siteOf();
  await apply(first, first);
  await expect(apply(second)).rejects.toThrow(message);
});

test("a YuniKorn file with no rules sends work only to its leaves", async () => {
  const { site, apply } = await siteOf();
  const queues = [{ name: "org", queues: [{ name: "team" }] }];
  await apply({ partitions: [{ name: "default", queues: [{ name: "root", submitacl: "*", queues }] }] });
  for (const queue of ["org", "default"])
    await expect(site.submit("it", { queue })).rejects.toThrow("no placement rule");
  await site.submit("it", { queue: "org.team" });
  expect(site.running("it")).toHaveLength(1);
});
