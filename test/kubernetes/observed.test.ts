// Pods that others make and that name Muster as their scheduler, on a real API server.
import { expect, test, vi } from "vitest";
import { EVENTS, NODES, PODS } from "../../src/kube/index.ts";
import { BUSYBOX_IMAGE, FaultProxy } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { refuseBinds, sharedPlane, site } from "./site.ts";

const container = (name: string, cpu: string, more = {}) => ({
  name,
  image: BUSYBOX_IMAGE,
  resources: { requests: { cpu } },
  ...more,
});

describeOnControlPlane("pods that others make", () => {
  const plane = sharedPlane();

  test("A1: of two gangs whose pods come interleaved, one runs whole and the other holds nothing", async () => {
    const east = await (await site(plane(), 1, 1, 1, 1)).connect();
    for (const index of [0, 1, 2, 3]) {
      if (index === 3)
        await east.reaches("a", { reason: "GangIncomplete", message: expect.stringContaining("3 of 4") });
      for (const gang of ["a", "b"]) await east.createPod(`${gang}${index}`, { gang, size: 4 });
    }
    await east.running("a", 4);
    await expect.poll(() => east.condition("b0")).toMatchObject({ status: "False", reason: "Unschedulable" });
    expect(await east.bound("b")).toEqual([]);
    await east.succeed("a", 4);
    await east.succeed("b", 4);
    await east.reaches("b", { state: "Completed", tasks: { Completed: 4 } });
    expect((await east.tasks("b"))[0]).toMatchObject({
      pod: `${east.namespace}/b0`,
      rawStatus: "Succeeded",
      exitCode: 0,
    });
  });

  test("A2: a gang of unlike pods fits where it can", async () => {
    const east = await (await site(plane(), 53, 31)).connect();
    for (const cpu of [30, 50]) await east.createPod(`p${cpu}`, { gang: "pair", size: 2, cpu });
    expect((await east.running("p", 2)).map(({ spec }) => spec.nodeName)).toEqual(["n1", "n0"]);
  });

  test("A3: a gang that has lost a member is repaired before older or more urgent work", async () => {
    const east = await (await site(plane(), 1, 1, 1)).connect();
    await east.createPod("early", { cpu: 1, schedulingGates: [{ name: "wait" }] });
    for (const index of [0, 1, 2]) await east.createPod(`g${index}`, { gang: "g", size: 3 });
    const [member] = await east.running("g", 3);
    await plane().client.patch(
      PODS,
      { name: "early", namespace: east.namespace },
      { spec: { schedulingGates: null } },
      { type: "merge" },
    );
    await east.createPod("g3", { gang: "g", size: 3 });
    await east.reaches("g", { tasks: { Bound: 3, Scheduling: 1 } });
    await east.kubelet.fail(member.metadata);
    await east.reaches("g", { tasks: { Bound: 3, Failed: 1 } });
    expect(await east.bound("early")).toEqual([]);
  });

  test("K1: an init container counts for as long as its pod runs", async () => {
    const east = await site(plane(), 6);
    await east.createPod("other", { cpu: "2950m", schedulerName: "other", nodeName: "n0" });
    await east.connect();
    await east.createPod("a", { cpu: "100m", initContainers: [container("init", "2")] });
    await east.running("a", 1);
    await east.createPod("b", { cpu: "1720m" });
    await expect
      .poll(async () => (await east.condition("b"))?.message)
      .toBe("needs 1.72 cpu; east has 1.05 of 6 cpu free");
  });

  test("K2: a sidecar counts beside the init containers that come after it", async () => {
    const east = await (await site(plane(), 6)).connect();
    const both = [container("sidecar", "100m", { restartPolicy: "Always" }), container("init", "200m")];
    await east.createPod("a", { cpu: "100m", initContainers: both });
    await expect.poll(() => east.used()).toEqual({ cpu: "0.3" });
    await east.createPod("b", { cpu: "100m", initContainers: both.reverse() });
    await expect.poll(() => east.used()).toEqual({ cpu: "0.5" });
  });

  test("K4: a node that vanishes and returns still has its pods", async () => {
    const east = await site(plane(), 8);
    await east.createPod("other", { cpu: 2, schedulerName: "other", nodeName: "n0" });
    await east.connect();
    await plane().client.delete(NODES, (await plane().client.get(NODES, { name: "n0" })).metadata);
    await expect.poll(() => east.cluster()).toMatchObject({ nodes: 0 });
    await east.createPod("big", { cpu: 7 });
    await east.kubelet.addNode("n0");
    await east.reaches("big", { state: "Accepted", message: "needs 7 cpu; east has 6 of 8 cpu free" });
  });

  test("K7: a pod whose bind is refused says so, and lets the next one run", async () => {
    const east = await site(plane(), 1);
    const allow = await refuseBinds(east, 'request.name == "a"');
    await east.connect();
    for (const name of ["a", "b"]) await east.createPod(name);
    await east.reaches("a", { reason: "ClusterRefused", message: expect.stringContaining("not on my watch") });
    await east.succeed("b", 1);
    await allow();
    await east.running("a", 1);
  });

  test("one that its queue blocks says so in its condition and an Event, and calls no autoscaler", async () => {
    const east = await (await site(plane(), 8)).connect();
    await east.createPod("p", { cpu: 2, metadata: { labels: { "muster.dev/queue": "team" } } });
    await expect.poll(() => east.condition("p")).toMatchObject({ reason: "UnknownQueue" });
    await east.queue("team", { max: { cpu: 1 } });
    const why = { reason: "QueueLimit", message: "needs 2 cpu; team uses 0 of its max 1" };
    await expect.poll(() => east.condition("p")).toMatchObject(why);
    const events = () => plane().client.list(EVENTS, { namespace: east.namespace });
    await expect.poll(async () => JSON.stringify(await events())).toContain(why.message);
    await east.queue("team", {});
    await east.running("p", 1);
  });

  test("those that Muster cannot read or evaluate wait with the cause, and stop no others", async () => {
    const east = await (await site(plane(), 8)).connect();
    await east.createPod("claims", { resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] });
    await east.createPod("odd", { gang: "odd", size: "many" });
    await east.createPod("plain");
    await east.running("plain", 1);
    await expect.poll(async () => (await east.condition("claims"))?.message).toMatch(/resource ?claim/i);
    await expect.poll(async () => (await east.condition("odd"))?.message).toContain("muster.dev/gang-size");
    expect(await east.bound()).toHaveLength(1);
  });

  test("those of one owner are one job, which outlives a restart and can be cancelled", async () => {
    const east = await (await site(plane(), 2)).connect();
    const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: "sweep", uid: "1234", controller: true }];
    for (const name of ["a", "b", "c"]) await east.createPod(name, { metadata: { ownerReferences } });
    await east.reaches("sweep", { state: "Running", tasks: { Bound: 2, Scheduling: 1 } });
    await east.muster.restart();
    await east.reaches("sweep", { state: "Running", tasks: { Bound: 2, Scheduling: 1 } });
    const client = await east.muster.client();
    expect((await client.list("jobs", { allUsers: true })).items).toMatchObject([
      { metadata: { owner: `namespace:${east.namespace}`, source: { kind: "Job", cluster: "east" } } },
    ]);
    await expect(client.suspend("sweep")).rejects.toThrow("Muster does not make its pods");
    await client.cancel("sweep");
    await east.reaches("sweep", { state: "Killed", tasks: { Killed: 3 } });
    await expect.poll(() => east.pods()).toEqual([]);
  });

  test("an owner's replacement for a cancelled pod is a new job, and is not deleted in its turn", async () => {
    const east = await (await site(plane(), 2)).connect();
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "web", uid: "1", controller: true }];
    await east.createPod("old", { metadata: { ownerReferences } });
    await east.running("old", 1);
    east.kubelet.holdDeletions(true);
    const client = await east.muster.client();
    const { metadata } = await client.cancel("web");
    await east.createPod("new", { metadata: { ownerReferences } });
    await east.running("new", 1);
    east.kubelet.holdDeletions(false);
    await expect.poll(() => client.get("jobs", metadata.id)).toMatchObject({ status: { state: "Killed" } });
    await east.reaches("web", { state: "Running", tasks: { Bound: 1 } });
  });

  test("a label that is put right takes effect, while the server is down too", async () => {
    const east = await (await site(plane(), 2)).connect();
    await east.queue("team", {});
    const relabel = (name) =>
      plane().kubectl("label", "-n", east.namespace, "pod", name, "muster.dev/queue=team", "--overwrite");
    for (const name of ["a", "b"]) {
      await east.createPod(name, { metadata: { labels: { "muster.dev/queue": "taem" } } });
      await east.reaches(name, { reason: "UnknownQueue" });
    }
    await relabel("a");
    await east.running("a", 1);
    await east.muster.kill();
    await relabel("b");
    await east.muster.start();
    await east.running("b", 1);
    expect(await east.used("team")).toEqual({ cpu: "2" });
  });

  test("a gang whose size is added later still starts whole", async () => {
    const east = await (await site(plane(), 2)).connect();
    const annotate = (name) => plane().kubectl("annotate", "-n", east.namespace, "pod", name, "muster.dev/gang-size=2");
    for (const name of ["a", "b"])
      await east.createPod(name, { metadata: { annotations: { "muster.dev/gang": "g" } } });
    await east.reaches("g", { reason: "InvalidDeclaration", tasks: { Pending: 2 } });
    await annotate("a");
    await east.reaches("g", { state: "Accepted", tasks: { Scheduling: 1, Pending: 1 } });
    expect(await east.bound()).toEqual([]);
    await annotate("b");
    await east.running("", 2);
  });

  test("one that was given up by force is counted again if it is still there", async () => {
    const proxy = await FaultProxy.start(plane());
    const east = await (await site(plane(), 2)).connect({ proxy });
    await east.createPod("p", { cpu: 2 });
    await east.reaches("p", { state: "Running" });
    proxy.cut();
    await east.reaches("p", { state: "Recovering" });
    await (await east.muster.client()).cancel("p", { force: true });
    await east.reaches("p", { state: "Killed" });
    proxy.heal();
    await expect.poll(() => east.used()).toEqual({ cpu: "2" });
  });

  test("P1: a large pod starts once those that ran at its arrival have ended", async () => {
    const east = await (await site(plane(), 8)).connect();
    for (let at = 0; at < 8; at++) await east.createPod(`old${at}`);
    const old = await east.running("old", 8);
    await east.createPod("large", { cpu: 8 });
    for (const [at, { metadata }] of old.entries()) {
      await east.createPod(`new${at}`);
      await east.reaches(`new${at}`, { state: "Accepted" });
      await east.kubelet.succeed(metadata);
    }
    await east.running("large", 1);
    expect(await east.bound("new")).toEqual([]);
  });

  test("P7: one pod of high priority displaces exactly one of eleven, unless its queue caps that", async () => {
    const east = await (await site(plane(), 11)).connect();
    await east.kubectlApply({
      apiVersion: "scheduling.k8s.io/v1",
      kind: "PriorityClass",
      metadata: { name: "high" },
      value: 9,
    });
    for (let at = 0; at < 11; at++) await east.createPod(`low${at}`);
    await east.running("low", 11);
    await vi.waitFor(() => east.createPod("high", { priorityClassName: "high" }), { timeout: 60_000 });
    await east.running("high", 1);
    await expect.poll(() => east.pods("low")).toHaveLength(10);
    expect(await east.used()).toEqual({ cpu: "11" });

    await east.queue("default", { maxPriority: 0 });
    await east.createPod("capped", { priorityClassName: "high" });
    await east.reaches("capped", { state: "Accepted" });
    const api = await east.muster.client();
    expect([(await api.get("jobs", "capped")).spec.priority, await east.bound("capped")]).toEqual([0, []]);
  });

  test("a time limit ends one", async () => {
    const east = await (await site(plane(), 2)).connect();
    await east.createPod("slow", { metadata: { annotations: { "muster.dev/time-limit": "1s" } } });
    await east.reaches("slow", { state: "Failed", reason: "TimeLimit" });
  });
});
