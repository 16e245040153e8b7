import { beforeAll, expect, test } from "vitest";
import { POD_GROUPS } from "../../../src/executors/kubernetes/dialects/pod-group.ts";
import { definitionsText } from "../../../src/formats/crds/definitions.ts";
import { PODS } from "../../../src/kube/index.ts";
import { ControlPlane, installCrd, looseCrd, realCrd, removeCrd } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { sharedPlane } from "../site.ts";
import { ELASTIC_QUOTAS, JOBS, objectSite, QUEUES, VOLCANO_QUEUES } from "./site.ts";

describeOnControlPlane("queues from objects", () => {
  const plane = sharedPlane();
  const installOwn = async (on: ControlPlane) => {
    await on.kubectl("apply", "-f", on.write("crds.yaml", definitionsText()));
    await on.kubectl("wait", "--timeout=90s", "--for=condition=Established", "crd", "--all");
  };
  beforeAll(() => installOwn(plane()));

  const queueOf = async (at, name: string) => (await at.api()).get("queues", name).catch(({ code }) => code);
  const becomes = (at, name: string, expected: object) => expect.poll(() => queueOf(at, name)).toMatchObject(expected);
  const goes = (at, name: string) => expect.poll(() => queueOf(at, name)).toBe("NotFound");
  const inQueue = (queue: string) => ({ metadata: { labels: { "muster.dev/queue": queue } } });

  test("a Queue object owns its queue, is told its usage, and drains it when it is deleted", async () => {
    const at = await objectSite(plane(), 4);
    const spec = { min: { cpu: 1 }, max: { cpu: 2 } };
    await at.kubectlApply({ apiVersion: "muster.dev/v1", kind: "Queue", metadata: { name: "lab.vision" }, spec });
    await at.kubectl("wait", "--timeout=90s", "--for=condition=Open", "mq/lab.vision");
    const owner = "east:queues.muster.dev/lab.vision";
    await becomes(at, "lab.vision", { spec: { max: { cpu: "2" }, clusters: ["east"] }, status: { owner } });
    await expect(at.queue("lab.vision", {})).rejects.toThrow(`is owned by ${owner}; change that object instead`);
    await expect((await at.api()).delete("queues", "lab", { force: true })).rejects.toThrow(owner);
    await expect(at.queue("lab.vision.x", { clusters: ["local"] })).rejects.toThrow("may use only east");

    await at.createJob("first", { queue: "lab.vision", cpu: 2 });
    await at.createJob("second", { queue: "lab.vision", cpu: 1.5 });
    await at.shows(QUEUES, "lab.vision", { quotaType: "elastic", used: { cpu: "2" }, pending: { cpu: "1.5" } });
    expect(await at.kubectl("get", "mq")).toMatch(/lab.vision +Open +{"cpu":1} +{"cpu":2} +{"cpu":"2"} +True/);
    expect(await at.muster.ok(["explain", "second"])).toContain("QueueLimit");
    await at.remove(JOBS, "second");
    await expect.poll(async () => (await at.get(QUEUES, "lab.vision")).status.pending).toEqual({});

    await at.edit(QUEUES, "lab.vision", { min: { cpu: 3 } });
    await at.refuses(QUEUES, "lab.vision", "spec.min.cpu: is more than max");
    await at.edit(QUEUES, "lab.vision", { min: { cpu: 2 }, state: "closed" });
    await at.shows(QUEUES, "lab.vision", { state: "Closed", quotaType: "fixed" });

    await at.createPod("late", inQueue("lab.vision"));
    await at.reaches("late", { reason: "QueueClosed" });
    await at.kubectl("delete", "mq", "lab.vision");
    await becomes(at, "lab.vision", { status: { state: "Draining", used: { cpu: "2" } } });
    await at.succeed((await at.get(JOBS, "first")).status.id, 1);
    // The pod that waits outside does not keep it.
    await goes(at, "lab.vision");
    await at.reaches("late", { reason: "UnknownQueue" });
  });

  test("an object is refused what belongs to the API or to another cluster, until that lets go", async () => {
    const west = await ControlPlane.start();
    plane().onStop(() => west.stop());
    await installOwn(west);
    const at = await objectSite(plane());
    await at.connect({ name: "west", kubeconfig: west.kubeconfig, namespace: "default" });
    await at.queue("shared.api", {});
    await west.client.create(QUEUES, { metadata: { name: "both" }, spec: { weight: 2 } });
    await becomes(at, "both", { spec: { weight: 2, clusters: ["west"] } });

    const refused = {
      "shared.api": "queue shared.api is owned by api",
      shared: "this would confine queue shared.api to east",
      default: "queue default serves everyone",
      both: "queue both is owned by west:queues.muster.dev/both",
      "both.under": "may use only west",
    };
    for (const name of Object.keys(refused)) await at.create(QUEUES, name, { weight: 3 });
    for (const [name, message] of Object.entries(refused)) await at.refuses(QUEUES, name, message);
    await expect.poll(() => at.events(QUEUES, "both")).toEqual([expect.stringContaining(refused.both)]);
    await at.createPod("pinned", { ...inQueue("both"), nodeName: "elsewhere" });
    await at.reaches("pinned", { state: "Submitted", message: "queue both may not use east, only west" });
    await at.plane.client.delete(PODS, (await at.pods())[0].metadata, { gracePeriodSeconds: 0 });
    await at.remove(QUEUES, "shared.api");
    await at.remove(QUEUES, "shared");

    await (await at.api()).delete("clusters", "west");
    await becomes(at, "both", { spec: { weight: 3, clusters: ["east"] } });
    await at.shows(QUEUES, "both.under", { state: "Open" });
    expect(await queueOf(at, "shared.api")).toMatchObject({ spec: { weight: 1 }, status: { owner: "api" } });

    await at.muster.kill();
    await at.remove(QUEUES, "both.under");
    await at.remove(QUEUES, "both");
    await at.create(QUEUES, "both", { weight: 4 });
    await at.muster.start();
    await goes(at, "both.under");
    await becomes(at, "both", { spec: { weight: 4 }, status: { state: "Open" } });
    await west.stop();
  });

  test("Volcano's queues form a tree and are told their usage, from when their CRD comes until it goes", async () => {
    const at = await objectSite(plane());
    await at.kubelet.addNode("gpus", { resources: { cpu: "4", "nvidia.com/gpu": "2" } });
    const crd = realCrd("volcano-queues.yaml") ?? looseCrd(VOLCANO_QUEUES);
    await installCrd(plane(), crd);
    await at.create(VOLCANO_QUEUES, "root", {});
    await at.create(VOLCANO_QUEUES, "default", { parent: "root", capability: { cpu: 1 } });
    const limits = { deserved: { "nvidia.com/gpu": 1 }, capability: { "nvidia.com/gpu": 2 } };
    await at.create(VOLCANO_QUEUES, "prod", { parent: "eng", priority: 3, dequeueStrategy: "fifo", ...limits });
    await becomes(at, "eng.prod", { spec: { min: { gpu: "1" }, max: { gpu: "2" }, clusters: ["east"] } });
    await at.create(VOLCANO_QUEUES, "eng", { parent: "org" });
    await becomes(at, "org.eng.prod", { status: { owner: "east:queues.scheduling.volcano.sh/prod" } });
    await goes(at, "eng.prod");
    const annotations = { "volcano.sh/hierarchy": "root/sci/dev", "volcano.sh/hierarchy-weights": "1/5/2" };
    await at.create(VOLCANO_QUEUES, "sci-dev", {}, { annotations });
    await becomes(at, "sci", { spec: { weight: 5 } });

    expect(await queueOf(at, "root")).toBe("NotFound");
    expect((await queueOf(at, "default")).spec).toEqual({ weight: 1, state: "open" });
    await expect.poll(() => at.events(VOLCANO_QUEUES, "default")).toEqual([expect.stringContaining("not in effect")]);
    await expect
      .poll(() => at.events(VOLCANO_QUEUES, "prod"))
      .toContainEqual(expect.stringContaining("spec.dequeueStrategy"));

    await at.createJob("train", { queue: "prod", group: { resources: { cpu: 0.5, memory: "1Gi", gpu: 1 } } });
    const allocated = { cpu: "0.5", memory: "1Gi", "nvidia.com/gpu": "1" };
    expect(await at.shows(VOLCANO_QUEUES, "prod", { allocated })).toEqual({ state: "Open", allocated });
    await at.shows(VOLCANO_QUEUES, "eng", { allocated });

    const groups = POD_GROUPS.volcano;
    await installCrd(plane(), realCrd("volcano-podgroups.yaml") ?? looseCrd(groups));
    await at.create(groups, "large", { queue: "prod", minResources: { cpu: "9" } });
    await at.shows(VOLCANO_QUEUES, "prod", { pending: 1 });
    // This one changes nothing of the queue's usage.
    await at.create(groups, "empty", { queue: "prod", minMember: 2 });
    await at.shows(VOLCANO_QUEUES, "prod", { pending: 1, inqueue: 1 });
    await at.remove(groups, "empty");
    await expect.poll(async () => (await at.get(VOLCANO_QUEUES, "prod")).status.inqueue).toBeUndefined();
    await at.remove(groups, "large");
    await expect.poll(async () => (await at.get(VOLCANO_QUEUES, "prod")).status.pending).toBeUndefined();

    const setState = (state) =>
      plane().client.patch(VOLCANO_QUEUES, { name: "eng" }, { status: { state } }, { subresource: "status" });
    await setState("Closed");
    await becomes(at, "org.eng.prod", { status: { state: "Closed" } });
    await setState("Open");
    await becomes(at, "org.eng.prod", { status: { state: "Open" } });

    await at.edit(VOLCANO_QUEUES, "prod", { parent: "org" });
    await becomes(at, "org.eng.prod", { status: { state: "Draining" } });
    await at.createJob("moved", { queue: "prod" });
    await becomes(at, "org.prod", { status: { used: { cpu: "1" } } });

    await removeCrd(plane(), crd);
    await goes(at, "sci.dev");
    await becomes(at, "org.prod", { status: { state: "Draining" } });
    await at.remove(JOBS, "train");
    await goes(at, "org.eng");
  });

  test("an ElasticQuota is the queue of its namespace alone, and is told its usage", async () => {
    const at = await objectSite(plane(), 4);
    const crd = looseCrd(ELASTIC_QUOTAS);
    // As in its first releases.
    crd.spec.versions[0].subresources = {};
    await installCrd(plane(), crd);
    await at.create(ELASTIC_QUOTAS, "quota", { min: { cpu: 1 }, max: { cpu: 2 } });
    const spec = { min: { cpu: "1" }, max: { cpu: "2" }, clusters: ["east"], access: { namespaces: [at.namespace] } };
    await becomes(at, "quota", { spec, status: { quotaType: "elastic" } });

    await at.createJob("unqueued");
    await at.createPod("plain");
    await at.shows(ELASTIC_QUOTAS, "quota", { used: { cpu: "2" } });
    await at.edit(ELASTIC_QUOTAS, "quota", { max: { cpu: "lots" } });
    await expect.poll(() => at.events(ELASTIC_QUOTAS, "quota")).toEqual([expect.stringContaining("spec.max.cpu")]);
    await at.remove(JOBS, "unqueued");
    await at.succeed("plain", 1);
    await expect.poll(async () => (await at.get(ELASTIC_QUOTAS, "quota")).status).toEqual({ used: {} });

    await at.remove(ELASTIC_QUOTAS, "quota");
    await goes(at, "quota");
  });
});
