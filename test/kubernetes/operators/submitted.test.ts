// Objects that wait in Muster's queue and are then made, on a real API server.

import { expect, test } from "vitest";
import { namespacedKind, PODS, SERVICES } from "../../../src/kube/index.ts";
import { DEFINITIONS } from "../../harness/kube/crds.ts";
import { installCrd, looseCrd, RealNode } from "../../harness/kube/index.ts";
import { describeOnControlPlane, describeOnRealNode } from "../../harness/kube/suites.ts";
import { condition, JOB, kindOf, manifestOf, operatorPlane, template, under } from "./site.ts";

const PYTORCH = kindOf("PyTorchJob");
const CONFIG_MAPS = namespacedKind("v1", "ConfigMap", "configmaps");
const QUOTAS = namespacedKind("v1", "ResourceQuota", "resourcequotas");

const pytorch = (name: string, annotations = {}, spec = {}) => ({
  apiVersion: PYTORCH.apiVersion,
  kind: PYTORCH.kind,
  metadata: { name, annotations },
  spec: {
    pytorchReplicaSpecs: { Master: { template: template(1, {}, spec) }, Worker: { template: template(1, {}, spec) } },
  },
});
const as = (object, role: string) => ({
  metadata: under(object, { labels: { "training.kubeflow.org/replica-type": role } }),
});

describeOnControlPlane("a submitted object", () => {
  const { plane, start } = operatorPlane(PYTORCH);

  test("is made in its turn, keeps its room for its pods across a crash, and is collected", async () => {
    const east = await start([2]);
    await east.createPod("ahead", { cpu: 2 });
    await east.running("ahead", 1);
    const id = await east.submitObjects(pytorch("train", { "muster.dev/ttl": "0s" }));
    await east.reaches("train", { state: "Accepted", reason: "NoRoom" });
    await east.createPod("later");
    await east.reaches("later", { state: "Accepted" });
    expect(await east.find(PYTORCH, "train")).toBeUndefined();

    await east.succeed("ahead", 1);
    const object = await east.made(PYTORCH, "train");
    expect(object.spec.pytorchReplicaSpecs.Worker.template.spec.schedulerName).toBe("muster");
    await east.muster.restart();
    await east.reaches("train", { state: "Reserving" });
    for (const role of ["master", "worker"]) {
      await east.createPod(role, as(object, role));
      await east.running(role, 1);
    }
    expect(await east.bound("later")).toEqual([]);
    expect(await plane().client.list(PYTORCH)).toHaveLength(1);
    for (const role of ["master", "worker"]) await east.succeed(role, 1);
    await east.report(PYTORCH, "train", condition("Succeeded"));
    await expect.poll(() => east.find(PYTORCH, "train")).toBeUndefined();
    expect(await east.job("train")).toMatchObject({
      metadata: { id },
      status: { state: "Completed", tasks: { Completed: 2 } },
    });
    expect(await east.names()).toEqual(["ahead", "later", "train"]);
  });

  test("can be held and moved while it waits, and not once it is made", async () => {
    const east = await start([2]);
    const client = await east.muster.client();
    await client.apply([{ kind: "Queue", metadata: { name: "other" } }]);
    await east.createPod("ahead", { cpu: 2 });
    await east.running("ahead", 1);
    const id = await east.submitObjects(pytorch("moved"));
    await client.hold(id);
    await client.update(id, { queue: "other" });
    await expect(client.update(id, { resources: { cpu: 2 } })).rejects.toThrow("gets its size from its PyTorchJob");
    await east.succeed("ahead", 1);
    await east.reaches("ahead", { state: "Completed" });
    await east.reaches("moved", { state: "Accepted", reason: "Held" });

    await client.release(id);
    await east.createPod("master", as(await east.made(PYTORCH, "moved"), "master"));
    await east.running("master", 1);
    expect((await client.get("queues", "other")).status.used).toMatchObject({ cpu: "2" });
    await expect(client.update(id, { priority: 1 })).rejects.toThrow("has had its object made");
    await expect(client.hold(id)).rejects.toThrow("cannot be held");
  });

  test("goes to its queue's namespace and leaves a namesake alone, and can be cancelled, retried and deleted", async () => {
    const east = await start([2], { namespace: "default" });
    const client = await east.muster.client();
    await east.queue("team", { namespace: east.namespace });
    const namesake = await east.create(PYTORCH, "train", {});
    const id = await east.submitObjects(pytorch("train", { "muster.dev/queue": "team" }));
    await east.made(PYTORCH, `train-${id}`);
    await client.cancel(id);
    await east.reaches("train", { state: "Killed" });
    expect((await east.find(PYTORCH, `train-${id}`)).spec.runPolicy).toEqual({ suspend: true });
    await east.uses(0, "team");
    await east.muster.ok(["retry", id]);
    await east.made(PYTORCH, `train-${(await east.job("train")).metadata.id}`);
    await east.muster.ok(["delete", "job", id]);
    await expect.poll(() => east.find(PYTORCH, `train-${id}`)).toBeUndefined();
    expect(await east.find(PYTORCH, "train")).toEqual(namesake);
  });

  test("waits for its CRD, and fails if no controller makes pods for it", async () => {
    const east = await start([2]);
    const kind = kindOf("TFJob");
    const object = {
      ...kind,
      metadata: { name: "tf" },
      spec: { tfReplicaSpecs: { Worker: { template: template() } } },
    };
    const { plural: _, namespaced: __, ...manifest } = object;
    const file = east.muster.write("tf.json", JSON.stringify(manifest));
    expect(await east.muster.ok(["submit", "--dry-run", file])).toMatch(/east +later +KindNotServed/);
    await east.submitObjects({
      apiVersion: "muster.dev/v1",
      kind: "Job",
      metadata: { name: "tf" },
      spec: { object: manifest, pendingTtl: "1s" },
    });
    await east.reaches("tf", {
      state: "Submitted",
      reason: "KindNotServed",
      message: "east does not serve TFJob (kubeflow.org/v1)",
    });
    await installCrd(plane(), looseCrd(kind));
    await east.reaches("tf", { state: "Failed", reason: "NoPods" });
    await east.uses(0);
  });

  test("waits if the cluster serves its kind only in another version", async () => {
    const kind = kindOf("MPIJob");
    const older = { ...kind, apiVersion: "kubeflow.org/v1" };
    await installCrd(plane(), looseCrd(kind));
    const east = await start([2]);
    await east.submitObjects(manifestOf(older, "mpi", { mpiReplicaSpecs: { Worker: { template: template() } } }));
    const message = "east does not serve MPIJob (kubeflow.org/v1), only kubeflow.org/v2beta1";
    await east.reaches("mpi", { state: "Submitted", reason: "KindNotServed", message });
    await plane().client.patch(DEFINITIONS, { name: "mpijobs.kubeflow.org" }, { spec: looseCrd(kind, older).spec });
    await east.reaches("mpi", { state: "Reserving" });
    await east.made(older, "mpi");
  });

  test("fails if it is invalid, and gives its room back while it is refused", async () => {
    const east = await start([2]);
    const job = (name, more) => ({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: { template: template(), ...more },
    });
    await east.submitObjects(job("typo", { backofLimit: 1 }));
    await east.reaches("typo", {
      state: "Failed",
      reason: "CannotStart",
      message: expect.stringContaining("backofLimit"),
    });
    const none = { "count/jobs.batch": "0" };
    const quota = await plane().client.create(QUOTAS, {
      metadata: { name: "none", namespace: east.namespace },
      spec: { hard: none },
    });
    await east.report(QUOTAS, "none", { hard: none, used: none });
    const probe = { metadata: { name: "probe", namespace: east.namespace }, spec: { template: template() } };
    await expect
      .poll(() => plane().client.create(JOB, probe, { dryRun: true }).catch(String))
      .toEqual(expect.stringContaining("quota"));
    await east.submitObjects(job("etl", {}));
    await east.reaches("etl", {
      state: "Accepted",
      reason: "ClusterRefused",
      message: expect.stringContaining("exceeded quota"),
    });
    await plane().client.delete(QUOTAS, quota.metadata);
    await east.made(JOB, "etl");
  });

  test("has its own copy of a ConfigMap beside it, waits for a Service's name, and takes both with it", async () => {
    const east = await start([2]);
    const client = await east.muster.client();
    const file = (script: string) => {
      const pod = template(1, {}, { volumes: [{ name: "v", configMap: { name: "code" } }] });
      const spec = { clusterIP: "None", selector: { "job-name": "etl" } };
      return [
        { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "code" }, data: { script } },
        { apiVersion: "v1", kind: "Service", metadata: { name: "peers" }, spec },
        { apiVersion: "batch/v1", kind: "Job", metadata: { name: "etl" }, spec: { template: pod } },
      ];
    };
    const mounted = async () => {
      const name = (await east.find(JOB, "etl"))?.spec.template.spec.volumes[0].configMap.name;
      return name && (await east.find(CONFIG_MAPS, name))?.data.script;
    };
    const first = await east.submitObjects(...file("one"));
    await expect.poll(mounted).toBe("one");
    const second = await east.submitObjects(...file("two"));
    await east.reaches("etl", { reason: "ClusterRefused", message: expect.stringContaining(`is job ${first}'s`) });
    await client.delete("jobs", first, { force: true });
    await expect.poll(mounted).toBe("two");
    expect((await east.find(SERVICES, "peers")).metadata.labels["muster.dev/job"]).toBe(second);
    await client.delete("jobs", second, { force: true });
    const { namespace } = east;
    const left = () => Promise.all([CONFIG_MAPS, SERVICES].map((kind) => plane().client.list(kind, { namespace })));
    await expect.poll(left).toEqual([[], []]);
  });

  test("gives its room to pods whose labels name none of its roles", async () => {
    const east = await start([2]);
    await east.submitObjects(pytorch("train"));
    const object = await east.made(PYTORCH, "train");
    await east.createPod("p0", { metadata: under(object), schedulingGates: [{ name: "example.com/gate" }] });
    await east.reaches("train", { state: "Reserving", message: expect.stringContaining("example.com/gate") });
    await east.patch(PODS, "p0", { spec: { schedulingGates: null } });
    await east.createPod("p1", as(object, "other"));
    await east.running("p", 2);
    await expect.poll(async () => (await east.status("train")).tasks).toEqual({ Bound: 2 });
  });
});

describeOnRealNode("with the real Job controller and kubelet", () => {
  const { plane, start } = operatorPlane();

  test("an indexed Job completes, by kubectl and by submit, and stays once its pods are gone", async () => {
    await Promise.all([
      RealNode.start(plane()),
      plane().startControllers("job-controller,garbage-collector-controller"),
    ]);
    const east = await start([]);
    const job = (name: string, annotations: object, spec: object, more = {}) => {
      const pod = template(0.1, {}, spec);
      Object.assign(pod.spec.containers[0], { command: ["sh", "-c", "echo index $JOB_COMPLETION_INDEX"] });
      const indexed = { completionMode: "Indexed", completions: 3, parallelism: 2, template: pod, ...more };
      return { apiVersion: "batch/v1", kind: "Job", metadata: { name, annotations }, spec: indexed };
    };
    await east.kubectlApply(job("applied", {}, { schedulerName: "muster" }, { ttlSecondsAfterFinished: 3600 }));
    await east.submitObjects(job("submitted", { "muster.dev/ttl": "0s" }, {}));
    const done = { state: "Completed", rawStatus: "Complete", tasks: { Completed: 3 } };
    for (const name of ["applied", "submitted"]) await east.reaches(name, done);
    await plane().kubectl("delete", "job", "applied", "-n", east.namespace);
    await expect.poll(async () => [await plane().client.list(JOB), await plane().client.list(PODS)]).toEqual([[], []]);

    const listed = await east.muster.ok(["get", "jobs", "--all-users"]);
    expect(
      listed
        .split("\n")
        .slice(1)
        .sort()
        .map((line) => /(\w+ed) .*(Completed) +(\S+)/.exec(line)?.slice(1)),
    ).toEqual(
      expect.arrayContaining([
        ["applied", "Completed", "3/3"],
        ["submitted", "Completed", "3/3"],
      ]),
    );
    expect(await east.names()).toEqual(["applied", "submitted"]);
    expect((await east.muster.ok(["logs", "submitted"])).match(/index \d/g).sort()).toEqual([
      "index 0",
      "index 1",
      "index 2",
    ]);
  });
});
