// Operators' objects as jobs, on a real API server. The tests write what each operator would.
import { expect, test } from "vitest";
import { PODS } from "../../../src/kube/index.ts";
import { installCrd, looseCrd, removeCrd } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { condition, exampleRules, JOB, kindOf, operatorPlane, RAY_CLUSTER, template, under, VOLCANO } from "./site.ts";

const [JOB_SET, PYTORCH, SPARK, RAY_JOB, WORKFLOW] = [
  "JobSet",
  "PyTorchJob",
  "SparkApplication",
  "RayJob",
  "Workflow",
].map((name) => kindOf(name));
const one = { replicas: 1, template: template() };
const kubeflow = (kind, field) => ({
  kind,
  spec: { [field]: { Master: one, Worker: { ...one, replicas: 2 } } },
  roles: { master: 1, worker: 2 },
  status: condition,
  phases: ["Running", "Succeeded", "Failed"],
});
const spark = { driver: { schedulerName: "muster" }, executor: { instances: 2, schedulerName: "muster" } };
const ray = { rayClusterSpec: { headGroupSpec: one, workerGroupSpecs: [{ groupName: "small", ...one }] } };
const jobSet = { replicatedJobs: [{ name: "workers", replicas: 2, template: { spec: { template: template() } } }] };
const phase = (phase) => ({ phase });

/** The API server holds a batch Job's status to the rules of its controller. */
function batchStatus(type: string) {
  const now = new Date().toISOString();
  const types = { Running: [], Complete: ["SuccessCriteriaMet", type], Failed: ["FailureTarget", type] }[type];
  const conditions = types.map((type) => ({ type, status: "True", reason: "ByTest" }));
  return type === "Running"
    ? { startTime: now }
    : { conditions, completionTime: type === "Complete" ? now : undefined };
}

const KINDS = [
  {
    kind: JOB,
    spec: { template: template() },
    roles: { main: 1 },
    status: batchStatus,
    phases: ["Running", "Complete", "Failed"],
  },
  {
    kind: JOB_SET,
    spec: jobSet,
    roles: { workers: 2 },
    status: condition,
    phases: ["StartupPolicyCompleted", "Completed", "Failed"],
  },
  kubeflow(PYTORCH, "pytorchReplicaSpecs"),
  kubeflow(kindOf("TFJob"), "tfReplicaSpecs"),
  kubeflow(kindOf("MPIJob"), "mpiReplicaSpecs"),
  kubeflow(kindOf("PaddleJob", "kubeflow.org"), "paddleReplicaSpecs"),
  kubeflow(kindOf("XGBoostJob"), "xgbReplicaSpecs"),
  kubeflow(kindOf("JAXJob"), "jaxReplicaSpecs"),
  {
    kind: kindOf("PaddleJob", "batch.paddlepaddle.org"),
    spec: { ps: one, worker: one },
    roles: { ps: 1, worker: 1 },
    status: phase,
    phases: ["Running", "Succeed", "Terminated"],
  },
  {
    kind: SPARK,
    spec: spark,
    roles: { driver: 1, executor: 2 },
    status: (state) => ({ applicationState: { state } }),
    phases: ["RUNNING", "COMPLETED", "FAILED"],
  },
  {
    kind: RAY_JOB,
    spec: ray,
    roles: { head: 1, small: 1 },
    status: (jobDeploymentStatus) => ({ jobDeploymentStatus }),
    phases: ["Running", "Complete", "ValidationFailed"],
  },
  {
    kind: kindOf("Job", "batch.volcano.sh"),
    spec: { schedulerName: "muster", tasks: [{ name: "ps", ...one }] },
    roles: { ps: 1 },
    status: (phase) => ({ state: { phase } }),
    phases: ["Running", "Completed", "Terminated"],
  },
  {
    kind: WORKFLOW,
    spec: { schedulerName: "muster" },
    roles: {},
    status: phase,
    phases: ["Running", "Succeeded", "Error"],
  },
];

describeOnControlPlane("job objects", () => {
  const late = kindOf("JAXJob");
  const served = KINDS.map(({ kind }) => kind).filter(
    ({ apiVersion, kind }) => apiVersion !== JOB.apiVersion && kind !== late.kind,
  );
  const { plane, start } = operatorPlane(...served, RAY_CLUSTER, VOLCANO);
  const batchJob = { template: template() };

  test("each kind is a job in each of its states, one whose CRD comes and goes too", async () => {
    const east = await start([8]);
    await installCrd(plane(), looseCrd(late));
    const follow = async ({ kind, spec, roles, status, phases: [running, ...ends] }, at: number, end: 0 | 1) => {
      const name = `k${at}-${end}`;
      await east.create(kind, name, spec);
      await east.reaches(name, { state: "Accepted", reason: "AwaitingPods", roles });
      await east.report(kind, name, status(running));
      await east.reaches(name, { state: "Running", rawStatus: running });
      await east.report(kind, name, status(ends[end]));
      await east.reaches(name, { state: ["Completed", "Failed"][end], rawStatus: ends[end] });
      expect((await east.job(name)).metadata.source).toEqual({
        cluster: "east",
        namespace: east.namespace,
        kind: kind.kind,
        name,
      });
    };
    await Promise.all(KINDS.flatMap((each, at) => [follow(each, at, 0), follow(each, at, 1)]));

    await east.create(late, "orphan", { jaxReplicaSpecs: { Worker: one } });
    await east.reaches("orphan", { state: "Accepted" });
    await removeCrd(plane(), looseCrd(late));
    await east.reaches("orphan", { state: "Killed", reason: "OwnerDeleted" });
    expect(await east.jobs()).toHaveLength(KINDS.length * 2 + 1);
    expect(await east.cluster()).toMatchObject({ state: "Running" });
  });

  test("chains of owners fold into one job, and others' objects make none", async () => {
    const east = await start([8]);
    await east.create(JOB, "others", { template: template(1, {}, {}) });
    await east.create(WORKFLOW, "unrelated", {});
    const set = await east.create(JOB_SET, "set", jobSet);
    for (const name of ["set-0", "set-1"]) {
      const job = await east.create(JOB, name, batchJob, under(set));
      await east.createPod(name, {
        metadata: under(job, { labels: { "jobset.sigs.k8s.io/replicatedjob-name": "workers" } }),
      });
    }
    const cluster = await east.create(RAY_CLUSTER, "ray-abc", {}, under(await east.create(RAY_JOB, "ray", ray)));
    await east.createPod("ray-head", { metadata: under(cluster, { labels: { "ray.io/node-type": "head" } }) });
    // As when a webhook names the scheduler: only the pods do.
    const app = await east.create(SPARK, "spark", { driver: {}, executor: {} });
    const driver = await east.createPod("driver", { metadata: under(app, { labels: { "spark-role": "driver" } }) });
    await east.createPod("executor", { metadata: under(driver, { labels: { "spark-role": "executor" } }) });
    await east.running("", 5);
    await east.muster.restart();
    const roles = async (name) => (await east.tasks(name)).map(({ role }) => role).sort();
    for (const name of ["ray", "set", "spark"]) await east.reaches(name, { state: "Running" });
    expect(await east.names()).toEqual(["ray", "set", "spark"]);
    expect(await Promise.all(["ray", "set", "spark"].map(roles))).toEqual([
      ["head"],
      ["workers", "workers"],
      ["driver", "executor"],
    ]);

    await east.report(SPARK, "spark", { applicationState: { state: "HIBERNATING" } });
    await east.reaches("spark", { state: "Running", rawStatus: "HIBERNATING" });
    await east.report(RAY_JOB, "ray", { jobDeploymentStatus: "Complete" });
    await east.reaches("ray", { state: "Completed" });
    // Its cluster is its owner's to shut down, and takes resources until then.
    await east.running("ray-head", 1);
    await east.createPod("big", { cpu: 4 });
    await east.reaches("big", { message: "needs 4 cpu; east has 3 of 8 cpu free" });
    await east.uses(5);
    await east.succeed("ray-head", 1);
    await east.running("big", 1);
    await east.uses(8);
  });

  test("a job with no pods yet keeps its id and queue across a restart, and takes none of another namespace", async () => {
    const east = await start([8]);
    await east.queue("team", {});
    const marks = { annotations: { "scheduling.k8s.io/group-name": "g" } };
    const job = await east.create(JOB, "etl", { template: template(1, marks) });
    await east.create(VOLCANO, "g", { queue: "team", minResources: { cpu: "2" } });
    await east.uses(2, "team");
    const { metadata } = await east.job("etl");
    await east.muster.restart("SIGTERM");
    await east.createPod("stranger", { metadata: under(job, { namespace: await plane().namespace() }) });
    await east.uses(1);
    await east.uses(2, "team");
    expect((await east.jobs()).filter(({ spec }) => spec.queue === "team")).toMatchObject([{ metadata }]);
  });

  test("the owner decides the outcome, whatever its pods did and even while the server is down", async () => {
    const east = await start([8]);
    const pytorchReplicaSpecs = { Worker: one };
    for (const name of ["won", "lost"]) {
      await east.createPod(name, { metadata: under(await east.create(PYTORCH, name, { pytorchReplicaSpecs })) });
    }
    await east.kubelet.fail((await east.running("won", 1))[0].metadata);
    await east.succeed("lost", 1);
    await east.reaches("lost", { state: "Running", tasks: { Completed: 1 } });
    await east.reaches("won", { state: "Running", tasks: { Failed: 1 } });
    await east.muster.kill("SIGTERM");
    await east.report(PYTORCH, "won", condition("Succeeded"));
    await east.report(PYTORCH, "lost", condition("Failed", { reason: "BadModel", message: "it diverged" }));
    await east.muster.start();
    await east.reaches("won", { state: "Completed" });
    await east.reaches("lost", {
      state: "Failed",
      reason: "BadModel",
      message: "its PyTorchJob says Failed: it diverged",
    });
  });

  test("a Workflow's objects are its children, and are stopped with it", async () => {
    const east = await start([8]);
    await east.queue("flows", {});
    const flow = await east.create(WORKFLOW, "flow", {}, { annotations: { "muster.dev/queue": "flows" } });
    await east.create(JOB, "theirs", { template: template(1, {}, {}) }, under(flow));
    await east.create(PYTORCH, "train", { pytorchReplicaSpecs: { Worker: one } }, under(flow));
    await east.createPod("step", { metadata: under(flow) });
    await east.reaches("flow", {
      state: "Running",
      tasks: { Bound: 1 },
      children: [expect.any(String), expect.any(String)],
    });
    await east.report(PYTORCH, "train", condition("Succeeded"));
    await east.reaches("train", { state: "Completed" });
    const { id } = (await east.job("flow")).metadata;
    expect(await east.job("theirs")).toMatchObject({ metadata: { parent: id }, spec: { queue: "flows" } });
    expect(await east.muster.ok(["describe", "job", "train"])).toMatch(
      new RegExp(`PyTorchJob train in namespace[^]*Parent:? +${id}[^]*Raw status:? +Succeeded[^]*Roles:? +worker=1`),
    );
    await (await east.muster.client()).cancel("flow");
    await east.reaches("flow", { state: "Killed" });
    await east.reaches("theirs", { state: "Killed", reason: "ParentStopped" });
    expect((await east.find(WORKFLOW, "flow")).spec).toEqual({ shutdown: "Terminate" });
  });

  test("a Workflow's step, which would fail, is preempted last", async () => {
    const east = await start([2]);
    await east.createPod("older");
    await east.running("older", 1);
    await east.createPod("step", { metadata: under(await east.create(WORKFLOW, "flow", {})) });
    await east.running("step", 1);
    await east.displace(1);
    expect([await east.bound("older"), await east.bound("step")].map(({ length }) => length)).toEqual([0, 1]);
  });

  test("cancel suspends an object or else deletes it, and it is a new job only if it is set going again", async () => {
    const east = await start([8]);
    const client = await east.muster.client();
    const job = await east.create(JOB, "etl", batchJob);
    await east.create(RAY_JOB, "ray", ray);
    await east.createPod("first", { metadata: under(job) });
    await east.running("first", 1);
    await east.reaches("ray", { state: "Accepted" });
    for (const name of ["etl", "ray"]) await client.cancel(name);
    await east.createPod("second", { metadata: under(job) });
    for (const name of ["etl", "ray"]) await east.reaches(name, { state: "Killed", reason: "Cancelled" });
    expect((await east.find(JOB, "etl")).spec.suspend).toBe(true);
    expect(await east.find(RAY_JOB, "ray")).toBeUndefined();
    await east.muster.restart();
    await east.isTold("second", "OwnerEnded", "its Job has ended or been stopped");
    expect(await east.names()).toEqual(["etl", "ray"]);

    await east.patch(JOB, "etl", { spec: { suspend: false } });
    await east.running("second", 1);
    await east.patch(JOB, "etl", { spec: { suspend: true } });
    await east.reaches("etl", { state: "Suspended" });
    expect(await east.names()).toEqual(["etl", "etl", "ray"]);
  });

  test("suspending goes both ways", async () => {
    const east = await start([8]);
    const client = await east.muster.client();
    await east.create(PYTORCH, "train", { pytorchReplicaSpecs: { Worker: one }, runPolicy: { suspend: true } });
    await east.create(RAY_JOB, "ray", ray);
    const isSuspended = () => expect.poll(async () => (await east.find(PYTORCH, "train")).spec.runPolicy.suspend);
    await east.reaches("train", { state: "Suspended" });
    await client.resume("train");
    await isSuspended().toBe(false);
    await east.reaches("train", { state: "Accepted" });
    await client.suspend("train");
    await isSuspended().toBe(true);
    await east.patch(PYTORCH, "train", { spec: { runPolicy: { suspend: false } } });
    await east.reaches("train", { state: "Accepted" });
    await expect(client.suspend("ray")).rejects.toThrow("change the RayJob in namespace");
  });

  test("a time limit, and a pendingTtl that is asked for, stop the object", async () => {
    const east = await start([8]);
    east.kubelet.onBind = "wait";
    for (const [name, key] of [
      ["slow", "time-limit"],
      ["stuck", "pending-ttl"],
    ]) {
      const job = await east.create(JOB, name, batchJob, { annotations: { [`muster.dev/${key}`]: "1s" } });
      await east.createPod(name, { metadata: under(job) });
    }
    await expect.poll(() => east.bound()).toHaveLength(2);
    const [slow, stuck] = await east.bound();
    await east.kubelet.run(slow.metadata);
    await east.kubelet.stall(stuck.metadata, "ImagePullBackOff", "no such image");
    await east.reaches("slow", { state: "Failed", reason: "TimeLimit" });
    await east.reaches("stuck", { state: "Failed", reason: "StuckContainer" });
    for (const name of ["slow", "stuck"]) expect((await east.find(JOB, name)).spec.suspend).toBe(true);
  });

  test("K8: only a TTL deletes an object, and its result stays", async () => {
    const east = await start([8]);
    await east.queue("tidy", { objectTtl: "0s" });
    const tidy = { labels: { "muster.dev/queue": "tidy" } };
    const objects = { kept: {}, marked: { annotations: { "muster.dev/ttl": "0s" } }, queued: tidy };
    for (const [name, metadata] of Object.entries(objects)) {
      await east.create(PYTORCH, name, { pytorchReplicaSpecs: { Worker: one } }, metadata);
      await east.reaches(name, { state: "Accepted" });
      await east.report(PYTORCH, name, condition("Succeeded"));
    }
    await east.createPod("bare", { metadata: tidy });
    await east.succeed("bare", 1);
    const left = async (kind) => (await plane().client.list(kind)).map(({ metadata }) => metadata.name);
    await expect.poll(async () => [await left(PYTORCH), await left(PODS)]).toEqual([["kept"], []]);
    await east.muster.restart();
    await expect.poll(() => east.cluster()).toMatchObject({ state: "Running" });
    expect((await east.jobs()).map(({ status }) => status.state)).toEqual(Array(4).fill("Completed"));
  });

  test("with only the permissions that must be given, pods are placed and their own ends decide", async () => {
    const { kubeconfig } = await plane().serviceAccount("least", exampleRules("muster", "muster-leases"));
    const east = await start([8], { kubeconfig });
    await east.createPod("p", { metadata: under(await east.create(JOB, "etl", batchJob)) });
    await east.succeed("p", 1);
    await east.reaches("etl", { state: "Completed" });
  });
});
