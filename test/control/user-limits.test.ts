import { expect, test } from "vitest";
import { ADA, job, rig } from "./rig.ts";

const KIB = 1024;
const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };

async function limitedTo(limits: object) {
  const muster = await rig(8);
  muster.jobLimits = { liveJobs: Infinity, liveBytes: Infinity, storedBytes: Infinity, ...limits };
  await muster.restart();
  return muster;
}

const of40Kib = { group: { env: { DATA: "x".repeat(40 * KIB) } } };
const swarm = (name: string, spec: object) => ({
  kind: "Swarm",
  metadata: { name },
  spec: { template: { command: ["work"] }, ...spec },
});

test("a user's live jobs are counted across a restart, by every way to make one, and apart from others'", async () => {
  const muster = await limitedTo({ liveJobs: 2 });
  await muster.submit("first");
  await expect(muster.submitAll([job("a"), job("b")])).rejects.toMatchObject({
    code: "UserLimit",
    message: expect.stringMatching(/^ada has 1 live job, this adds 2, and the limit is 2;.*liveJobs$/),
  });
  await muster.act("cancel", "first");
  await muster.submitAll([job("a"), job("b")]);
  await muster.restart();
  for (const make of [
    () => muster.submit("c"),
    () => muster.apply(job("c")),
    () => muster.apply(swarm("c", {})),
    () => muster.act("retry", "first"),
  ]) {
    await expect(make()).rejects.toThrow("the limit is 2");
  }
  expect(await muster.submitAll([job("a"), job("b")], BOB)).toHaveLength(2);
  await muster.finish("a");
  expect(await muster.act("retry", "first")).toHaveLength(1);
});

test("the size of live jobs has their rows, and what updates add", async () => {
  const muster = await limitedTo({ liveBytes: 100 * KIB });
  await muster.submitAll([job("a", of40Kib), job("b", of40Kib)]);
  await muster.restart();
  await expect(muster.submit("rows", { eachLine: Array(1000).fill("x") })).rejects.toThrow("the limit is 100Ki");
  await muster.act("cancel", "b");
  const small = await muster.submitAll(Array.from({ length: 30 }, (_, at) => job(`small-${at}`, { held: true })));
  const after = small.slice(20).map(({ metadata }) => ({ job: metadata.id, condition: "succeeded" as const }));
  const waitAll = async () => {
    for (const { metadata } of small.slice(0, 20)) await muster.control.commands.changeJob(ADA, metadata.id, { after });
  };
  await expect(waitAll()).rejects.toThrow("userLimits.liveSize");
});

test("a swarm's members and items count, whether it is made, changed or scaled", async () => {
  const muster = await limitedTo({ liveBytes: 100 * KIB });
  const items = Array.from({ length: 2000 }, (_, at) => `item-${at}`);
  await expect(muster.apply(swarm("a", { replicas: 30 }), swarm("b", { replicas: 30 }))).rejects.toThrow("liveSize");
  await muster.apply(swarm("a", { replicas: 30 }), swarm("b", { replicas: 1 }));
  await expect(muster.apply(swarm("b", { replicas: 1, items }))).rejects.toThrow("liveSize");
  const scale = (name: string, size: number) => muster.settled(muster.control.commands.scaleSwarm(ADA, name, size));
  await expect(scale("b", 30)).rejects.toThrow("liveSize");
  await scale("a", 0);
  expect((await scale("b", 30)).spec.replicas).toBe(30);
});

test("ended jobs count as stored until they are deleted", async () => {
  const muster = await limitedTo({ storedBytes: 100 * KIB });
  for (const name of ["a", "b"]) {
    await muster.submit(name, of40Kib);
    await muster.finish(name);
  }
  await muster.restart();
  await expect(muster.submit("c", of40Kib)).rejects.toThrow(/on record.*delete old jobs.*storedSize/);
  await muster.act("deleteJob", "a");
  await muster.submit("c", of40Kib);
  await muster.act("deleteJob", "c", true);
  await muster.restart();
  await muster.submit("d", of40Kib);
  await expect(muster.submit("e", of40Kib)).rejects.toThrow("storedSize");
});

test("once the server has no memory for more jobs, only users with few may add any", async () => {
  const muster = await limitedTo({ liveJobsInAll: () => 201 });
  await muster.submitAll(Array.from({ length: 201 }, () => job("many")));
  await expect(muster.submit("one-more")).rejects.toMatchObject({
    code: "UserLimit",
    message: expect.stringMatching(/^the server has 201 live jobs, 201 of them ada's, and has no memory for 1 more;/),
  });
  expect(await muster.submitAll([job("few")], BOB)).toHaveLength(1);
  await muster.finish("many");
  expect((await muster.submit("one-more")).status.state).toBe("Accepted");
});
