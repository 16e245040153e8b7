import { expect, test } from "vitest";
import { ADA, job } from "../control/rig.ts";
import { federation, IMAGE, jointJob, parties } from "./parties.ts";

test("runs each group at its party, with ranks that count through them all", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  await a.host("train", [b, a, c], { group: { replicas: 2 } });
  expect(await a.status("train")).toMatchObject({ state: "Running", attempt: 1, tasks: { Bound: 6 } });
  const ranks = (party) => party.running("train").map(({ env }) => `${env.RANK}/${env.WORLD_SIZE} ${env.MUSTER_PEERS}`);
  expect([b, a, c].map(ranks)).toEqual([
    ["0/6 b-0.sim,b-1.sim", "1/6 b-0.sim,b-1.sim"],
    ["2/6 a-0.sim,a-1.sim", "3/6 a-0.sim,a-1.sim"],
    ["4/6 c-0.sim,c-1.sim", "5/6 c-0.sim,c-1.sim"],
  ]);
  expect((await b.jobs())[0].metadata).toMatchObject({ owner: "party:a", joint: { host: "a", job: "a1" } });

  await b.finish("train");
  await a.finish("train");
  expect(await a.status("train")).toMatchObject({ state: "Running", tasks: { Completed: 4, Bound: 2 } });
  expect(b.used()).toEqual({});
  await c.finish("train");
  for (const party of [a, b, c]) expect(await party.states("train")).toEqual(["Completed"]);
  expect((await a.tasks("train")).sort()).toEqual(
    ["a-0", "a-1", "b-0", "b-1", "c-0", "c-1"].map((name) => `${name}#1 Completed`),
  );
  expect((await a.status("train")).parties.map(({ party, state }) => `${party} ${state}`)).toEqual([
    "a Completed",
    "b Completed",
    "c Completed",
  ]);
});

test("a member is told of its own groups alone, and a host only of states and codes", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  const manifest = jointJob("train", [b, c], {}, { priority: 7 });
  Object.assign(manifest.spec.groups[1], { env: { FOR_C: "for-c-alone" } });
  await a.submitAll([manifest]);
  await b.finish("train", { exitCode: 3, message: "patient 17 is missing" });

  const sent = (from, to) => JSON.stringify(a.network.log.filter((letter) => letter.from === from && letter.to === to));
  expect(sent("a", "c")).toContain("for-c-alone");
  expect(sent("a", "b")).not.toMatch(/for-c-alone|priority|queue/);
  expect(sent("b", "a")).not.toMatch(/patient|east/);
  expect((await b.status("train")).message).toContain("patient 17");
  expect(await a.status("train")).toMatchObject({ state: "Failed", reason: "TaskFailed", exitCode: 3 });
  expect((await a.status("train")).message).toBe("it failed at b: TaskFailed, with exit code 3");
  expect(await c.status("train")).toMatchObject({ state: "Failed", reason: "PartyFailed" });
  expect(c.running("train")).toEqual([]);
});

test("a member that shares its logs sends its messages too", async () => {
  const [a, b] = await parties(4, 4);
  await b.join(a, { shareLogs: true });
  await a.host("train", [b]);
  await b.approve("train");
  await b.finish("train", { exitCode: 3, message: "out of disk" });
  expect((await a.status("train")).message).toBe("it failed at b: b-0: out of disk");
});

test("a failure restarts every party, and the retries are the whole job's", async () => {
  const all = await federation(4, 4, 4);
  const [a, b, c] = all;
  await a.host("train", all, { retries: 2 });
  for (const [at, party] of [b, a].entries()) {
    await party.finish("train", { exitCode: 1 });
    expect(all.flatMap((each) => each.running("train"))).toEqual([]);
    await a.clock.advance(5000);
    expect(all.flatMap((each) => each.running("train").map(({ env }) => env.MUSTER_ATTEMPT))).toEqual(
      Array(3).fill(`${at + 2}`),
    );
  }
  await c.finish("train", { exitCode: 9 });
  expect(await a.status("train")).toMatchObject({ state: "Failed", exitCode: 9 });
});

test("a preemption at a member restarts every party, and spends no retry", async () => {
  const [a, b] = await federation(1, 1);
  await a.host("train", [a, b]);
  await b.fill("urgent", 1, { priority: 5 });
  expect(a.running("train")).toEqual([]);
  await b.finish("urgent");
  await a.clock.advance(5000);
  expect(await a.status("train")).toMatchObject({ state: "Running", attempt: 2 });
});

test.each([0, 1])("a cancel at party %i spreads to all", async (at) => {
  const all = await federation(4, 4, 4);
  await all[0].host("train", all);
  await all[at].act("cancel", "train", false);
  for (const party of all) {
    expect(await party.states("train")).toEqual(["Killed"]);
    expect(party.running("train")).toEqual([]);
  }
  expect((await all[0].status("train")).tasks).toEqual({ Killed: 3 });
});

test.each([0, 1])("a suspend at party %i spreads to all, and so does its resume", async (at) => {
  const all = await federation(4, 4, 4);
  await all[0].host("train", all);
  await all[at].act("suspend", "train");
  await expect(all[1 - at].act("resume", "train")).rejects.toMatchObject({
    code: "Conflict",
    message: `job train was suspended at ${all[at].name}, and cannot be resumed here`,
  });
  await all[0].clock.advance(60_000);
  for (const party of all) {
    expect(await party.states("train")).toEqual(["Suspended"]);
    expect(party.used()).toEqual({});
  }
  await all[at].act("resume", "train");
  await all[0].clock.advance(5000);
  for (const party of all) expect(party.running("train")).toHaveLength(1);
});

test("with the link down, work goes on, a member can stop its part, and both converge", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("one", [a, b]);
  await a.host("two", [a, b]);
  await a.host("three", [a, b]);
  a.network.cutOff("b", { silent: true });
  await a.clock.advance(3_600_000);
  expect([a.link(b).state, b.link(a).state]).toEqual(["Unreachable", "Unreachable"]);
  expect([a, b].map((party) => party.cluster.running.length)).toEqual([3, 3]);

  await b.act("cancel", "one", false);
  await a.act("cancel", "two", false);
  for (const party of [a, b]) await party.finish("three");
  expect(await b.states("one", "two", "three")).toEqual(["Killed", "Running", "Running"]);
  expect(await a.states("one", "two", "three")).toEqual(["Running", "Killing", "Running"]);
  a.network.restore("b");
  await a.clock.advance(20_000);
  for (const party of [a, b])
    expect(await party.states("one", "two", "three")).toEqual(["Killed", "Killed", "Completed"]);
});

test("a part that has succeeded completes with its job, even while its cluster is away", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("train", [a, b]);
  await b.finish("train");
  b.cluster.setReachable(false);
  await a.finish("train");
  expect(await b.states("train")).toEqual(["Completed"]);
});

test("cancel --force gives up on a party that cannot be reached, which stops when it is back", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("train", [b]);
  a.network.cutOff("b");
  await expect(a.act("deleteJob", "train", false)).rejects.toThrow("has 1 running task");
  await a.act("cancel", "train", true);
  expect(await a.states("train")).toEqual(["Killed"]);
  expect(await a.tasks("train")).toEqual(["b-0#1 Failed Lost"]);
  a.network.restore("b");
  await a.clock.advance(20_000);
  expect(await b.status("train")).toMatchObject({ state: "Killed", reason: "Withdrawn" });
});

test("an array runs wholly at one party, and goes on where it was after a suspend", async () => {
  const [a, b] = await federation(1, 2);
  await a.host("sweep", [b], { gang: "none", group: { replicas: 5 } });
  await b.finish("sweep");
  await a.act("suspend", "sweep");
  await a.act("resume", "sweep");
  await a.clock.advance(5000);
  expect(b.running("sweep").map(({ index }) => index)).toEqual([2, 3]);
  await b.finish("sweep");
  await b.finish("sweep");
  expect(await a.status("sweep")).toMatchObject({ state: "Completed", tasks: { Completed: 5 } });
});

test("waits for its `after` jobs, is retried as a new job, and is rejected where it can never fit", async () => {
  const [a, b] = await federation(4, 4);
  await a.submitAll([job("first", { group: { image: "own" } }), jointJob("train", [b], {}, { after: ["first"] })]);
  expect(b.running("train")).toEqual([]);
  await a.finish("first");
  await b.finish("train", { exitCode: 1 });
  await expect(b.act("retry", "train")).rejects.toThrow("can be retried only there");
  await a.act("retry", "train");
  expect(b.running("train")).toHaveLength(1);

  await a.host("huge", [a, b], { group: { resources: { cpu: 3 }, replicas: 1 } });
  await a.host("vast", [b], { group: { resources: { cpu: 5 } } });
  expect(await a.status("vast")).toMatchObject({
    state: "Rejected",
    message: "vast was rejected by b: no cluster that it may use there is large enough",
  });
});

test.each([
  [jointJob("x", [{ name: "bb" }]), 'no party "bb" has joined this one; expected b'],
  [jointJob("x", [{ name: "b" }], {}, { gang: "soft" }), "parties start together"],
  [jointJob("x", [{ name: "a" }, { name: "b" }], {}, { gang: "none" }), "parties start together"],
  [jointJob("x", [{ name: "b" }], {}, { topology: { key: "zone" } }), "topology is for the groups that run here"],
  [jointJob("x", [{ name: "b" }], { command: Array(5).fill("x".repeat(120_000)) }), "at most 512 KiB"],
  [jointJob("x", [{ name: "a" }], { inputs: ["scans"] }), 'there is no dataset "scans" here'],
])("refuses what cannot be a joint job (%#)", async (manifest, message) => {
  const [a] = await federation(4, 4);
  await expect(a.submitAll([manifest])).rejects.toThrow(message);
});

test("shows the whole manifest, which can be applied again, and has a dry run", async () => {
  const [a, b] = await federation(4, 4);
  const { spec } = await a.host("train", [a, b]);
  expect(spec.groups.map(({ party, image }) => [party, image])).toEqual([
    ["a", IMAGE],
    ["b", IMAGE],
  ]);
  const again = async (fields) =>
    (await a.apply({ kind: "Job", metadata: { name: "train" }, spec: { ...spec, ...fields } }))[0].result;
  expect(await again({})).toBe("unchanged");
  expect(await again({ priority: 3 })).toBe("updated");
  await expect(again({ timeLimit: "1h" })).rejects.toThrow("what its parties approved is fixed");
  expect(await a.status("train")).toMatchObject({ state: "Running", attempt: 1 });

  const manifest = {
    apiVersion: "muster.dev/v1",
    kind: "Job",
    metadata: { name: "x" },
    spec: { ...spec, groups: spec.groups.slice(1) },
  };
  const [forecast] = await a.control.commands.forecast(ADA, { items: [{ manifest, path: [] }] });
  expect(forecast.estimate).toContain("other parties must approve it");
});

test("update changes only a joint job's priority and time limit, and it is neither held nor cancelled in part", async () => {
  const [a, b] = await federation(4, 4);
  await b.fill("filler", 4);
  await a.host("train", [a, b]);
  const { commands } = a.control;
  await a.settled(commands.changeJob(ADA, "train", { priority: 3, timeLimit: "1h" }));
  await expect(commands.changeJob(ADA, "train", { resources: { cpu: "2" } })).rejects.toThrow("runs at other parties");
  await expect(commands.hold(ADA, "train")).rejects.toThrow("cannot be held; suspend it");
  await expect(commands.cancelTasks(ADA, "train", "a-0")).rejects.toMatchObject({ code: "Unsupported" });
  await b.finish("filler");
  await a.clock.advance(60_000);
  expect(await a.control.reads.job(ADA, "train")).toMatchObject({
    spec: { priority: 3 },
    status: { state: "Running" },
  });
  expect((await b.control.reads.job(ADA, "train")).spec.timeLimit).toBe("1h");
  await expect(commands.changeJob(ADA, "train", { timeLimit: "2h" })).rejects.toThrow("is past its start");
});
