// Faults of gangs and accounting that other schedulers' users have reported.
import { expect, test } from "vitest";
import { ADA, job, rig } from "./rig.ts";

test("A1: of two gangs that each need every slot, one runs whole and the other holds nothing", async () => {
  const muster = await rig(1, 1, 1, 1);
  await muster.submitAll([job("a", { replicas: 4 }), job("b", { replicas: 4 })]);
  expect(await muster.status("a")).toMatchObject({ state: "Running", tasks: { Bound: 4 } });
  expect(await muster.status("b")).toMatchObject({ state: "Accepted", reason: "NoRoom", tasks: { Scheduling: 4 } });

  await muster.finish("a", { exitCode: 0 }, [0, 1, 2]);
  expect([muster.running("b"), muster.used()]).toEqual([[], { cpu: "1" }]);
  await muster.finish("a");
  expect(await muster.states("a", "b")).toEqual(["Completed", "Running"]);
  expect(muster.running("b")).toHaveLength(4);
});

test.each([
  [
    [53, 31],
    [30, 50],
  ],
  [
    [53, 31],
    [50, 30],
  ],
  [
    [31, 53],
    [30, 50],
  ],
  [
    [31, 53],
    [50, 30],
  ],
])("A2: nodes of %j CPU take a gang of %j", async (nodes, tasks) => {
  const muster = await rig(...nodes);
  await muster.submit("pair", {
    groups: tasks.map((cpu) => ({ name: `g${cpu}`, command: ["x"], resources: { cpu } })),
  });
  const placed = Object.fromEntries(muster.running("pair").map(({ group, node }) => [group, node]));
  expect(placed).toEqual({ g50: `east-${nodes.indexOf(53)}`, g30: `east-${nodes.indexOf(31)}` });
});

test("A3: a gang that loses a member is requeued whole, never left at two of three", async () => {
  const muster = await rig(1, 1, 1);
  await muster.submit("gang", { replicas: 3, retries: 1 });
  await muster.submit("other");
  await muster.finish("gang", { exitCode: 1 }, [1]);
  expect([muster.running("gang").length, muster.running("other").length]).toEqual([0, 1]);

  await muster.clock.advance(60_000);
  expect(muster.running("gang")).toEqual([]);
  await muster.finish("other");
  expect(muster.running("gang").map(({ attempt }) => attempt)).toEqual([2, 2, 2]);
});

test("A4: jobs that have ended use nothing, and do not run again after a restart", async () => {
  const muster = await rig(4);
  await muster.submitAll([job("good"), job("bad")]);
  await muster.finish("good");
  await muster.finish("bad", { exitCode: 3 });
  expect(muster.used()).toEqual({});
  await muster.restart();
  await muster.clock.advance(3_600_000);
  expect(muster.used()).toEqual({});
  expect(await muster.states("good", "bad")).toEqual(["Completed", "Failed"]);
  expect(muster.cluster.runs.size).toBe(2);
});

test("A5: a gang that restarts is charged in full again, for its finished tasks too", async () => {
  const muster = await rig(64);
  await muster.queue("default", { max: { cpu: 48 } });
  await muster.submit("gang", { replicas: 3, cpu: 16, retries: 1 });
  await muster.finish("gang", { exitCode: 0 }, [0, 1]);
  await muster.submit("small", { cpu: 16 });
  await muster.finish("gang", { exitCode: 1 });
  await muster.clock.advance(60_000);
  expect(await muster.status("gang")).toMatchObject({
    reason: "QueueLimit",
    message: "needs 48 cpu; default uses 16 of its max 48",
  });
  await muster.finish("small");
  expect([muster.running("gang").length, muster.used()]).toEqual([3, { cpu: "48" }]);
});

test("A6: huge amounts are exact", async () => {
  const muster = await rig(4);
  await muster.queue("vast", { max: { cpu: "1E" } });
  await muster.submit("fits", { queue: "vast" });
  expect(await muster.states("fits")).toEqual(["Running"]);

  await muster.queue("small", { max: { "example.com/device": 4 } });
  const group = { resources: { "example.com/device": "9223372036854775807" } };
  const { status } = await muster.submit("greedy", { queue: "small", replicas: 2, group });
  expect(status).toMatchObject({ state: "Rejected", reason: "OverQueueMax" });
  expect(status.message).toContain("it needs 18446744073709551614 example.com/device at once");
});

test("A7: cleaning up a deleted job never touches a new one of the same name", async () => {
  const muster = await rig(4);
  muster.cluster.lingers = true;
  const ids = [];
  for (let round = 0; round < 3; round++) {
    ids.push((await muster.submit("train")).metadata.id);
    if (round < 2) expect(await muster.act("deleteJob", "train", true)).toMatchObject({ deleted: false });
  }
  for (const id of muster.cluster.stopping) muster.cluster.end(id);
  await muster.clock.advance();
  expect(muster.cluster.removed).toEqual([`purge ${ids[0]}`, `purge ${ids[1]}`]);
  expect(muster.running("train").map(({ jobId }) => jobId)).toEqual([ids[2]]);
  expect(await muster.status("train")).toMatchObject({ state: "Running" });
  await expect(muster.status(ids[0])).rejects.toMatchObject({ code: "NotFound" });
});

test("A8: a queue with jobs is not deleted, and with force it closes, drains and goes", async () => {
  const muster = await rig(2);
  await muster.queue("team");
  await muster.submitAll(["a", "b", "c"].map((name) => job(name, { queue: "team" })));
  await expect(muster.control.commands.deleteQueue(ADA, "team", false)).rejects.toThrow(
    "queue team has 2 Running jobs and 1 Accepted job",
  );
  expect(await muster.control.commands.deleteQueue(ADA, "team", true)).toMatchObject({ deleted: false });
  await expect(muster.submit("d", { queue: "team" })).rejects.toMatchObject({ code: "QueueClosed" });

  await muster.restart();
  for (const name of ["a", "b"]) await muster.finish(name);
  expect(muster.control.reads.queue("team").status.state).toBe("Draining");
  await muster.finish("c");
  expect(await muster.states("a", "b", "c")).toEqual(["Completed", "Completed", "Completed"]);
  expect(() => muster.control.reads.queue("team")).toThrow('there is no queue "team"');
});
