// Faults that seeds bring about rarely, or that take minutes. They are scripted, since any change to the simulation
// gives a seed another run.
import { expect, onTestFinished, test } from "vitest";
import { toAmounts } from "../../../src/model/resources.ts";
import { ADA, Rig } from "../rig.ts";
import { swarm } from "../swarms/workers.ts";
import { Chance } from "./chance.ts";
import { Scene } from "./scene.ts";
import { makeSite } from "./site.ts";

/** Starts a server, with a cluster of one node whose network has no faults. */
async function setUp(cpu: number, executor: object = {}) {
  const muster = new Rig();
  onTestFinished(() => muster.database.destroy());
  const scene = new Scene(muster.clock, new Chance(0));
  const { cluster, operator } = makeSite(scene, "east", { e0: cpu });
  cluster.network.isShaky = false;
  cluster.extensions.push({ executorFor: () => executor });
  muster.clusters.set("east", cluster);
  await muster.restart();
  await muster.addCluster("east", []);
  const crash = () => {
    cluster.network.dropConnection();
    cluster.extensions.pop();
    muster.aroundCommit = (write) => write();
    return muster.restart();
  };
  return { muster, scene, cluster, operator, crash };
}

test("a pod is not bound to released resources until their release is stored", async () => {
  let failToPrepare: (error: Error) => void;
  const prepare = () => new Promise((_, reject) => (failToPrepare = reject));
  const { muster, scene, cluster, operator, crash } = await setUp(1, { prepare });
  await muster.submit("own");
  const work = scene.addWork("set", { kind: "bare gang", queue: "default", gang: 1 });
  operator.add({ work, size: 1, priority: 0, timeoutMs: 0, canSuspend: false });
  await muster.clock.advance(10_000);

  muster.aroundCommit = () => Promise.reject(new Error("refused"));
  failToPrepare(new Error("refused"));
  await muster.clock.advance(1000);
  await crash();
  await muster.clock.advance(10_000);
  expect(cluster.running).toHaveLength(1);
});

test("the PodGroup of an object whose job is being cancelled forms no job after a restart", async () => {
  const { muster, scene, cluster, operator, crash } = await setUp(1);
  const work = scene.addWork("object", { kind: "object", queue: "default", gang: 2 });
  operator.add({ work, size: 2, priority: 0, placeholder: "PodGroup", timeoutMs: 60_000, canSuspend: true });
  await muster.clock.advance(10_000);
  expect(operator.objects[0].podGroup.phase).toBe("waiting");

  cluster.network.setReachable(false);
  await muster.act("cancel", work.name, false);
  cluster.network.setReachable(true);
  await crash();
  await muster.clock.advance(10_000);
  const { items } = await muster.control.reads.jobs(ADA, { allUsers: true, limit: 10 });
  expect(items.map(({ status }) => status.state)).toEqual(["Killed"]);
});

test("a pod keeps its resources while its bind is under way, though its owner is deleted", async () => {
  const { muster, scene, cluster, operator } = await setUp(1, { bind: () => new Promise(() => {}) });
  const work = scene.addWork("object", { kind: "object", queue: "default" });
  operator.add({ work, size: 1, priority: 0, timeoutMs: 0, canSuspend: true });
  await muster.clock.advance(10_000);
  await muster.submit("own");

  cluster.network.send({ type: "objectGone", id: operator.objects[0].uid });
  await muster.clock.advance(10_000);
  expect(await muster.states("own")).toEqual(["Accepted"]);
});

test("resuming a job resumes an object that has the mark of being stopped for an earlier job", async () => {
  const { muster, scene, cluster, operator } = await setUp(1);
  const work = scene.addWork("object", { kind: "object", queue: "default" });
  operator.add({ work, size: 1, priority: 0, timeoutMs: 0, canSuspend: true });
  await muster.clock.advance(10_000);
  operator.edit(operator.objects[0], { isSuspended: true, isStopped: true });
  await muster.clock.advance(10_000);
  expect([await muster.states(work.name), cluster.running]).toEqual([["Suspended"], []]);

  await muster.act("resume", work.name);
  await muster.clock.advance(10_000);
  expect([await muster.states(work.name), cluster.running.length]).toEqual([["Running"], 1]);
});

test("a pod that outgrows its placeholder cannot take what a restarting member of a swarm is about to take back", async () => {
  const { muster, cluster } = await setUp(2, { stop: async () => {}, bind: async () => {} });
  const owningJob = { key: "group", name: "group", kind: "PodGroup", queue: "default", priority: 0 };
  const ref = { apiVersion: "v1", kind: "PodGroup", namespace: "ns", name: "group", uid: "group" };
  const placeholder = { type: "total", total: toAmounts({ cpu: 1 }), pods: 1, timeoutMs: 60_000 };
  const object = { type: "group", ref, owningJob, rawStatus: "", isDormant: false, gang: "g", size: 1, placeholder };
  cluster.network.send({ type: "object", object });
  await muster.apply(swarm({ replicas: 1, items: ["a"] }));
  await muster.clock.advance(10_000);
  await muster.apply(swarm({ replicas: 1, items: ["b"] }));
  expect(muster.used()).toEqual({ cpu: "2" });

  const needs = { resources: toAmounts({ cpu: 2 }) };
  const pod = { id: "big", name: "big", namespace: "ns", needs, owningJob, rawStatus: "Pending" };
  cluster.network.send({ type: "pod", pod });
  cluster.end(cluster.running[0], { exitCode: 0 });
  await muster.clock.advance();
  expect([muster.used(), cluster.running.map(({ items }) => items)]).toEqual([{ cpu: "1" }, [["b"]]]);
});

async function runGang(size: number) {
  const site = await setUp(size);
  const work = site.scene.addWork("object", { kind: "object", queue: "default", gang: size });
  site.operator.add({ work, size, priority: 0, timeoutMs: 0, canSuspend: true });
  await site.muster.clock.advance(30_000);
  expect(site.cluster.running).toHaveLength(size);
  return { ...site, object: site.operator.objects[0] };
}

test("a gang that its owner enlarges keeps its pods while the new ones wait", async () => {
  const { muster, cluster, operator, object, crash } = await runGang(2);
  const before = [...cluster.running];
  operator.edit(object, { size: 4 });
  await muster.clock.advance(30_000);
  await crash();
  await muster.clock.advance(300_000);
  expect([cluster.running, object.pods.length]).toEqual([before, 4]);
});

test("a gang that cannot replace a pod gives up the rest by being suspended, and is resumed when all fit", async () => {
  const { muster, cluster, object } = await runGang(2);
  cluster.end(cluster.running[0], { exitCode: 1 });
  cluster.network.send({
    type: "foreignAllocation",
    id: "other",
    node: "e0",
    needs: { resources: toAmounts({ cpu: 1 }) },
  });
  await muster.clock.advance(300_000);
  expect([cluster.running, object.isSuspended, await muster.states(object.work.name)]).toEqual([
    [],
    true,
    ["Accepted"],
  ]);

  cluster.network.send({ type: "foreignAllocationGone", id: "other" });
  await muster.clock.advance(30_000);
  expect([cluster.running.length, object.isSuspended]).toEqual([2, false]);
});
