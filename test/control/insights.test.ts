import { expect, test } from "vitest";
import { gpuNode, gpuRig, gpus } from "./gpu-rig.ts";
import { ADA, job, rig } from "./rig.ts";

const MINUTE_MS = 60_000;

test("usage history has the mean of each step, by queue, and outlives a crash with a gap", async () => {
  const site = await rig(8);
  await site.queue("research.vision");
  await site.submit("a", { cpu: 6, queue: "research.vision" });
  await site.submit("b", { cpu: 4 });
  site.control.insights.samples.start();
  await site.clock.advance(1.4 * MINUTE_MS);
  await site.finish("a");
  await site.clock.advance(4 * MINUTE_MS);
  await site.restart();
  await site.clock.advance(3 * MINUTE_MS);
  site.control.insights.samples.start();

  const { stepSeconds, items } = site.control.insights.usageHistory("1h");
  expect([stepSeconds, items.map(({ at, used }) => `${at.slice(14, 16)} ${used.cpu}`)]).toEqual([
    60,
    ["00 6", "01 5", "02 4", "03 4", "04 4", "08 4"],
  ]);
  expect(items[0]).toMatchObject({ capacity: { cpu: 8 }, pending: { cpu: 4 }, runningJobs: 1, waitingJobs: 1 });
  expect(items[1].queues).toMatchObject([
    { name: "default", used: { cpu: 2 } },
    { name: "research", used: { cpu: 3 } },
  ]);
  expect(site.control.insights.usageHistory("2d").stepSeconds).toBe(600);
});

test("usage history is bounded, in time and in queues", async () => {
  const site = await rig(20);
  for (let at = 0; at < 15; at++) await site.queue(`q${at}`).then(() => site.submit(`j${at}`, { queue: `q${at}` }));
  const { samples } = site.control.insights;
  samples.start();
  expect(site.control.insights.usageHistory("1h").items[0].queues).toHaveLength(12);
  for (let at = 0; at < 15; at++) await site.finish(`j${at}`);
  // Each reading falls in a new step of every ring.
  for (let reading = 0; reading < 800; reading++) {
    samples.stop();
    await site.clock.advance(131 * MINUTE_MS);
    samples.start();
  }
  const rows = await site.database.selectFrom("shelves").select("name").where("kind", "=", "usage-sample").execute();
  expect(rows.length).toBeLessThanOrEqual(361 + 289 + 372);
  const { items } = site.control.insights.usageHistory("365d");
  expect(Math.round((site.clock.now() - Date.parse(items[0].at)) / (1440 * MINUTE_MS))).toBe(31);
});

test("usage history names the same queues at each step, with the heaviest of every resource", async () => {
  const site = await gpuRig([gpuNode("a", 25, { capacity: { cpu: "64" } })]);
  for (let at = 0; at < 13; at++) await site.queue(`q${at}`);
  for (let at = 0; at < 13; at++) await site.submit(`j${at}`, { ...gpus(at === 0 ? 1 : 2), queue: `q${at}` });
  await site.submit("cpus", { cpu: 40 });
  site.control.insights.samples.start();
  await site.clock.advance(MINUTE_MS);
  for (let at = 1; at < 13; at++) await site.finish(`j${at}`);
  await site.clock.advance(30 * MINUTE_MS);
  const [{ queues }] = site.control.insights.usageHistory("1h").items;
  expect(queues.slice(0, 2)).toMatchObject([{ name: "default" }, { name: "q0", used: { gpu: 1 } }]);
});

test("a node's schedule has expected ends, its reservation, and the job that was backfilled", async () => {
  const site = await rig(4);
  await site.submit("long", { replicas: 2, timeLimit: "1h" });
  await site.submit("large", { cpu: 4, timeLimit: "2h" });
  await site.submit("short", { timeLimit: "10m" });
  const at = (time: string) => `2030-01-01T${time}:00.000Z`;
  expect((await site.control.insights.schedule(ADA, "east", { limit: 9 })).items).toMatchObject([
    {
      node: { metadata: { name: "east-0" } },
      running: [
        { name: "long", tasks: 2, resources: { cpu: "2" }, endAt: at("01:00"), backfilled: undefined },
        { name: "short", endAt: at("00:10"), backfilled: true },
      ],
      reserved: { name: "large", resources: { cpu: "4" }, startAt: at("01:00"), endAt: at("03:00") },
    },
  ]);
  expect((await site.control.insights.schedule(ADA, "east", { limit: 9, search: "west" })).items).toEqual([]);
});

test("the summary counts live work by user and queue", async () => {
  const site = await rig(4);
  await site.submit("done");
  await site.finish("done");
  await site.submit("mine", { cpu: 3 });
  await site.submitAll([job("small"), job("large", { cpu: 2 })], { ...ADA, user: "ci" });
  expect(await site.control.insights.summary(ADA)).toMatchObject({
    jobs: { Running: 2, Accepted: 1 },
    longestWaiting: [{ metadata: { name: "large" } }],
    users: [
      { queue: "default", user: "ada", runningJobs: 1, waitingJobs: 0, used: { cpu: "3" } },
      { queue: "default", user: "ci", runningJobs: 1, waitingJobs: 1, used: { cpu: "1" } },
    ],
  });
});

test("the summary's waiting jobs and what they ask for are the same jobs", async () => {
  const site = await rig(4);
  await site.submit("array", { replicas: 10, gang: "none" });
  await site.submit("gang", { replicas: 2, cpu: 2 });
  await site.submit("later", { cpu: 3, after: ["gang"] });
  await site.submit("held", { replicas: 5, gang: "none" });
  await site.settled(site.control.commands.hold(ADA, "held"));
  await site.submit("suspended", { cpu: 4 });
  await site.act("suspend", "suspended");
  // The queue counts the running array's six tasks and the gang, which are what could start now.
  expect(site.control.reads.queue("default").status.pending).toEqual({ cpu: "10" });
  expect(await site.control.insights.summary(ADA, { requests: true })).toMatchObject({
    waitingJobs: 3,
    waitingFor: { cpu: "12" },
    longestWaiting: [{ metadata: { name: "gang" } }],
  });
});

test("the summary counts idle GPUs among those that are measured, and a share by its size", async () => {
  const site = await gpuRig([gpuNode("a", 8)]);
  site.cluster.meter = ({ jobName, gpus }) =>
    jobName === "unknown" ? {} : { gpus: gpus.map((id, at) => ({ id, utilization: at === 0 ? 0 : 80 })) };
  await site.restart();
  await site.queue("dark");
  await site.submit("whole", gpus(3));
  await site.submit("half", gpus(0.5));
  await site.submit("unknown", { ...gpus(2), queue: "dark" });
  await site.clock.advance(MINUTE_MS);
  expect((await site.control.insights.summary(ADA)).users).toMatchObject([
    { queue: "default", measuredGpus: 3.5, idleGpus: 1.5 },
    { queue: "dark", measuredGpus: 0, idleGpus: undefined },
  ]);
});

test("a waiting task is pending under each GPU model and node group that it may take", async () => {
  const site = await gpuRig([gpuNode("a", 4), gpuNode("b", 4, { labels: { spot: "yes" } })]);
  const status = (queue: string) => site.control.reads.queue(queue).status;
  await site.queue("lab", { max: { "gpu/h100": 2 } });
  await site.queue("lab.vision");
  await site.submit("runs", { ...gpus(2), queue: "lab.vision" });
  await site.submit("plain", { ...gpus(1), queue: "lab.vision" });
  await site.submit("named", { queue: "lab", group: { resources: { "gpu/h100": 2 } } });
  await site.submit("either", { queue: "lab", group: { resources: { gpu: 1 }, gpuModels: ["h100", "a100"] } });
  expect(status("lab").pending).toEqual({ cpu: "3", gpu: "4", "gpu/h100": "4", "gpu/a100": "1" });
  expect(status("lab.vision").pending).toEqual({ cpu: "1", gpu: "1", "gpu/h100": "1" });
  await site.queue("lab", { max: { gpu: 2 } });
  expect(status("lab.vision").pending).toEqual({ cpu: "1", gpu: "1" });
  for (const name of ["plain", "named", "either"]) await site.act("cancel", name);
  expect(status("lab").pending).toEqual({});

  const nodeGroups = [{ name: "spot", nodes: { matchLabels: { spot: "yes" } }, max: { gpu: 1 } }];
  await site.queue("cheap", { nodeGroups });
  await site.submit("array", { ...gpus(1), queue: "cheap", replicas: 3, gang: "none" });
  expect(status("cheap")).toMatchObject({ pending: { gpu: "2" }, pendingByNodeGroup: { spot: { gpu: "2" } } });
});

test("a graph goes both ways, among jobs that have ended too, and is bounded", async () => {
  const site = await rig(1);
  const onFailure = [{ job: "b", condition: "failed" }];
  await site.submitAll([job("a"), job("b", { after: ["a"] }), job("c", { after: onFailure }), job("apart")]);
  await site.act("cancel", "a");
  const graph = (name: string) => site.control.insights.graph(ADA, name);
  expect(await graph("a")).toMatchObject({
    jobs: [{ state: "Killed" }, { state: "Skipped" }, { name: "c" }],
    edges: [
      { from: "j1", to: "j2", condition: "succeeded" },
      { from: "j2", to: "j3", condition: "failed" },
    ],
    truncated: false,
  });
  expect(await graph("c")).toEqual(await graph("a"));
  await site.act("deleteJob", "b");
  expect((await graph("a")).edges).toEqual([]);
  await site.submitAll([job("root"), ...Array.from({ length: 200 }, (_, at) => job(`leaf${at}`, { after: ["root"] }))]);
  expect(await graph("leaf0")).toMatchObject({ jobs: { length: 60 }, truncated: true });
});
