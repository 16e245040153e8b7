// Jobs that are submitted to Muster, on a real API server.
import { expect, test } from "vitest";
import { CLAIMS, namespacedKind, PODS, SERVICES } from "../../src/kube/index.ts";
import { BUSYBOX_IMAGE } from "../harness/kube/index.ts";
import { provisionClaims } from "../harness/kube/provisioner.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { refuseBinds, sharedPlane, site } from "./site.ts";

const QUOTAS = namespacedKind("v1", "ResourceQuota", "resourcequotas");

describeOnControlPlane("submitted jobs", () => {
  const plane = sharedPlane();

  test("A1: a gang that waits has no pods, and then the gangs swap", async () => {
    const east = await (await site(plane(), 1, 1, 1, 1)).connect();
    const [a, b] = [await east.submit("a", { replicas: 4 }), await east.submit("b", { replicas: 4 })];
    await east.running(a.metadata.id, 4);
    expect([await east.pods(b.metadata.id), await east.status("b")]).toMatchObject([[], { reason: "NoRoom" }]);
    await east.succeed(a.metadata.id, 4);
    await east.running(b.metadata.id, 4);
    const task = {
      state: "Completed",
      exitCode: 0,
      role: "main",
      rawStatus: "Succeeded",
      node: expect.stringMatching(/^n/),
    };
    expect(await east.tasks("a")).toMatchObject([task, task, task, task]);
  });

  test.each([[[30, 50]], [[50, 30]]])("A2: a gang of %j CPU fits nodes of 53 and 31", async (cpus) => {
    const east = await (await site(plane(), 53, 31)).connect();
    await east.submit("pair", {
      groups: cpus.map((cpu) => ({ name: `g${cpu}`, image: BUSYBOX_IMAGE, resources: { cpu } })),
    });
    expect((await east.running("", 2)).map(({ spec }) => spec.nodeName)).toEqual(["n1", "n0"]);
  });

  test("A3: a gang that loses a member is requeued whole", async () => {
    const east = await (await site(plane(), 1, 1, 1)).connect();
    const { id } = (await east.submit("gang", { replicas: 3, retries: 1 })).metadata;
    const other = (await east.submit("other")).metadata.id;
    const [member] = await east.running(id, 3);
    await east.kubelet.fail(member.metadata, { exitCode: 137, reason: "OOMKilled" });
    await east.running(other, 1);
    await east.reaches("gang", { state: "Accepted", attempt: 2, reason: "NoRoom" });
    await east.running(id, 0);
    await east.succeed(other, 1);
    await east.running(id, 3);
    expect((await east.tasks("gang"))[0]).toMatchObject({ state: "Failed", reason: "OOMKilled", exitCode: 137 });
  });

  test("P7: a job of high priority displaces exactly one task, which runs again after it", async () => {
    const east = await (await site(plane(), 11)).connect();
    const low = (await east.submit("low", { replicas: 11, gang: "none" })).metadata.id;
    await east.running(low, 11);
    const high = (await east.submit("high", { priority: 1, preemptOwn: true })).metadata.id;
    await east.succeed(high, 1);
    await east.running(low, 11);
    expect((await east.tasks("low")).filter(({ state }) => state === "Killed")).toMatchObject([
      { reason: "Preempted" },
    ]);
  });

  test("K7: a job whose binds are refused backs off, says why, and lets the next one run", async () => {
    const east = await site(plane(), 1);
    const allow = await refuseBinds(east, 'request.name.contains("-cursed-")');
    await east.connect();
    await east.submit("a", { group: { name: "cursed" } });
    const b = await east.submit("b");
    await east.reaches("a", { reason: "ClusterRefused", message: expect.stringContaining("not on my watch") });
    await east.succeed(b.metadata.id, 1);
    await allow();
    await east.succeed("", 1);
    await east.reaches("a", { state: "Completed" });
  });

  test("K8: with a ttl of 0 the result is stored, the job runs once, and only its own objects go", async () => {
    const east = await (await site(plane(), 4)).connect();
    const { namespace } = east;
    await east.createPod("bystander", { schedulerName: "other" });
    east.kubelet.onBind = "succeed";
    await east.submit("brief", { replicas: 2, ttl: "0s" });
    await east.reaches("brief", { state: "Completed" });
    await east.muster.restart();
    await expect.poll(async () => (await east.pods()).map(({ metadata }) => metadata.name)).toEqual(["bystander"]);
    await expect.poll(() => plane().client.list(SERVICES, { namespace })).toEqual([]);
    expect([east.kubelet.bound.size, await east.status("brief")]).toMatchObject([2, { tasks: { Completed: 2 } }]);
  });

  test("a retry mounts the claim of the job before it, which goes only when the retry is deleted", async () => {
    const east = await site(plane(), 4);
    const storage = { provisioner: "example.com/disk", volumeBindingMode: "WaitForFirstConsumer" };
    await east.kubectlApply({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "disk" },
      ...storage,
    });
    await provisionClaims(plane());
    await east.connect();
    const volumes = [{ name: "out", size: "1Gi", storageClass: "disk", mountPath: "/out" }];
    const first = (await east.submit("train", { volumes })).metadata.id;
    const [failing] = await east.running(first, 1);
    await east.kubelet.fail(failing.metadata, { exitCode: 1 });
    await east.reaches("train", { state: "Failed" });
    const second = await east.muster.ok(["retry", "train"]);
    await east.muster.ok(["delete", "job", first]);
    const claimsOf = ({ spec }) => spec.volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
    expect((await east.running(second, 1)).map(claimsOf)).toEqual([[`${first}-out`]]);

    // No controller takes the protection off a claim here, so one that is deleted only gets a timestamp.
    const kept = async () =>
      (await plane().client.list(CLAIMS, { namespace: east.namespace })).filter(
        ({ metadata }) => !metadata.deletionTimestamp,
      );
    await east.succeed(second, 1);
    await east.muster.ok(["wait", second]);
    expect(await kept()).toHaveLength(1);
    await east.muster.ok(["delete", "job", second]);
    await expect.poll(async () => [await kept(), await east.pods()].flat().length).toBe(0);
  });

  test("K10: a pod that has the name that we would use is left alone", async () => {
    const east = await site(plane(), 4);
    await east.connect({});
    await east.queue("default", { max: { cpu: 1 } });
    const blocker = await east.submit("blocker");
    const { id } = (await east.submit("train", { ttl: "0s" })).metadata;
    const squatter = await east.createPod(`${id}-main-0-1`, { schedulerName: "other" });
    const { uid, resourceVersion } = squatter.metadata;
    await east.succeed(blocker.metadata.id, 1);
    await east.succeed(id, 1);
    await east.reaches("train", { state: "Completed" });
    await expect.poll(() => east.pods(id)).toMatchObject([{ metadata: { uid, resourceVersion } }]);
  });

  test("K11: if a quota admits only part of a gang, none of it starts and its room is given back", async () => {
    const east = await (await site(plane(), 4)).connect();
    const metadata = { name: "three", namespace: east.namespace };
    const hard = { pods: "3" };
    await plane().client.create(QUOTAS, { metadata, spec: { hard } });
    await plane().client.patch(
      QUOTAS,
      metadata,
      { status: { hard, used: { pods: "0" } } },
      { type: "merge", subresource: "status" },
    );
    await east.submit("four", { replicas: 4 });
    await expect
      .poll(async () => [await east.status("four"), await east.used(), await east.pods()])
      .toEqual([
        expect.objectContaining({ state: "Accepted", message: expect.stringContaining("exceeded quota") }),
        {},
        [],
      ]);
    expect(east.kubelet.bound.size).toBe(0);
  });

  test("a pod that admission makes larger is charged as it came back", async () => {
    const east = await site(plane(), 4);
    const limits = [{ type: "Container", defaultRequest: { memory: "1Gi" } }];
    await east.kubectlApply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "floor" }, spec: { limits } });
    await east.connect();
    await east.submit("train", { replicas: 2 });
    await east.running("", 2);
    expect(await east.used()).toEqual({ cpu: "2", memory: "2Gi" });
    await east.muster.restart();
    await expect.poll(() => east.used()).toEqual({ cpu: "2", memory: "2Gi" });
  });

  test("a stuck container fails its job after the pending ttl, in the kubelet's words", async () => {
    const east = await (await site(plane(), 4)).connect();
    east.kubelet.onBind = "wait";
    await east.submit("typo", { pendingTtl: "1s", retries: 5 });
    await expect.poll(() => east.bound()).toHaveLength(1);
    await east.kubelet.stall((await east.bound())[0].metadata, "ImagePullBackOff", "no such image");
    await east.reaches("typo", {
      state: "Failed",
      reason: "StuckContainer",
      message: expect.stringContaining("no such image"),
    });
    expect(await east.tasks("typo")).toMatchObject([{ state: "Failed", reason: "StuckContainer" }]);
  });

  test("an evicted pod spends no retry, and a pod that is deleted does", async () => {
    const east = await (await site(plane(), 4)).connect();
    await east.submit("train");
    await plane().client.evict((await east.running("", 1))[0].metadata);
    await east.reaches("train", { state: "Running", attempt: 2 });
    await plane().client.delete(PODS, (await east.running("", 1))[0].metadata, { gracePeriodSeconds: 0 });
    await east.reaches("train", { state: "Failed", reason: "Lost" });
  });

  test("a template's rules are kept, and one that is not valid fails the job with the cause", async () => {
    const east = await site(plane(), 4);
    await east.kubelet.addNode("special", { labels: { pool: "x" }, taints: [{ key: "pool", effect: "NoSchedule" }] });
    await east.connect();
    const nodeSelector = { pool: "x" };
    expect((await east.submit("barred", { group: { nodeSelector } })).status.message).toContain("taint");
    const tolerations = [{ key: "pool", operator: "Exists" }];
    await east.submit("tolerant", { group: { nodeSelector, podTemplate: { spec: { tolerations } } } });
    expect((await east.running("", 1))[0].spec.nodeName).toBe("special");
    await east.submit("typo", { group: { podTemplate: { spec: { toleratons: [] } } } });
    await east.reaches("typo", { state: "Failed", message: expect.stringContaining("toleratons") });
  });

  test("an autoscaler is shown a job that lacks only nodes, within its queue's max", async () => {
    const east = await (await site(plane(), 1)).connect({ autoscaling: true });
    await east.queue("default", { max: { cpu: 6 } });
    const first = (await east.submit("first", { replicas: 2, cpu: 2 })).metadata.id;
    await east.submit("second", { replicas: 2, cpu: 2 });
    const unschedulable = {
      status: { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] },
    };
    await expect.poll(() => east.pods()).toMatchObject([unschedulable, unschedulable]);
    expect([await east.status("first"), await east.status("second"), await east.used()]).toMatchObject([
      { reason: "ScaleUp" },
      { reason: "QueueLimit" },
      { cpu: "4" },
    ]);
    await east.kubelet.addNode("grown", { resources: { cpu: "4" } });
    await east.running(first, 2);
    await expect.poll(() => east.pods()).toHaveLength(2);
    expect(await east.used()).toEqual({ cpu: "4" });
  });

  // These come last, since the garbage collector goes on running.
  test("kubectl drains a node of jobs and swarms with no --force, and the garbage collector spares their pods", async () => {
    const east = await (await site(plane(), 4)).connect();
    const client = await east.muster.client();
    await plane().startControllers("garbage-collector-controller");
    await east.submit("gang", { replicas: 2 });
    await east.submit("array", { gang: "none" });
    const template = { image: BUSYBOX_IMAGE, resources: { cpu: 1 } };
    await client.apply([{ kind: "Swarm", metadata: { name: "swarm" }, spec: { replicas: 1, template } }]);
    const before = await east.running("", 4);

    // The collector takes pods in turn, so once it has deleted this later one it has passed over Muster's.
    const ownerReferences = [{ ...before[0].metadata.ownerReferences[0], uid: "of-a-namespace-that-is-gone" }];
    await east.createPod("orphan", { schedulerName: "none", metadata: { ownerReferences } });
    await expect.poll(() => east.pods("orphan")).toEqual([]);
    expect((await east.pods()).map(({ metadata }) => metadata.uid)).toEqual(before.map(({ metadata }) => metadata.uid));

    await east.kubelet.addNode("spare", { resources: { cpu: "4" } });
    await plane().kubectl("drain", "n0");
    expect((await east.running("", 4)).map(({ spec }) => spec.nodeName)).toEqual(Array(4).fill("spare"));
    for (const name of ["gang", "array"]) await east.reaches(name, { state: "Running" });
  });

  test("a pod of an earlier release, which has no owner, runs on", async () => {
    const east = await (await site(plane(), 1)).connect();
    await east.submit("old");
    const [{ metadata }] = await east.running("", 1);
    await plane().client.patch(PODS, metadata, { metadata: { ownerReferences: null } });
    await east.muster.restart();
    await east.succeed("", 1);
    await east.reaches("old", { state: "Completed", attempt: 1 });
  });
});
