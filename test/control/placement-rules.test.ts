import { expect, test } from "vitest";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { job, rig } from "./rig.ts";

const person = (user: string, ...groups: string[]) => ({ user, groups, isAdmin: false, onOwnMachine: true });
const items = (manifest: object) => [{ manifest: validateManifest(manifest), path: ["items", 0] }];

async function withRules(...placement: object[]) {
  const site = await rig(8);
  await site.queue("default", { allQueues: { placement } });
  await site.queue("home", { template: { max: { cpu: 2 } } });
  const queueOf = async (actor, fields = {}) => (await site.submitAll([job("it", fields)], actor))[0].spec.queue;
  return Object.assign(site, { queueOf });
}

test("work goes to the first queue that exists, is a leaf and admits it", async () => {
  const site = await withRules({ queue: "$named" }, { queue: "ops", only: ["group-matching:^op"], except: ["eve"] });
  await site.queue("ops");
  await site.queue("closed", { access: { submit: ["ann"] }, aliases: ["mine"] });
  expect(await site.queueOf(person("ann"), { queue: "mine" })).toBe("closed");
  for (const queue of ["closed", "home", "missing"]) {
    expect(await site.queueOf(person("bob", "operators"), { queue })).toBe("ops");
  }
  await expect(site.queueOf(person("eve", "operators"), { queue: "closed" })).rejects.toThrow(
    "no placement rule has a queue for work that names queue closed and is for eve",
  );
});

test("a rule makes its queue from the template, which outlasts a restart", async () => {
  const site = await withRules({ queue: "$user", under: "home", create: true });
  expect(await site.queueOf(person("Ann.B@lab"), { replicas: 3, gang: "none" })).toBe("home.ann_dot_b_at_lab");
  await site.restart();
  expect(site.control.reads.queue("home.ann_dot_b_at_lab")).toMatchObject({
    spec: { max: { cpu: "2" } },
    status: { used: { cpu: "2" } },
  });
});

test("rules make only so many queues for one user, in one call or in several", async () => {
  const site = await withRules({ queue: "$named", under: "home", create: true });
  const inQueues = (count: number) =>
    Array.from({ length: count }, (_, at) => job("it", { queue: `q${at}`, held: true }));
  await expect(site.submitAll(inQueues(201), person("ann"))).rejects.toThrow("at most 200 queues for one user");
  await site.submitAll(inQueues(200), person("ann"));
  await site.restart();
  await expect(site.queueOf(person("ann"), { queue: "more" })).rejects.toMatchObject({ code: "UserLimit" });
  expect(await site.queueOf(person("bob"), { queue: "more" })).toBe("home.more");
  expect(await site.queueOf(person("ann"), { queue: "more" })).toBe("home.more");
});

test("a dry run is judged by the queue that would be made, and neither it nor a refused job makes one", async () => {
  const site = await withRules({ queue: "$named", under: "home", create: true });
  const [{ clusters }] = await site.control.commands.forecast(person("ann"), {
    items: items(job("it", { queue: "a", cpu: 3 })),
  });
  expect(clusters).toMatchObject([{ fits: "never", reason: "OverQueueMax" }]);
  await expect(site.queueOf(person("ann"), { queue: "b", priority: 9 })).rejects.toThrow("needs an admin");
  await site.queueOf(person("ann"), { queue: "c" });
  expect([...site.control.parts.catalog.queues.keys()].sort()).toEqual(["default", "home", "home.c"]);
});

test("no queue is made under a leaf, or for one whom the template keeps out", async () => {
  const site = await withRules({ queue: "default" });
  const template = { access: { submit: ["ann"] } };
  await site.queue("default", { allQueues: { placement: [{ queue: "$named", create: true }], template } });
  await site.queue("leaf");
  expect(await site.queueOf(person("ann"), { queue: "x.y" })).toBe("x.y");
  for (const [user, queue] of [
    ["ann", "leaf.a"],
    ["bob", "z"],
    ["bob", "x.z"],
  ]) {
    await expect(site.queueOf(person(user), { queue })).rejects.toThrow("no placement rule");
  }
});

test("a job or a swarm that the rules have placed can be applied again", async () => {
  const site = await withRules({ queue: "$user", under: "home", create: true });
  const swarm = { kind: "Swarm", metadata: { name: "pool" }, spec: { replicas: 1, template: { command: ["work"] } } };
  for (const manifest of [job("it"), swarm]) {
    const apply = async () =>
      (await site.settled(site.control.commands.apply(person("ann"), { items: items(manifest) })))[0].result;
    expect([await apply(), await apply()]).toEqual(["created", "unchanged"]);
  }
  expect(site.used("home.ann")).toEqual({ cpu: "2" });
});
