// Life beside the real kube-scheduler, and with victims that do not go.
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { clusterKind, PODS } from "../../src/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { sharedPlane, site } from "./site.ts";

const CLASSES = clusterKind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
const THEIRS = { schedulerName: "default-scheduler" };

describeOnControlPlane("beside another scheduler", () => {
  const plane = sharedPlane();
  beforeAll(async () => {
    for (const [name, value] of Object.entries({ high: 1000, spare: -100 }))
      await plane().client.create(CLASSES, { metadata: { name }, value });
  });
  const remove = ({ namespace }, name) => plane().client.delete(PODS, { namespace, name }, { gracePeriodSeconds: 0 });
  const isTold = (east, pod, words) =>
    expect.poll(() => east.condition(pod)).toMatchObject({ message: expect.stringContaining(words) });

  test("room that kube-scheduler clears for a pod of higher priority is left to that pod", async () => {
    const east = await (await site(plane(), 4)).connect();
    const scheduler = plane().startScheduler();
    onTestFinished(() => scheduler.stop());
    for (const name of ["quick", "slow"]) await east.createPod(name, { cpu: 2, ...THEIRS });
    await east.running("", 2);
    east.kubelet.holdDeletions(true);
    await east.createPod("vip", { cpu: 4, priorityClassName: "high", ...THEIRS });
    await expect.poll(async () => (await east.pods("vip"))[0].status.nominatedNodeName).toBe("n0");
    await remove(east, "quick");
    await east.createPod("cheap", { cpu: 2 });
    await isTold(east, "cheap", "0 of 4 cpu free");
    await remove(east, "vip");
    await east.running("cheap", 1);
  });

  test("a placeholder of negative priority gives way, and no other pod of theirs does", async () => {
    const east = await (await site(plane(), 4, 4)).connect();
    await east.createPod("service", { cpu: 4, nodeName: "n0", ...THEIRS });
    await east.createPod("spare", { cpu: 4, nodeName: "n1", priorityClassName: "spare", ...THEIRS });
    await east.running("", 2);
    const { id } = (await east.submit("work", { cpu: 4 })).metadata;
    expect(await east.running(id, 1)).toMatchObject([{ spec: { nodeName: "n1" } }]);
    await east.succeed(id, 1);
    await east.createPod("gang-0", { cpu: 4, gang: "gang", size: 2, priorityClassName: "high" });
    await east.createPod("gang-1", { cpu: 4, gang: "gang", size: 2, priorityClassName: "high" });
    await isTold(east, "gang-1", "room for 1 of 2 tasks");
    expect([await east.pods("spare"), (await east.pods("service"))[0].metadata.deletionTimestamp]).toEqual([
      [],
      undefined,
    ]);
  });

  test("with displaceBelowPriority lowered, a placeholder stays", async () => {
    const east = await (await site(plane(), 4)).connect({ displaceBelowPriority: -100 });
    await east.createPod("spare", { cpu: 4, nodeName: "n0", priorityClassName: "spare", ...THEIRS });
    await east.running("", 1);
    await east.createPod("work", { cpu: 4 });
    await isTold(east, "work", "0 of 4 cpu free");
    expect((await east.pods("spare"))[0].metadata.deletionTimestamp).toBeUndefined();
  });

  test("a preemptor whose victim stays Terminating takes another node", async () => {
    const east = await (await site(plane(), 2, 2)).connect();
    for (const name of ["low-0", "low-1"]) await east.createPod(name, { cpu: 2, terminationGracePeriodSeconds: 1 });
    await east.running("low", 2);
    east.kubelet.holdDeletions(true);
    await east.createPod("urgent", { cpu: 2, priorityClassName: "high" });
    const victims = async () => (await east.pods("low")).filter(({ metadata }) => metadata.deletionTimestamp);
    await expect.poll(victims).toHaveLength(1);
    const [stuck] = await victims();
    await expect.poll(victims).toHaveLength(2);
    const other = (await victims()).find(({ metadata }) => metadata.uid !== stuck.metadata.uid);
    await remove(east, other.metadata.name);
    expect(await east.running("urgent", 1)).toMatchObject([{ spec: { nodeName: other.spec.nodeName } }]);
  });
});
