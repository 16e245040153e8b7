// Faults that a seed once brought about. They are scripted, since any change to the simulation gives a seed another run.
import { expect, onTestFinished, test } from "vitest";
import { ADA, Rig } from "../rig.ts";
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
