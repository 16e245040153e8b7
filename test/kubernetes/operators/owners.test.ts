// What operators' objects say of their gangs, and how they are preempted and stopped. The tests play the operators.
import { expect, test } from "vitest";
import { clusterKind, namespacedKind, PODS } from "../../../src/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import {
  condition,
  exampleRules,
  JOB,
  kindOf,
  manifestOf,
  operatorPlane,
  RAY_CLUSTER,
  template,
  under,
  VOLCANO,
} from "./site.ts";

const [PYTORCH, JOB_SET, LWS, RAY_JOB, TRAIN_JOB, APP_WRAPPER] = [
  "PyTorchJob",
  "JobSet",
  "LeaderWorkerSet",
  "RayJob",
  "TrainJob",
  "AppWrapper",
].map((name) => kindOf(name));
const VOLCANO_JOB = kindOf("Job", "batch.volcano.sh");
const MPI_JOB = kindOf("MPIJob");
const RUNTIME = namespacedKind(TRAIN_JOB.apiVersion, "TrainingRuntime", "trainingruntimes");
const CLUSTER_RUNTIME = clusterKind(TRAIN_JOB.apiVersion, "ClusterTrainingRuntime", "clustertrainingruntimes");
const FLOW = namespacedKind("example.com/v1", "FlowJob", "flowjobs");

const pods = (replicas: number, cpu = 1) => ({ replicas, template: template(cpu) });
const as = (owner, labels: object) => ({ metadata: under(owner, { labels }) });
const replica = (owner, role: string) => as(owner, { "training.kubeflow.org/replica-type": role });

/** A StatefulSet stands between, so only its labels lead from such a pod to the LeaderWorkerSet "serve". */
function inUnit(unit: number, index: number) {
  const statefulSet = { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "serve", uid: "sts" } };
  const labels = Object.entries({ name: "serve", "group-index": unit, "worker-index": index });
  return as(
    statefulSet,
    Object.fromEntries(labels.map(([key, value]) => [`leaderworkerset.sigs.k8s.io/${key}`, `${value}`])),
  );
}

async function deletePods(east, prefix: string) {
  for (const { metadata } of await east.pods(prefix)) await east.plane.client.delete(PODS, metadata);
}

describeOnControlPlane("an owner", () => {
  const { plane, start } = operatorPlane(
    PYTORCH,
    JOB_SET,
    LWS,
    RAY_JOB,
    RAY_CLUSTER,
    TRAIN_JOB,
    RUNTIME,
    CLUSTER_RUNTIME,
    APP_WRAPPER,
    VOLCANO_JOB,
    VOLCANO,
    MPI_JOB,
    FLOW,
  );

  test("says what its gang is as it is edited, and a pod of each role is in it", async () => {
    const east = await start([2]);
    const runPolicy = { schedulingPolicy: { minAvailable: 3 } };
    const job = await east.create(PYTORCH, "train", {
      runPolicy,
      pytorchReplicaSpecs: { Master: pods(1), Worker: pods(3) },
    });
    for (const name of ["worker-0", "worker-1", "worker-2", "master"])
      await east.createPod(name, replica(job, name.split("-")[0]));
    await east.isTold("master", "Unschedulable", "3 tasks at once");
    expect(await east.bound()).toEqual([]);
    await east.patch(PYTORCH, "train", { spec: { runPolicy: { schedulingPolicy: { minAvailable: 2 } } } });
    expect((await east.running("", 2)).map(({ metadata }) => metadata.name)).toEqual(["master", "worker-0"]);
  });

  test("that is preempted is resumed once all of its gang fits, unless its user has suspended it meanwhile", async () => {
    const east = await start([2]);
    await east.submitObjects(
      manifestOf(PYTORCH, "train", { pytorchReplicaSpecs: { Master: pods(1), Worker: pods(1) } }),
    );
    const job = await east.made(PYTORCH, "train");
    const isSuspended = () => expect.poll(async () => (await east.find(PYTORCH, "train")).spec.runPolicy?.suspend);
    const runAndLose = async (prefix: string) => {
      for (const role of ["master", "worker"]) await east.createPod(`${prefix}-${role}`, replica(job, role));
      await east.running(prefix, 2);
      const displacing = east.displace(1);
      await isSuspended().toBe(true);
      await deletePods(east, prefix);
      return displacing;
    };
    let finishUrgent = await runAndLose("first");
    await east.reaches("train", {
      reason: "Preempted",
      message: expect.stringContaining("2 cpu and 10Mi memory for 2 tasks at once"),
    });
    await finishUrgent();
    await isSuspended().toBe(false);
    await east.uses(2);

    finishUrgent = await runAndLose("second");
    await (await east.muster.client()).suspend("train");
    await finishUrgent();
    await east.uses(0);
    await east.reaches("train", { state: "Suspended" });
    await isSuspended().toBe(true);
  });

  test("that makes followers only once their leader is bound gets a domain with room for them, or nothing", async () => {
    const east = await start([]);
    const addNode = (name: string, rack: string) =>
      east.kubelet.addNode(name, { resources: { cpu: "1" }, labels: { rack } });
    await Promise.all([addNode("a0", "a"), addNode("b0", "b"), addNode("c0", "c"), addNode("c1", "c")]);
    const replicatedJobs = [
      { name: "slice", replicas: 2, template: { spec: { parallelism: 2, template: template() } } },
    ];
    const exclusive = { annotations: { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" } };
    const set = await east.create(JOB_SET, "set", { replicatedJobs }, exclusive);
    const KEY = "jobset.sigs.k8s.io/job-key";
    const member = (key: string) => as(set, { "jobset.sigs.k8s.io/replicatedjob-name": "slice", [KEY]: key });
    const term = (...matchExpressions: object[]) => ({
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "rack", labelSelector: { matchExpressions } }],
    });
    for (const key of ["x", "y"]) {
      const podAffinity = term({ key: KEY, operator: "In", values: [key] });
      const podAntiAffinity = term({ key: KEY, operator: "Exists" }, { key: KEY, operator: "NotIn", values: [key] });
      await east.createPod(`leader-${key}`, { ...member(key), affinity: { podAffinity, podAntiAffinity } });
    }
    await expect.poll(() => east.condition("leader-y")).toMatchObject({ reason: "Unschedulable" });
    expect(await east.bound()).toEqual([]);

    await addNode("b1", "b");
    const leaders = await east.running("leader", 2);
    await east.uses(4);
    for (const { metadata, spec } of leaders) {
      const key = metadata.labels[KEY];
      await east.createPod(`follower-${key}`, { ...member(key), nodeSelector: { rack: spec.nodeName[0] } });
    }
    await east.running("follower", 2);
  });

  test.each(["LeaderCreated", "LeaderReady"])(
    "with several units starts each whole, and as many as fit: %s",
    async (startupPolicy) => {
      const east = await start([5]);
      await east.create(LWS, "serve", {
        replicas: 3,
        startupPolicy,
        leaderWorkerTemplate: { size: 2, workerTemplate: template() },
      });
      const create = (name: string, unit: number, index: number) =>
        east.createPod(`${name}-${unit}`, inUnit(unit, index));
      for (const unit of [0, 1, 2]) await create("leader", unit, 0);
      for (const unit of [0, 1]) {
        if (startupPolicy === "LeaderReady") await east.running(`leader-${unit}`, 1);
        await create("worker", unit, 1);
      }
      if (startupPolicy === "LeaderCreated") await create("worker", 2, 1);
      await east.running("worker", 2);
      await expect
        .poll(() => east.condition("leader-2"))
        .toMatchObject({ message: expect.stringContaining("2 tasks at once") });
      await east.uses(4);
      expect(await east.names()).toEqual(["serve"]);
    },
  );

  test("whose PodGroup counts a pod that is made only once the others run starts them, when there is room for all", async () => {
    const east = await start([2]);
    const mpiReplicaSpecs = { Launcher: pods(1), Worker: pods(2) };
    const job = await east.create(MPI_JOB, "mpi", { launcherCreationPolicy: "WaitForWorkersReady", mpiReplicaSpecs });
    await east.create(VOLCANO, "mpi", { minMember: 3 }, under(job));
    const create = (name: string, role: string) => {
      const annotations = { "scheduling.k8s.io/group-name": "mpi" };
      return east.createPod(name, { metadata: { ...replica(job, role).metadata, annotations } });
    };
    for (const index of [0, 1]) await create(`worker-${index}`, "worker");
    await east.isTold("worker-0", "Unschedulable", "3 tasks at once");
    await east.kubelet.addNode("more", { resources: { cpu: "1" } });
    await east.running("worker", 2);
    await east.uses(3);
    await create("launcher", "launcher");
    await east.shows(VOLCANO, "mpi", { phase: "Running", running: 3 });
  });

  test("that is preempted gets no new leader bound alone while its old pods are still stopping", async () => {
    const east = await start([3, 1]);
    const leaderWorkerTemplate = { size: 3, workerTemplate: template() };
    await east.create(LWS, "serve", { startupPolicy: "LeaderReady", leaderWorkerTemplate });
    await east.createPod("old-0", inUnit(0, 0));
    await east.running("old", 1);
    for (const index of [1, 2]) await east.createPod(`old-${index}`, inUnit(0, index));
    await east.running("old", 3);
    east.kubelet.holdDeletions(true);
    await east.submit("urgent", { cpu: 3, priority: 9, preemptOwn: true });
    await expect
      .poll(async () => (await east.pods("old")).every(({ metadata }) => metadata.deletionTimestamp))
      .toBe(true);

    await plane().client.delete(PODS, (await east.pods("old-0"))[0].metadata, { gracePeriodSeconds: 0 });
    await east.createPod("new-0", inUnit(0, 0));
    await expect.poll(() => east.condition("new-0")).toMatchObject({ status: "False" });
    for (const { metadata } of await east.pods("old"))
      await plane().client.delete(PODS, metadata, { gracePeriodSeconds: 0 });
    await expect
      .poll(() => east.condition("new-0"))
      .toMatchObject({ message: expect.stringContaining("3 tasks at once") });
  });

  test("that was deleted gets no pod placed that its StatefulSets make before they go too", async () => {
    const east = await start([4]);
    const spec = { leaderWorkerTemplate: { size: 2, workerTemplate: template() } };
    await east.create(LWS, "serve", spec);
    for (const index of [0, 1]) await east.createPod(`old-${index}`, inUnit(0, index));
    await east.running("old", 2);
    await east.muster.ok(["cancel", (await east.job("serve")).metadata.id]);
    await east.reaches("serve", { state: "Killed" });
    await east.createPod("new-1", inUnit(0, 1));
    await east.isTold("new-1", "OwnerEnded", "LeaderWorkerSet");
    expect(await east.names()).toEqual(["serve"]);

    await east.create(LWS, "serve", spec);
    await east.createPod("new-0", inUnit(0, 0));
    await east.running("new", 2);
  });

  test("a Volcano Job's preempted pods are marked as its controller marks those that it deletes itself", async () => {
    const east = await start([1]);
    const job = await east.create(VOLCANO_JOB, "mpi", { tasks: [{ name: "a", ...pods(1) }] });
    await east.createPod("mpi-a-0", as(job, { "volcano.sh/task-spec": "a" }));
    await east.running("mpi", 1);
    east.kubelet.holdDeletions(true);
    await east.submit("urgent", { priority: 9, preemptOwn: true });
    await expect.poll(async () => (await east.pods("mpi"))[0].metadata.deletionTimestamp).toBeDefined();
    expect((await east.pods("mpi"))[0].metadata.annotations).toHaveProperty(["volcano.sh/controller-out-of-sync"]);
  });

  test("a RayJob holds its submitter's resources too, is preempted by suspending it, and is Killed if it was stopped", async () => {
    const east = await start([4]);
    const workerGroupSpecs = [{ groupName: "small", ...pods(1), minReplicas: 2 }];
    const rayClusterSpec = { headGroupSpec: pods(1), workerGroupSpecs };
    await east.submitObjects(manifestOf(RAY_JOB, "ray", { rayClusterSpec }));
    const job = await east.made(RAY_JOB, "ray");
    expect(job.spec.submitterPodTemplate.spec.schedulerName).toBe("muster");
    const used = () => expect.poll(() => east.used());
    await used().toMatchObject({ cpu: "3.5" });
    const cluster = await east.create(RAY_CLUSTER, "ray-abc", rayClusterSpec, under(job));
    await east.createPod("ray-head", as(cluster, { "ray.io/node-type": "head" }));
    for (const at of [0, 1]) await east.createPod(`ray-${at}`, as(cluster, { "ray.io/group": "small" }));
    await east.running("ray", 3);

    const spec = () => expect.poll(async () => (await east.find(RAY_JOB, "ray")).spec);
    const displacing = east.displace(4);
    await spec().toMatchObject({ suspend: true, shutdownAfterJobFinishes: true });
    await plane().client.delete(RAY_CLUSTER, cluster.metadata);
    await deletePods(east, "ray");
    await (await displacing)();
    await spec().toMatchObject({ suspend: false, shutdownAfterJobFinishes: false });
    await used().toMatchObject({ cpu: "3.5" });
    await east.report(RAY_JOB, "ray", { jobDeploymentStatus: "Complete", jobStatus: "STOPPED" });
    await east.reaches("ray", { state: "Killed", reason: "OwnerStopped", message: "its RayJob says STOPPED" });
  });

  test("a TrainJob takes its sizes from its runtime, gets a copy of it that names Muster, and is stopped itself", async () => {
    const east = await start([8]);
    const trainer = { numNodes: 3, resourcesPerNode: { requests: { cpu: "2" } } };
    const spec = { runtimeRef: { name: "mpi" }, trainer };
    const id = await east.submitObjects(
      manifestOf(TRAIN_JOB, "tune", spec, { annotations: { "muster.dev/ttl": "1h" } }),
    );
    await east.reaches("tune", { reason: "KindNotServed", message: 'east has no ClusterTrainingRuntime "mpi"' });
    const job = (name: string, labels = {}) => {
      const containers = [{ name: "node", image: "mpi" }];
      return { name, template: { metadata: { labels }, spec: { template: { spec: { containers } } } } };
    };
    const replicatedJobs = [job("node"), job("launcher", { "trainer.kubeflow.org/trainjob-ancestor-step": "trainer" })];
    await plane().client.create(CLUSTER_RUNTIME, {
      metadata: { name: "mpi" },
      spec: { mlPolicy: { mpi: { runLauncherAsNode: true } }, template: { spec: { replicatedJobs } } },
    });
    const made = await east.made(TRAIN_JOB, "tune");
    await east.uses(6);
    expect((await east.job("tune")).spec.groups).toMatchObject([
      { name: "launcher", replicas: 1 },
      { name: "node", replicas: 2 },
    ]);
    expect(made.spec.runtimeRef).toEqual({ kind: "TrainingRuntime", name: `${id}.mpi` });
    const copy = (await east.find(RUNTIME, `${id}.mpi`)).spec.template.spec;
    for (const each of copy.replicatedJobs) expect(each.template.spec.template.spec.schedulerName).toBe("muster");

    const set = await east.create(JOB_SET, "tune", copy, under(made));
    await east.createPod("node-0", { cpu: 2, ...as(set, { "jobset.sigs.k8s.io/replicatedjob-name": "node" }) });
    await east.running("node-0", 1);
    const client = await east.muster.client();
    await client.cancel(id);
    await east.reaches("tune", { state: "Killed" });
    expect((await east.find(TRAIN_JOB, "tune")).spec.suspend).toBe(true);
    expect(await east.names()).toEqual(["tune"]);
    await client.delete("jobs", id);
    await expect.poll(() => east.find(RUNTIME, `${id}.mpi`)).toBeUndefined();
  });

  test("that has ended and is then deleted leaves its pods in the queue that it named", async () => {
    const east = await start([8]);
    await east.queue("team", {});
    const job = await east.create(
      PYTORCH,
      "train",
      { pytorchReplicaSpecs: { Worker: pods(1) } },
      { labels: { "muster.dev/queue": "team" } },
    );
    await east.createPod("lingering", replica(job, "worker"));
    await east.running("lingering", 1);
    await east.report(PYTORCH, "train", condition("Succeeded"));
    await east.reaches("train", { state: "Completed" });
    await east.muster.kill();
    await east.patch(PODS, "lingering", { metadata: { ownerReferences: null } });
    await plane().client.delete(PYTORCH, job.metadata);
    await east.muster.start();
    await east.uses(1, "team");
  });

  test("a RayCluster that is being deleted still has its clean-up pod placed, in its queue", async () => {
    const east = await start([8]);
    await east.queue("team", {});
    const metadata = { labels: { "muster.dev/queue": "team" }, finalizers: ["ray.io/gcs-ft-redis-cleanup-finalizer"] };
    const cluster = await east.create(RAY_CLUSTER, "ray", { headGroupSpec: pods(1) }, metadata);
    await east.reaches("ray", { state: "Accepted" });
    await plane().client.delete(RAY_CLUSTER, cluster.metadata);
    await east.reaches("ray", { state: "Killed" });
    const job = await east.create(JOB, "tidy", { template: template() }, under(cluster));
    await east.createPod("tidy", as(job, { "ray.io/node-type": "redis-cleanup" }));
    await east.running("tidy", 1);
    await east.uses(1, "team");
    await east.patch(RAY_CLUSTER, "ray", { metadata: { finalizers: null } });
  });

  test("stays stopped when a parent that Muster does not know resumes it", async () => {
    const east = await start([8]);
    const parent = { apiVersion: "example.com/v1", kind: "Experiment", metadata: { name: "e", uid: "e" } };
    const job = await east.create(PYTORCH, "trial", { pytorchReplicaSpecs: { Worker: pods(1) } }, under(parent));
    await east.createPod("first", replica(job, "worker"));
    await east.running("first", 1);
    east.kubelet.holdDeletions(true);
    await (await east.muster.client()).cancel("trial");
    await expect.poll(async () => (await east.find(PYTORCH, "trial")).spec.runPolicy).toEqual({ suspend: true });
    await east.patch(PYTORCH, "trial", { spec: { runPolicy: { suspend: false } } });
    await east.createPod("second", replica(job, "worker"));
    east.kubelet.holdDeletions(false);
    await east.reaches("trial", { state: "Killed" });
    await east.isTold("second", "OwnerEnded", "has ended or been stopped");
    expect(await east.names()).toEqual(["trial"]);
  });

  test("an AppWrapper is one gang of all that it wraps, and a kind that an admin describes is as any other", async () => {
    const described = {
      apiVersion: FLOW.apiVersion,
      kind: FLOW.kind,
      plural: FLOW.plural,
      roles: [{ at: "spec.stages.*", nameFrom: "name", replicas: "size" }],
      roleLabel: "example.com/stage",
      status: { states: { Done: "succeeded" } },
      suspend: "spec.paused",
    };
    const flows = { apiGroups: ["example.com"], resources: [FLOW.plural], verbs: ["*"] };
    const { kubeconfig } = await plane().serviceAccount("flows", [
      ...exampleRules("muster", "muster-leases", "muster-operators"),
      flows,
    ]);
    const east = await start([4], { kubeconfig, config: { jobKinds: [described] } });
    await east.submitObjects(
      manifestOf(FLOW, "flow", { stages: [{ name: "map", size: 2, template: template(1, {}, {}) }] }),
    );
    const flow = await east.made(FLOW, "flow");
    expect(flow.spec.stages[0].template.spec.schedulerName).toBe("muster");
    for (const at of [0, 1]) await east.createPod(`map-${at}`, as(flow, { "example.com/stage": "map" }));
    await east.reaches("flow", { state: "Running", roles: { map: 2 }, tasks: { Bound: 2 } });

    const deployment = { apiVersion: "apps/v1", kind: "Deployment", spec: pods(2) };
    const components = [deployment, { apiVersion: "v1", kind: "Pod", ...template() }].map((each) => ({
      template: each,
    }));
    await east.create(APP_WRAPPER, "app", { components });
    const metadata = { labels: { "workload.codeflare.dev/appwrapper": "app" } };
    for (const at of [0, 1, 2]) await east.createPod(`app-${at}`, { metadata });
    await east.reaches("app", { state: "Accepted", message: expect.stringContaining("3 tasks at once") });
    await east.succeed("map", 2);
    await east.report(FLOW, "flow", condition("Done"));
    await east.reaches("flow", { state: "Completed" });
    await east.running("app", 3);
  });
});
