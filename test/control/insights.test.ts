import { expect, test } from "vitest";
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
    { name: "research", used: { cpu: 3 } },
    { name: "default", used: { cpu: 2 } },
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
