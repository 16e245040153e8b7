import { describe, expect, test } from "vitest";
import { JOBS_TO_A_TURN } from "../../src/control/jobs/jobs.ts";
import { ADA, job, rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: false };

describe("a queue", () => {
  test("gets the parents that it lacks, and inherits their policy", async () => {
    const muster = await rig(8);
    await muster.queue("lab.vision.small");
    expect(muster.control.reads.queue("lab.vision").status.owner).toBeUndefined();
    await muster.queue("lab", { defaultTimeLimit: "1h", maxTimeLimit: "2h", maxGracePeriod: "5s", namespace: "lab" });
    const { spec } = await muster.submit("a", { queue: "lab.vision.small" });
    expect(spec).toMatchObject({ timeLimit: "1h", gracePeriod: "5s" });
    expect(muster.running("a")).toMatchObject([{ namespace: "lab", gracePeriodMs: 5000 }]);
    await expect(muster.submit("b", { queue: "lab.vision", timeLimit: "3h" })).rejects.toThrow("allows (2h)");
    await muster.queue("lab", { state: "closed" });
    await expect(muster.submit("c", { queue: "lab.vision" })).rejects.toThrow("queue lab is closed");
  });

  test("lends pod powers to users only by its allow list", async () => {
    const muster = await rig(8);
    const podTemplate = { spec: { volumes: [{ name: "root", hostPath: { path: "/" } }] } };
    const manifest = job("a", { group: { image: "busybox", podTemplate } });
    await expect(muster.submitAll([manifest], BOB)).rejects.toThrow(
      'spec.volumes[0].hostPath needs an admin, or "hostPath"',
    );
    await muster.queue("default", { allow: ["hostPath"] });
    expect(await muster.submitAll([manifest], BOB)).toHaveLength(1);
  });
});

describe("apply", () => {
  test("changes nothing if any manifest is refused", async () => {
    const muster = await rig(8);
    await expect(
      muster.apply({ kind: "Queue", metadata: { name: "new" } }, job("a", { queue: "other" })),
    ).rejects.toMatchObject({
      issues: [{ path: ["items", 1, "spec", "queue"] }],
    });
    expect((await muster.control.reads.queues(ADA, { limit: 10 })).items).toHaveLength(1);
  });

  test("changes a job's priority, time limit and size, and nothing else", async () => {
    const muster = await rig(2);
    await muster.queue("default", { preemption: "none" });
    await muster.submit("blocker", { cpu: 2 });
    await muster.apply(job("a", { cpu: 2 }), job("b"));
    const changed = job("b", { priority: 5, replicas: 2, timeLimit: "1m" });
    expect(await muster.apply(changed)).toMatchObject([{ result: "updated" }]);
    expect(await muster.apply(changed)).toMatchObject([{ result: "unchanged" }]);
    await expect(muster.apply(job("b", { retries: 1 }))).rejects.toThrow("to make a new job, use submit");
    await expect(muster.apply(job("b", { replicas: 3 }))).rejects.toThrow("b can never start");
    await muster.restart();
    await muster.finish("blocker");
    expect(muster.running("b")).toHaveLength(2);
    await expect(muster.apply(job("b", { replicas: 1 }))).rejects.toThrow("has started");
    await muster.clock.advance(60_000);
    expect(await muster.status("b")).toMatchObject({ reason: "TimeLimit" });
  });
});

describe("secrets", () => {
  test("in a job's environment are hidden from other users", async () => {
    const muster = await rig(8);
    const { metadata, spec } = await muster.submit("a", { group: { env: { KEY: "hunter2" } } });
    expect(spec.groups[0].env).toEqual({ KEY: "hunter2" });
    expect((await muster.control.reads.job(BOB, metadata.id)).spec.groups[0].env).toEqual({ KEY: "(hidden)" });
  });

  test("in a cluster's options are hidden, and survive being sent back", async () => {
    const muster = await rig(8);
    const spec = { executor: "simulated", options: { password: "hunter2" } };
    const [{ object }] = await muster.apply({ kind: "Cluster", metadata: { name: "east" }, spec });
    expect(object.spec.options).toEqual({ password: "(hidden)" });
    expect(await muster.apply(object)).toMatchObject([{ result: "unchanged" }]);
  });
});

describe("a cluster", () => {
  test("of processes must be named by a job from another machine", async () => {
    const muster = await rig(8);
    await expect(muster.submitAll([job("a")], BOB)).rejects.toThrow("only if it names that cluster");
    expect(await muster.submitAll([job("a", { clusters: ["east"] })], BOB)).toHaveLength(1);
  });

  test("that comes is offered to the first in line, though more jobs wait than one turn looks at", async () => {
    const muster = await rig(1);
    await muster.queue("default", { preemption: "none" });
    await muster.submit("blocker");
    await muster.submitAll(Array.from({ length: 2 * JOBS_TO_A_TURN }, () => job("low")));
    await muster.submit("high", { priority: 5 });
    await muster.addCluster("west", [1]);
    await expect.poll(() => muster.status("high")).toMatchObject({ state: "Running", cluster: "west" });
  });

  test("that is unreachable keeps its work and its quota, and delays no other", async () => {
    const muster = await rig(1);
    await muster.submit("a");
    await muster.addCluster("west", [1]);
    muster.cluster.setReachable(false);
    await muster.submit("b");
    await muster.finish("a");
    await muster.clock.advance(3_600_000);
    expect([await muster.states("a", "b"), muster.used()]).toEqual([["Recovering", "Running"], { cpu: "2" }]);
    expect(muster.control.reads.cluster("east").status).toMatchObject({
      state: "Recovering",
      message: "the cable is out",
    });
    muster.cluster.setReachable(true);
    await muster.clock.advance(30_000);
    expect(await muster.tasks("a")).toEqual(["main-0#1 Completed"]);
  });

  test("that is unreachable cannot say that a job is too large", async () => {
    const muster = await rig(1);
    muster.cluster.setReachable(false);
    expect((await muster.submit("big", { cpu: 2 })).status).toMatchObject({ state: "Submitted" });
    muster.cluster.setReachable(true);
    await muster.clock.advance(30_000);
    expect(await muster.status("big")).toMatchObject({ state: "Rejected", reason: "TooLarge" });
  });

  test("has a task that was given up by force stopped when it returns", async () => {
    const muster = await rig(1);
    await muster.submit("a");
    muster.cluster.setReachable(false);
    expect((await muster.act("cancel", "a", false)).status.state).toBe("Killing");
    expect((await muster.act("cancel", "a", true)).status.state).toBe("Killed");
    expect([await muster.tasks("a"), muster.running("a").length]).toEqual([["main-0#1 Failed Lost"], 1]);
    muster.cluster.setReachable(true);
    await muster.clock.advance(30_000);
    expect(muster.running("a")).toEqual([]);
  });

  test("that is deleted has its work left alone, and found again if it is added back", async () => {
    const muster = await rig(1);
    await muster.submit("a");
    await expect(muster.control.commands.deleteCluster(ADA, "east", false)).rejects.toThrow("has 1 Running job");
    await muster.control.commands.deleteCluster(ADA, "east", true);
    await muster.restart();
    expect([await muster.states("a"), muster.running("a").length]).toEqual([["Recovering"], 1]);
    await muster.addCluster("east", [1]);
    expect(await muster.tasks("a")).toEqual(["main-0#1 Bound"]);
    expect(await muster.states("a")).toEqual(["Running"]);
  });

  test("that is paused is given no new work", async () => {
    const muster = await rig(1);
    await muster.apply({
      kind: "Cluster",
      metadata: { name: "east" },
      spec: { executor: "simulated", state: "paused" },
    });
    expect((await muster.submit("a")).status).toMatchObject({ state: "Accepted", reason: "ClusterUnavailable" });
    await muster.addCluster("east", [1]);
    expect(await muster.states("a")).toEqual(["Running"]);
  });

  test("keeps a job that has volumes there, and collects them after the ttl, across a restart", async () => {
    const muster = await rig(1);
    await muster.submit("a", { ttl: "1h", volumes: [{ name: "scratch", size: "1Gi", mountPath: "/s" }] });
    await muster.act("suspend", "a");
    await muster.submit("blocker");
    await muster.addCluster("west", [1]);
    await muster.act("resume", "a");
    expect(await muster.states("a")).toEqual(["Accepted"]);
    await muster.finish("blocker");
    await muster.finish("a");
    await muster.clock.advance(3_599_000);
    await muster.restart();
    expect(muster.cluster.removed).toEqual([]);
    await muster.clock.advance(5000);
    await muster.restart();
    expect(muster.cluster.removed).toEqual(["collect j1"]);
  });
});

test("a forecast says where a job fits now, later or never, and makes nothing", async () => {
  const muster = await rig(2);
  await muster.submit("blocker");
  await muster.addCluster("north", [1]);
  await muster.addCluster("west", [2]);
  const manifest = await muster.submit("model", { cpu: 2, after: ["blocker"] });
  const [{ clusters }] = await muster.control.commands.forecast(ADA, { items: [{ manifest, path: [] }] });
  expect(clusters.map(({ cluster, fits }) => `${cluster} ${fits}`)).toEqual(["east later", "north never", "west now"]);
  expect((await muster.control.reads.jobs(ADA, { limit: 10 })).items).toHaveLength(2);
});
