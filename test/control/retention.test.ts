import { expect, test } from "vitest";
import { ADA, rig } from "./rig.ts";
import { swarm, swarmRig } from "./swarms/workers.ts";

const DAY_MS = 86_400_000;

test("history goes once it has been over for the retention, and live work and event ids are kept", async () => {
  const muster = await rig(300);
  muster.retentionMs = DAY_MS;
  await muster.restart();
  const names = async () =>
    (await muster.control.reads.jobs(ADA, { limit: 500 })).items.map(({ metadata }) => metadata.name);
  const events = async () => (await muster.control.reads.events(ADA, { limit: 5000 })).items;
  await muster.submit("endless");
  await muster.submit("slow");
  for (let at = 0; at < 120; at++) await muster.submit("quick");
  await muster.finish("quick");
  await muster.clock.advance(DAY_MS * 0.9);
  await muster.finish("slow");
  expect(await names()).toHaveLength(122);

  await muster.clock.advance(DAY_MS * 0.2);
  expect(await names()).toEqual(["slow", "endless"]);
  expect((await muster.control.reads.tasks(ADA, { limit: 500 })).items).toHaveLength(2);

  await muster.clock.advance(DAY_MS * 3);
  expect([await names(), await muster.history("endless")]).toEqual([
    ["endless"],
    expect.arrayContaining(["Created", "Run"]),
  ]);
  const [newest, ...rest] = await events();
  expect(rest.filter(({ job }) => job !== "j1")).toEqual([]);
  await muster.restart();
  expect((await events()).filter(({ id }) => id > newest.id).length).toBeGreaterThan(0);
});

test("a swarm's old runs go one by one, and a record outlasts a log that cannot be deleted yet", async () => {
  const muster = await swarmRig(2);
  muster.retentionMs = DAY_MS;
  await muster.restart();
  const { workers } = muster;
  const attempts = async () =>
    (await muster.control.reads.tasks(ADA, { limit: 500 })).items.map(({ status }) => status.attempt);
  const eventCount = async () => (await muster.control.reads.events(ADA, { limit: 5000 })).items.length;
  const crash = async () => {
    workers.end(workers.member(0).task.id, { exitCode: 1 });
    await muster.clock.advance(61_000);
  };
  await muster.apply(swarm({ replicas: 1 }));
  await muster.clock.advance(61_000);
  for (let at = 0; at < 120; at++) await crash();
  await muster.clock.advance(DAY_MS * 0.9);
  await crash();

  workers.refusal = "the disk is read-only";
  await muster.clock.advance(DAY_MS * 0.2);
  workers.refusal = undefined;
  workers.setReachable(false);
  await muster.clock.advance(DAY_MS * 0.1);
  expect([(await attempts()).length, workers.removed]).toEqual([122, []]);

  workers.setReachable(true);
  await muster.clock.advance(DAY_MS * 0.1);
  expect((await attempts()).toSorted()).toEqual([121, 122]);
  expect(new Set(workers.removed).size).toBe(120);

  await muster.clock.advance(DAY_MS * 2);
  expect(await attempts()).toEqual([122]);
  expect(await eventCount()).toBeLessThan(10);
  await muster.restart();
  await crash();
  expect([(await muster.swarm()).state, workers.member(0).task.attempt]).toEqual(["Ready", 123]);
});
