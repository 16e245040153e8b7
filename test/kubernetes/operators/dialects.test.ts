// Gangs and queues in other schedulers' words, on a real API server.

import { expect, test, vi } from "vitest";
import { HttpConnection } from "../../../src/client/connection.ts";
import { InsightsClient } from "../../../src/client/insights.ts";
import { fetchTransport } from "../../../src/client/transport.ts";
import { PODS } from "../../../src/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { COSCHEDULING, condition, JOB, kindOf, operatorPlane, template, under, VOLCANO } from "./site.ts";

const PYTORCH = kindOf("PyTorchJob");
const inVolcano = (name: string, more = {}) => ({ annotations: { "scheduling.k8s.io/group-name": name, ...more } });
const inCoscheduling = (name: string) => ({ labels: { "scheduling.x-k8s.io/pod-group": name } });
const inKueue = (name: string, size: number | string) => ({
  labels: { "kueue.x-k8s.io/pod-group-name": name },
  annotations: { "kueue.x-k8s.io/pod-group-total-count": `${size}` },
});
const inYuniKorn = (name: string, groups: Record<string, number>, parameters = "", own = Object.keys(groups)[0]) => ({
  labels: { applicationId: name },
  annotations: {
    "yunikorn.apache.org/task-group-name": own,
    "yunikorn.apache.org/schedulingPolicyParameters": parameters,
    "yunikorn.apache.org/task-groups": JSON.stringify(
      Object.entries(groups).map(([name, minMember]) => ({ name, minMember, minResource: { cpu: "1" } })),
    ),
  },
});

describeOnControlPlane("gang dialects", () => {
  const { plane, start } = operatorPlane(VOLCANO, COSCHEDULING, PYTORCH);

  test.each([
    ["Volcano", VOLCANO, inVolcano, ["Running", "Completed"]],
    ["coscheduling", COSCHEDULING, inCoscheduling, ["Running", "Finished"]],
    ["YuniKorn", undefined, (name) => inYuniKorn(name, { workers: 4 }), []],
    ["Kueue", undefined, (name) => inKueue(name, 4), []],
  ])("A1, %s: of two gangs whose pods come interleaved, one runs whole", async (_, kind, marks, [during, after]) => {
    const east = await start([1, 1, 1, 1]);
    for (const name of kind ? ["a", "b"] : []) await east.create(kind, name, { minMember: 4 });
    for (const index of [0, 1, 2, 3]) {
      for (const name of ["a", "b"]) await east.createPod(`${name}${index}`, { metadata: marks(name) });
    }
    await east.running("a", 4);
    await east.reaches("b", { state: "Accepted", message: expect.stringContaining("4 cpu for 4 tasks at once") });
    expect(await east.bound("b")).toEqual([]);
    if (kind) await east.shows(kind, "a", { phase: during, running: 4 });
    await east.succeed("a", 4);
    await east.running("b", 4);
    await east.reaches("a", { state: "Completed", tasks: { Completed: 4 } });
    if (kind) await east.shows(kind, "a", { phase: after, running: 0, succeeded: 4 });
    expect(await east.names()).toEqual(["a", "b"]);
  });

  test("minTaskMember waits for each role, and takes it before older pods", async () => {
    const east = await start([3]);
    await east.create(VOLCANO, "g", { minMember: 3, minTaskMember: { ps: 1, worker: 2 } });
    const create = (name, role) => east.createPod(name, { metadata: inVolcano("g", { "volcano.sh/task-spec": role }) });
    for (const name of ["w0", "w1", "w2"]) await create(name, "worker");
    await east.reaches("g", { reason: "GangIncomplete", message: "its gang has 0 of 1 ps pods ready to be placed" });
    await create("ps", "ps");
    expect((await east.running("", 3)).map(({ metadata }) => metadata.name)).toEqual(["ps", "w0", "w1"]);
  });

  test.each([
    ["the queue's max", [8], { max: { cpu: 2 } }, "QueueLimit"],
    ["the nodes", [1, 1], {}, "NoRoom"],
  ])("K12: a second driver waits for the first job, within %s and across a restart", async (_, cpus, spec, reason) => {
    const east = await start(cpus);
    await east.queue("spark", spec);
    for (const name of ["a", "b"]) {
      await east.create(VOLCANO, name, { minMember: 1, queue: "spark", minResources: { cpu: "2", pods: "2" } });
      await east.createPod(`${name}-driver`, { metadata: inVolcano(name) });
    }
    await east.running("a-driver", 1);
    await east.shows(VOLCANO, "b", { phase: "Pending", conditions: [{ type: "Unschedulable" }] });
    await east.muster.restart("SIGTERM");
    await east.reaches("a", { state: "Running" });
    await east.uses(2, "spark");
    await east.createPod("a-executor", { metadata: inVolcano("a") });
    await east.succeed("a-executor", 1);
    await east.reaches("a", { tasks: { Completed: 1 } });
    await east.reaches("b", { state: "Accepted", reason, message: expect.not.stringContaining("tasks") });
    expect(await east.bound("b")).toEqual([]);
    await east.succeed("a-driver", 1);
    await east.running("b-driver", 1);
  });

  test("an operator's PodGroup turns Inqueue in its turn, and is one job with its owner and pods", async () => {
    const east = await start([2]);
    await east.createPod("ahead", { cpu: 2 });
    await east.running("ahead", 1);
    const pytorchReplicaSpecs = { Worker: { replicas: 2, template: template(1, {}, {}) } };
    const job = await east.create(PYTORCH, "train", { pytorchReplicaSpecs });
    await east.create(VOLCANO, "train", { minMember: 2, minResources: { cpu: "2" } }, under(job));
    await east.shows(VOLCANO, "train", { phase: "Pending", conditions: [{ reason: "NoRoom" }] });
    await east.succeed("ahead", 1);
    await east.shows(VOLCANO, "train", { phase: "Inqueue" });
    await east.reaches("train", { state: "Reserving", reason: "AwaitingPods" });
    const { url, token } = east.muster.server();
    const { items } = await new InsightsClient(new HttpConnection(url, token, fetchTransport)).schedule("east");
    expect(items[0].running).toMatchObject([{ name: "train", tasks: 0, resources: { cpu: "2" } }]);
    await east.createPod("later");
    await east.reaches("later", { state: "Accepted", reason: "NoRoom" });
    for (const name of ["w0", "w1"]) await east.createPod(name, { metadata: under(job, inVolcano("train")) });
    await east.succeed("w", 2);
    await east.report(PYTORCH, "train", condition("Succeeded"));
    await east.shows(VOLCANO, "train", { phase: "Completed", succeeded: 2 });
    expect(await east.names()).toEqual(["ahead", "later", "train"]);
  });

  test("a PodGroup hands its room to the batch Job that comes to name it", async () => {
    const east = await start([2]);
    await east.create(VOLCANO, "group", { minMember: 2, minResources: { cpu: "2" } });
    await east.shows(VOLCANO, "group", { phase: "Inqueue" });
    await east.createPod("later");
    await east.reaches("later", { state: "Accepted" });
    // So that it hears of the Job and its pods in one turn, as it may from a quick controller.
    const { pid } = east.muster.server();
    process.kill(pid, "SIGSTOP");
    const job = await east.create(JOB, "etl", { parallelism: 2, template: template(1, inVolcano("group")) });
    for (const name of ["w0", "w1"]) await east.createPod(name, { metadata: under(job, inVolcano("group")) });
    process.kill(pid, "SIGCONT");
    await east.running("w", 2);
    expect(await east.names()).toEqual(["etl", "later"]);
  });

  test("pods that are larger than their room do not take what is reserved for another job", async () => {
    const east = await start([4]);
    await east.queue("team", { preemption: "none" });
    await east.createPod("old", { cpu: 2 });
    await east.running("old", 1);
    await east.create(VOLCANO, "modest", { queue: "team", minResources: { cpu: "1m" } });
    await east.shows(VOLCANO, "modest", { phase: "Inqueue" });
    await east.submit("large", { cpu: 3, queue: "team", priority: 1 });
    await east.createPod("small", { cpu: 1.5, metadata: { labels: { queue: "root.Team" } } });
    await east.reaches("small", { reason: "Reserved" });
    await east.createPod("greedy", { cpu: 1.5, metadata: inVolcano("modest") });
    await east.reaches("modest", { state: "Accepted", reason: "Reserved" });
  });

  test("room that no pod comes for ends after scheduleTimeoutSeconds, with its PodGroup, or by preemption", async () => {
    const east = await start([2]);
    await east.create(COSCHEDULING, "late", { minMember: 2, minResources: { cpu: "2" }, scheduleTimeoutSeconds: 1 });
    await east.reaches("late", { state: "Accepted", reason: "AwaitingPods" });
    expect(await east.muster.ok(["describe", "job", "late"])).toContain("no pod came for its room within 1s");
    await east.create(VOLCANO, "idle", { minResources: { cpu: "2" } });
    await east.reaches("idle", { state: "Reserving" });

    await east.kubectlApply({
      apiVersion: "scheduling.k8s.io/v1",
      kind: "PriorityClass",
      metadata: { name: "urgent" },
      value: 9,
    });
    await vi.waitFor(() => east.createPod("urgent", { priorityClassName: "urgent" }), { timeout: 60_000 });
    await east.shows(VOLCANO, "idle", { phase: "Pending" });
    await east.succeed("urgent", 1);
    await east.shows(VOLCANO, "idle", { phase: "Inqueue" });
    await plane().client.delete(VOLCANO, (await east.find(VOLCANO, "idle")).metadata);
    await east.reaches("idle", { state: "Killed", reason: "OwnerDeleted" });
    for (const name of ["l0", "l1"]) await east.createPod(name, { metadata: inCoscheduling("late") });
    await east.running("l", 2);
  });

  test("YuniKorn's task groups hold room for executors with no placeholder pods, and time out Hard or Soft", async () => {
    const east = await start([4]);
    const groups = { driver: 1, executor: 2 };
    await east.createPod("app-driver", { metadata: inYuniKorn("app", groups) });
    await east.running("app-driver", 1);
    await east.uses(3);
    expect(await east.pods()).toHaveLength(1);

    const timeout = "placeholderTimeoutInSeconds=1";
    await east.createPod("hard", { metadata: inYuniKorn("hard", groups, `${timeout} gangSchedulingStyle=Hard`) });
    await east.reaches("hard", { state: "Failed", reason: "GangTimeout" });
    await east.createPod("soft", { metadata: inYuniKorn("soft", groups, timeout) });
    await east.running("soft", 1);
    const annotations = { "yunikorn.apache.org/task-group-name": "executor" };
    for (const name of ["app-e0", "app-e1"])
      await east.createPod(name, { metadata: { labels: { applicationId: "app" }, annotations } });
    await east.running("app", 3);
    await east.uses(4);
  });

  test("each dialect's queue is found, and a LocalQueue only in its own namespace", async () => {
    const east = await start([8]);
    await east.queue("theirs", { aliases: ["elsewhere/user-queue"] });
    await east.queue("eng.prod", {});
    const kueue = { labels: { "kueue.x-k8s.io/queue-name": "user-queue" } };
    const job = await east.create(JOB, "kueue", { template: template() }, kueue);
    await east.reaches("kueue", { message: expect.stringContaining(`the alias ${east.namespace}/user-queue`) });
    await east.queue("ours", { aliases: [`${east.namespace}/user-queue`] });
    await east.createPod("kueue", { metadata: under(job) });
    await east.createPod("yunikorn", { metadata: { labels: { queue: "root.eng.prod" } } });
    await east.createPod("celery", { metadata: { labels: { queue: "emails" } } });
    await east.create(VOLCANO, "volcano", { minMember: 1, queue: "later" });
    await east.shows(VOLCANO, "volcano", { phase: "Pending", conditions: [{ reason: "UnknownQueue" }] });
    await east.queue("eng.dev", { aliases: ["later"] });
    await east.shows(VOLCANO, "volcano", { phase: "Inqueue" });
    await east.running("", 3);
    expect(Object.fromEntries((await east.jobs()).map(({ metadata, spec }) => [metadata.name, spec.queue]))).toEqual({
      kueue: "ours",
      yunikorn: "eng.prod",
      celery: "default",
      volcano: "eng.dev",
    });
  });

  test("a fault is named on the pod, which waits until it is put right", async () => {
    const east = await start([8]);
    const broken = inYuniKorn("y", { g: 2 });
    broken.annotations["yunikorn.apache.org/task-groups"] = "[{";
    const stray = { labels: { applicationId: "z" }, annotations: { "yunikorn.apache.org/task-group-name": "g" } };
    await east.create(COSCHEDULING, "odd", { minMember: "many" });
    const pods = { y: broken, z: stray, k: inKueue("k", "two"), odd: inCoscheduling("odd"), v: inVolcano("absent") };
    for (const [name, metadata] of Object.entries(pods)) await east.createPod(name, { metadata });
    await east.isTold("y", "InvalidDeclaration", "annotation yunikorn.apache.org/task-groups: it is not JSON");
    await east.isTold("z", "GangIncomplete", 'no pod of its application declares its task group, "g"');
    await east.isTold("k", "InvalidDeclaration", 'pod-group-total-count: "two" is not a whole number');
    await east.isTold("odd", "InvalidDeclaration", 'PodGroup odd: spec.minMember: "many" is not a whole number');
    await east.isTold("v", "PodGroupNotFound", 'its PodGroup, "absent", does not exist');
    expect(await east.bound()).toEqual([]);
    await east.create(VOLCANO, "absent", { minMember: 1 });
    await east.patch(COSCHEDULING, "odd", { spec: { minMember: 1 } });
    expect((await east.running("", 2)).map(({ metadata }) => metadata.name)).toEqual(["odd", "v"]);
  });

  test("a PodGroup whose pods are another scheduler's is let go", async () => {
    const east = await start([2]);
    await east.create(VOLCANO, "theirs", { minResources: { cpu: "2" } });
    await east.uses(2);
    await east.createPod("p", { schedulerName: "volcano", metadata: inVolcano("theirs") });
    await east.uses(0);
    await expect.poll(east.names).toEqual([]);
  });

  test("a pod that never preempts waits, and does not keep a like pod from preempting", async () => {
    const east = await start([1]);
    for (const [name, preemptionPolicy] of [
      ["patient", "Never"],
      ["pushy", "PreemptLowerPriority"],
    ]) {
      await east.kubectlApply({
        apiVersion: "scheduling.k8s.io/v1",
        kind: "PriorityClass",
        metadata: { name },
        value: 9,
        preemptionPolicy,
      });
    }
    const create = (name) => vi.waitFor(() => east.createPod(name, { priorityClassName: name }), { timeout: 60_000 });
    await east.createPod("low");
    const [low] = await east.running("low", 1);
    east.kubelet.holdDeletions(true);
    await create("patient");
    await east.reaches("patient", { state: "Accepted", reason: "NoRoom" });
    await east.reaches("low", { tasks: { Bound: 1 } });
    await create("pushy");
    await east.reaches("pushy", { reason: "Preempting" });
    await expect
      .poll(async () => (await plane().client.get(PODS, low.metadata)).status.conditions)
      .toContainEqual(expect.objectContaining({ type: "DisruptionTarget", reason: "PreemptionByScheduler" }));
  });
});
