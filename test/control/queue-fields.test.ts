import { expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { job, rig } from "./rig.ts";

const person = (user: string, ...groups: string[]) => ({ user, groups, isAdmin: false, onOwnMachine: true });
const queue = (name: string, spec: object) => ({ kind: "Queue", metadata: { name }, spec });

test("a group's limit holds over all queues, also after a restart", async () => {
  const site = await rig(8);
  await site.apply(
    queue("default", { allQueues: { limits: [{ for: ["group:dev"], max: { cpu: 3 } }] } }),
    queue("a", {}),
  );
  await site.submitAll([job("first", { cpu: 2 })], person("ann", "dev"));
  await site.restart();
  const [second] = await site.submitAll([job("second", { cpu: 2, queue: "a" })], person("bob", "dev"));
  expect(await site.status(second.metadata.id)).toMatchObject({ reason: "UserLimit" });
  await site.finish("first");
  expect(site.running("second")).toHaveLength(1);
});

test("usage by node group is counted again after a restart", async () => {
  const site = await rig(8);
  await site.queue("q", {
    nodeGroups: [
      { name: "a", max: { cpu: 1 } },
      { name: "b", max: { cpu: 2 } },
    ],
  });
  await site.submit("it", { queue: "q", replicas: 5, gang: "none" });
  await site.restart();
  expect(site.control.reads.queue("q").status).toMatchObject({
    used: { cpu: "3" },
    usedByNodeGroup: { a: { cpu: "1" }, b: { cpu: "2" } },
  });
});

test("a queue's own admin cannot change which namespaces it selects", async () => {
  const site = await rig(1);
  await site.queue("q", { access: { admin: ["ann"], namespaceSelectors: [] } });
  const manifest = validateManifest(queue("q", { access: { admin: ["ann"], namespaceSelectors: [{}] } }));
  await expect(site.control.commands.apply(person("ann"), { items: [{ manifest, path: [] }] })).rejects.toThrow(
    "only an admin",
  );
});

test.each([
  ["q", { allQueues: {} }, "is only for the queue default"],
  ["q", { min: { cpu: 1 }, keep: { cpu: 2 } }, "is more than min (1)"],
  ["q", { resources: ["gpu/h100"] }, 'write "gpu"'],
  ["q", { nodeGroups: [{ name: "a" }, { name: "a" }] }, "is given twice"],
  ["q", { nodeGroups: [{ name: "a" }, { name: "b", resources: ["cpu"] }] }, "must be the same as those of a"],
  ["q", { nodeGroups: [{ name: "a", resources: ["cpu"], max: { gpu: 1 } }] }, "is not in its resources"],
  ["q", { nodeGroups: [{ name: "a", tolerations: [{}] }] }, "needs a key"],
  ["q", { limits: [{ for: ["*"] }] }, "write perUser"],
  ["default", { allQueues: { placement: [{ queue: "$team" }] } }, "$named, $user"],
])("a field that could not work is refused: %#", (name, spec, message) => {
  expect(() => validateManifest(queue(name, spec))).toThrow(message);
});

test("a job displaces nothing until its queue's preemptionDelay has passed, also over a restart", async () => {
  const site = await rig(1);
  await site.queue("owner", { min: { cpu: 1 }, preemptionDelay: "10m" });
  await site.submit("borrower");
  await site.submit("it", { queue: "owner" });
  await site.clock.advance(360_000);
  await site.restart();
  expect(site.running("borrower")).toHaveLength(1);
  await site.clock.advance(300_000);
  expect(site.running("it")).toHaveLength(1);
});
