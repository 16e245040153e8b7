// What becomes of pods that name a gang after all of it has succeeded, on a real API server.
import { expect, test } from "vitest";
import { PODS } from "../../src/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { sharedPlane, site } from "./site.ts";

describeOnControlPlane("once all of a gang has succeeded", () => {
  const plane = sharedPlane();

  /** A gang whose job is formed by "last", a pod with a gate, which keeps the job alive however slow the machine is. */
  async function gangOf(size: number, ownerOfLast?: string) {
    const east = await (await site(plane(), 8)).connect();
    const create = (name: string, uid?: string, spec = {}) => {
      const ownerReferences = uid && [{ apiVersion: "batch/v1", kind: "Job", name: uid, uid, controller: true }];
      return east.createPod(name, { gang: "g", size, metadata: { ownerReferences }, ...spec });
    };
    const start = async (prefix: string, owners: (string | undefined)[]) => {
      for (const [at, owner] of owners.entries()) await create(`${prefix}${at}`, owner);
      return east.running(prefix, owners.length);
    };
    const complete = async (prefix: string, owners: (string | undefined)[]) => {
      const { Completed = 0 } = (await east.status("g")).tasks;
      for (const { metadata } of await start(prefix, owners)) await east.kubelet.succeed(metadata);
      await east.reaches("g", { tasks: { Completed: Completed + owners.length } });
    };
    const last = { name: "last", namespace: east.namespace };
    const openGate = () => plane().client.patch(PODS, last, { spec: { schedulingGates: null } }, { type: "merge" });
    await create("last", ownerOfLast, { schedulingGates: [{ name: "wait" }] });
    await east.reaches("g", { tasks: { Pending: 1 } });
    return { east, create, start, complete, openGate };
  }

  test.each([
    ["its owner", ["a", "a"], "a"],
    ["one of its owners", ["a", "b"], "b"],
  ])("the next pod of %s starts alone", async (_, owners, next) => {
    const { east, create, complete } = await gangOf(2, "other");
    await complete("first", owners);
    await create("next", next);
    await east.running("next", 1);
  });

  test.each([
    ["another owner", "a", "b"],
    ["no owner", undefined, undefined],
  ])("a pod of %s waits for a whole gang, though it was seen first", async (_, first, next) => {
    const { east, create, complete, openGate } = await gangOf(2, next);
    await complete("first", [first, first]);
    await openGate();
    await east.reaches("g", { reason: "GangIncomplete", message: expect.stringContaining("1 of 2") });
    expect(await east.bound("last")).toEqual([]);
    await create("last-but-one", next);
    await east.running("last", 2);
  });

  test("the owner of its second run goes on in turn, after a restart too", async () => {
    const { east, create, complete } = await gangOf(2, "a");
    await complete("first", ["a", "a"]);
    await complete("second", ["b", "b"]);
    await east.muster.restart();
    await create("next", "b");
    await east.running("next", 1);
  });

  test("an owner whose only pod in it failed goes on", async () => {
    const { east, create, start } = await gangOf(2, "other");
    const pods = await start("first", ["a", "a", "b"]);
    for (const { metadata } of pods) await east.kubelet[metadata.name === "first2" ? "fail" : "succeed"](metadata);
    await east.reaches("g", { tasks: { Completed: 2, Failed: 1 } });
    await create("next", "b");
    await east.running("next", 1);
  });

  test("those successes do not stand in for members that its second run loses", async () => {
    const { east, create, start, complete } = await gangOf(3, "a");
    await complete("first", ["a", "a", "a"]);
    const [, ...lost] = await start("second", ["b", "b", "b"]);
    for (const { metadata } of lost) await east.kubelet.fail(metadata);
    await east.reaches("g", { tasks: { Bound: 1, Failed: 2 } });
    await create("spare0", "b");
    await east.reaches("g", { tasks: { Bound: 1, Scheduling: 1 } });
    await expect.poll(async () => (await east.condition("spare0"))?.message).toContain("2 of 3");
    await create("spare1", "b");
    await east.running("spare", 2);
  });
});
