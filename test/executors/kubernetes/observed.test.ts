import { expect, test } from "vitest";
import { CLAIMS, EVENTS, namespacedKind, PODS, STORAGE_CLASSES } from "../../../src/kube/index.ts";
import { toAmounts } from "../../../src/model/resources.ts";
import { podDraft } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { NODE, refuseBinds, sharedCluster } from "./fixtures.ts";
import { HOUR_MS, kubeSite } from "./site.ts";

describeOnControlPlane("pods that others make", () => {
  const cluster = sharedCluster();
  const connect = async (options?) => {
    const { client, kubelet, plane } = cluster;
    const site = await kubeSite(plane, options);
    const driver = await site.connect();
    const { namespace } = site;
    const make = (metadata = {}, spec = {}) => {
      const resources = { requests: { cpu: "1" } };
      const draft = podDraft(
        { namespace, generateName: "p-", ...metadata },
        { schedulerName: "muster", ...spec },
        { resources },
      );
      return client.create(PODS, draft);
    };
    return { site, driver, executor: driver.executor, namespace, make, client, kubelet };
  };
  const gang = { "muster.dev/gang": "train", "muster.dev/gang-size": "2" };
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: "etl", uid: "owner-uid", controller: true }];

  test("are grouped by gang, else by owner, else alone", async () => {
    const { driver, make, namespace } = await connect();
    const labels = { "muster.dev/queue": "research.vision", "training.kubeflow.org/replica-type": "Worker" };
    const annotations = { ...gang, "muster.dev/time-limit": "2h" };
    const member = await driver.sees(await make({ labels, annotations, ownerReferences }));
    expect(member).toMatchObject({ role: "worker", rawStatus: "Pending", obstacle: undefined, node: undefined });
    expect(member.needs.resources).toEqual(toAmounts({ cpu: 1 }));
    expect(member.gang).toEqual({ name: `${namespace}/train`, size: 2 });
    expect(member.owningJob).toEqual({
      key: `${namespace}/train`,
      ownerId: "owner-uid",
      name: "train",
      kind: "Job",
      queue: "research.vision",
      priority: 0,
      timeLimit: "2h",
    });
    const owned = await driver.sees(await make({ ownerReferences }), { owningJob: { key: "owner-uid", name: "etl" } });
    const alone = await driver.sees(await make({ name: "alone" }), {
      owningJob: { name: "alone", kind: "Pod", queue: "default" },
    });
    expect(alone.needs).toBe(owned.needs);
  });

  test.each([
    [{ annotations: { "muster.dev/gang": "g" } }, "needs muster.dev/gang-size"],
    [{ annotations: { "muster.dev/gang-size": "2" } }, "needs muster.dev/gang,"],
    [{ annotations: { ...gang, "muster.dev/gang-size": "two" } }, '"two" is not a whole number'],
    [{ annotations: { ...gang, "muster.dev/gang-size": "0" } }, '"0" is not a whole number'],
    [{ annotations: { ...gang, "muster.dev/gang": "" } }, '"" is not valid'],
    [{ annotations: { "muster.dev/time-limit": "90" } }, "has no unit"],
    [{ labels: { "muster.dev/queue": "a..b" } }, '"a..b" is not valid'],
  ])("wait if they declare %j", async (metadata, words) => {
    const { driver, make } = await connect();
    await driver.sees(await make(metadata), {
      obstacle: { reason: "InvalidDeclaration", message: expect.stringContaining(words) },
    });
  });

  test("are reported once for each real change, from bind to end", async () => {
    const { driver, executor, make, client, kubelet, namespace } = await connect();
    const pod = await make();
    const { id, needs } = await driver.sees(pod);
    await client.patch(PODS, pod.metadata, { metadata: { annotations: { note: "nothing to Muster" } } });
    await executor.bind(id, NODE);
    await executor.bind(id, NODE);
    await driver.sees(pod, { startedAtMs: expect.any(Number) });
    await kubelet.fail(pod.metadata, { exitCode: 3 });
    await driver.sees(pod, { end: { exitCode: 3 } });
    await client.delete(PODS, pod.metadata);
    await driver.sees(await make());
    expect(driver.podReports(pod).map((seen) => [seen.node, seen.rawStatus, seen.needs === needs])).toEqual([
      [undefined, "Pending", true],
      [NODE, "Pending", true],
      [NODE, "Running", true],
      [NODE, "Failed", true],
    ]);
    expect(driver.foreignAllocations).toEqual([]);
    expect(await client.list(EVENTS, { namespace })).toEqual([]);
  });

  test("are Evicted if they are stopped or deleted, and binding one that has gone does nothing", async () => {
    const { driver, executor, make, client } = await connect();
    const [running, waiting] = [await make(), await make({ name: "reused" })];
    await driver.sees(waiting);
    await executor.bind(running.metadata.uid, NODE);
    await executor.stop({ id: running.metadata.uid, jobId: "j" }, HOUR_MS);
    await driver.sees(running, { end: { reason: "Evicted" } });
    await client.delete(PODS, waiting.metadata);
    const [successor] = await Promise.all([make({ name: "reused" }), executor.bind(waiting.metadata.uid, NODE)]);
    await driver.sees(waiting, { end: { reason: "Evicted" } });
    expect((await client.get(PODS, successor.metadata)).spec.nodeName).toBeUndefined();
  });

  test("a submitted object is made once, however often that is asked for, and a copy of it is not it", async () => {
    const { site, executor, client, namespace } = await connect();
    const jobs = namespacedKind("batch/v1", "Job", "jobs");
    const spec = { template: { spec: { restartPolicy: "Never", containers: [{ name: "c", image: "i" }] } } };
    const object = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "etl" }, spec };
    const submission = { jobId: "j1", queue: "default", namespace, object, companions: [] };
    const namesake = await client.create(jobs, { metadata: { namespace, name: "etl" }, spec });
    await Promise.all([executor.objects.create(submission), executor.objects.create(submission)]);
    await client.delete(jobs, namesake.metadata, { propagationPolicy: "Background" });
    const [made] = await client.list(jobs, { namespace });
    await client.create(jobs, { metadata: { namespace, name: "copy", annotations: made.metadata.annotations }, spec });
    await executor.close();

    const again = await site.connect();
    expect(await again.executor.objects.create(submission)).toBeUndefined();
    expect((await client.list(jobs, { namespace })).map(({ metadata }) => metadata.name)).toEqual(["copy", "etl-j1"]);
    expect(again.all("object")).toMatchObject([{ object: { ref: { name: "etl-j1" }, owningJob: { key: "job/j1" } } }]);
  });

  test("fail to bind in the server's words", async () => {
    const { driver, executor, make, client, namespace } = await connect();
    await refuseBinds(client, namespace, "not today");
    await expect(executor.bind((await driver.sees(await make())).id, NODE)).rejects.toThrow("not today");
  });

  test("are only foreign allocations if they name another scheduler, until they finish", async () => {
    const { driver, make, kubelet } = await connect({ schedulerNames: ["volcano"] });
    const [bound] = [await make({}, { nodeName: NODE }), await make()];
    const named = await make({}, { schedulerName: "volcano" });
    await driver.sees(named);
    expect(driver.all("pod")).toHaveLength(1);
    await expect.poll(() => kubelet.bound.has(bound.metadata.uid)).toBe(true);
    await kubelet.succeed(bound.metadata);
    await expect.poll(() => driver.foreignAllocations).toEqual([]);
    expect(driver.all("foreignAllocation")).toMatchObject([{ id: bound.metadata.uid, node: NODE }]);
  });

  test("are reported again when their gates or claims change", async () => {
    const { driver, make, client, namespace } = await connect();
    const volumes = [{ name: "v", persistentVolumeClaim: { claimName: "data" } }];
    const pod = await make({}, { volumes, schedulingGates: [{ name: "example.com/hold" }] });
    await driver.sees(pod, { obstacle: { reason: "SchedulingGated" } });
    await client.patch(PODS, pod.metadata, { spec: { schedulingGates: null } });
    await driver.sees(pod, { obstacle: { message: 'the claim "data" does not exist' } });
    const spec = {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
      storageClassName: "late",
    };
    await client.create(CLAIMS, { metadata: { namespace, name: "data" }, spec });
    await driver.sees(pod, { obstacle: { message: expect.stringContaining("storage class") } });
    await client.create(STORAGE_CLASSES, {
      metadata: { name: "late" },
      provisioner: "test.invalid/disk",
      volumeBindingMode: "WaitForFirstConsumer",
    });
    await driver.sees(pod, { obstacle: undefined });
  });

  test("say why they wait, in a condition and an Event, unless they are bound first", async () => {
    const { driver, executor, make, client, namespace } = await connect();
    const [quick, slow] = [await make(), await make()];
    await driver.sees(slow);
    const condition = async ({ metadata }) =>
      (await client.get(PODS, metadata)).status.conditions?.find(({ type }) => type === "PodScheduled");
    const events = async () =>
      (await client.list(EVENTS, { namespace })).map((each) => [each.involvedObject.uid, each.message]);
    const limit = { reason: "QueueLimit", message: "its queue is full", lacksNodes: false };
    executor.showWaiting(quick.metadata.uid, limit);
    executor.showWaiting(slow.metadata.uid, { ...limit, message: "out of date" });
    executor.showWaiting(slow.metadata.uid, limit);
    await client.bind(quick.metadata, NODE);
    await expect
      .poll(() => condition(slow))
      .toMatchObject({ status: "False", reason: "QueueLimit", message: limit.message });
    executor.showWaiting(slow.metadata.uid, limit);
    executor.showWaiting(slow.metadata.uid, { reason: "NoRoom", message: "no node has room", lacksNodes: true });
    await expect.poll(() => condition(slow)).toMatchObject({ reason: "Unschedulable" });
    await expect.poll(events).toEqual([
      [slow.metadata.uid, limit.message],
      [slow.metadata.uid, "no node has room"],
    ]);
    expect(await condition(quick)).toMatchObject({ status: "True" });
    expect(driver.podReports(slow)).toHaveLength(1);
  });
});
