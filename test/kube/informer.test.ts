import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from "vitest";
import { clusterKind, Informer, NODES, namespacedKind, PODS } from "../../src/kube/index.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { ControlPlane, createFakeNode, FaultProxy, podDraft } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { metric } from "./metrics.ts";

const DEFINITIONS = clusterKind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
const ROLES = clusterKind("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");

describeOnControlPlane("an informer", () => {
  let plane: ControlPlane;
  let proxy: FaultProxy;
  let namespace: string;
  beforeAll(async () => {
    plane = await ControlPlane.start();
  });
  beforeEach(async () => {
    proxy = await FaultProxy.start(plane);
    namespace = await plane.namespace();
  });
  afterAll(() => plane?.stop());

  const create = async (name, labels = {}) =>
    (await plane.client.create(PODS, podDraft({ name, namespace, labels }))).metadata;
  const setPhase = (pod, phase) => plane.client.patch(PODS, pod, { status: { phase } }, { subresource: "status" });
  const summary = ({ metadata, status }) => [metadata.name, status?.phase].filter(Boolean).join(":");

  /** An informer behind the proxy, with a record of what it said and of what it asked the server for. */
  async function inform(kind, { user, ...options } = {}) {
    const client = await plane.connect(proxy.writeKubeconfig({ user }), { pingMs: 3_600_000 });
    const [seen, healths, logged, asked] = [[], [], [], []];
    const [pages, watch] = [client.pages.bind(client), client.watch.bind(client)];
    client.pages = (of, how) => asked.push("list") && pages(of, how);
    client.watch = (of, how) => asked.push(how.resourceVersion) && watch(of, how);
    const log = (fields) => logged.push(fields.key);
    const informer = new Informer(client, kind, {
      namespace,
      project: summary,
      created: (view) => seen.push(`created ${view}`),
      updated: (view, before) => seen.push(`updated ${before} to ${view}`),
      deleted: (view) => seen.push(`deleted ${view}`),
      healthChanged: (health) => healths.push(health),
      logger: { warn: log, error: log },
      backoff: { firstMs: 10, longestMs: 200 },
      ...options,
    });
    onTestFinished(() => informer.stop());
    const until = (state) => expect.poll(() => informer.health.state).toBe(state);
    const lists = () => asked.filter((each) => each === "list").length;
    return { informer, client, seen, healths, logged, asked, lists, until };
  }

  /** Makes changes unseen. The server then restarts, which loses the history that a watch would resume from. */
  async function whileExpiring({ until }, change) {
    await until("reachable");
    proxy.cut();
    await until("unreachable");
    await change();
    await plane.restartApiServer();
    proxy.heal();
  }

  it("lists in pages, then follows changes, and keeps only the projection", async () => {
    const [a] = [await create("a"), await create("b"), await create("c")];
    const { informer, seen, healths } = await inform(PODS, { pageSize: 2 });
    await informer.synced;
    expect(seen.splice(0)).toEqual(["created a:Pending", "created b:Pending", "created c:Pending"]);
    expect([informer.get(a), informer.get({ ...a, uid: "another" })]).toEqual(["a:Pending", undefined]);

    await create("d");
    await setPhase(a, "Running");
    await plane.client.delete(PODS, a);
    await expect.poll(() => seen.at(-1)).toBe("deleted a:Running");
    expect(seen.slice(0, 2)).toEqual(["created d:Pending", "updated a:Pending to a:Running"]);
    expect([...informer.values()]).toEqual(["b:Pending", "c:Pending", "d:Pending"]);
    expect(healths).toEqual([{ state: "reachable" }]);
  });

  it("sees an object that leaves its selection as deleted", async () => {
    const [a] = [await create("a", { ours: "yes" }), await create("b")];
    const { informer, seen } = await inform(PODS, { labelSelector: "ours" });
    await informer.synced;
    await plane.client.patch(PODS, a, { metadata: { labels: null } });
    await expect.poll(() => seen).toEqual(["created a:Pending", "deleted a:Pending"]);
  });

  it("resumes after a cut with no new list, and misses nothing", async () => {
    const { seen, lists, until, informer } = await inform(PODS);
    const a = await until("reachable").then(() => create("a"));
    await expect.poll(() => seen).toHaveLength(1);
    proxy.cut();
    await until("unreachable");
    expect(informer.health.cause.message).toContain(`cannot reach ${proxy.url}`);
    await setPhase(a, "Running");
    await setPhase(a, "Succeeded");
    proxy.heal();
    await expect
      .poll(() => seen)
      .toEqual(["created a:Pending", "updated a:Pending to a:Running", "updated a:Running to a:Succeeded"]);
    expect([lists(), informer.health.state]).toEqual([1, "reachable"]);
  });

  it("resumes from a bookmark when nothing of its own has changed", async () => {
    const { asked, until, healths } = await inform(PODS, { idleMs: 8000 });
    await until("reachable");
    const { metadata } = await plane.client.create(PODS, podDraft({ name: "elsewhere" }));
    await expect.poll(() => Number(asked.at(-1))).toBeGreaterThanOrEqual(Number(metadata.resourceVersion));
    expect(healths).toEqual([{ state: "reachable" }]);
  });

  it("K3: notices that a node was deleted, and another replaced, while the watch was down", async () => {
    const [gone, replaced] = await Promise.all(
      ["gone", "same-name", "kept"].map((name) => createFakeNode(plane.client, name)),
    );
    const sizesWhenReachable = [];
    const healthChanged = ({ state }) => state === "reachable" && sizesWhenReachable.push(watcher.informer.size);
    const watcher = await inform(NODES, { project: ({ metadata }) => metadata.name, healthChanged });
    await whileExpiring(watcher, async () => {
      watcher.seen.length = 0;
      await plane.client.delete(NODES, gone.metadata);
      await plane.client.delete(NODES, replaced.metadata);
      await createFakeNode(plane.client, "same-name");
    });
    await expect.poll(() => watcher.seen).toEqual(["deleted gone", "deleted same-name", "created same-name"]);
    expect(watcher.lists()).toBeGreaterThan(1);
    expect([watcher.informer.size, watcher.informer.get(replaced.metadata)]).toEqual([2, undefined]);
    await expect.poll(() => sizesWhenReachable).toEqual([3, 2]);
  });

  it("K5: reports the two of five that finished during a disconnection that ends in 410", async () => {
    const pods = await Promise.all([..."abcde"].map((name) => create(name)));
    const watcher = await inform(PODS, { pageSize: 2 });
    await whileExpiring(watcher, async () => {
      watcher.seen.length = 0;
      await setPhase(pods[1], "Running");
      await setPhase(pods[1], "Succeeded");
      await setPhase(pods[3], "Failed");
    });
    await expect
      .poll(() => watcher.seen)
      .toEqual(["updated b:Pending to b:Succeeded", "updated d:Pending to d:Failed"]);
    expect(watcher.lists()).toBeGreaterThan(1);
  });

  it("changes nothing for a list that breaks off between pages", async () => {
    await Promise.all([..."abcd"].map((name) => create(name)));
    let cutting = true;
    const project = (pod) => {
      if (cutting) proxy.cut();
      return summary(pod);
    };
    const { informer, seen, until } = await inform(PODS, { pageSize: 2, project });
    await until("unreachable");
    expect([seen, informer.size]).toEqual([[], 0]);
    cutting = false;
    proxy.heal();
    await informer.synced;
    expect(seen).toHaveLength(4);
  });

  it("shows an incremental first list page by page, and mends it after it has broken off", async () => {
    const [a] = [await create("a"), await create("b"), await create("c")];
    const { informer, seen, until } = await inform(PODS, {
      pageSize: 1,
      isIncremental: true,
      project: (pod) => {
        if (informer.health.state === "connecting") proxy.cut();
        return summary(pod);
      },
    });
    await until("unreachable");
    expect(seen).toContain("created a:Pending");
    expect(seen).not.toContain("created c:Pending");
    await plane.client.delete(PODS, a);
    proxy.heal();
    await informer.synced;
    expect(seen).toContain("deleted a:Pending");
    expect([...informer.values()]).toEqual(["b:Pending", "c:Pending"]);
  });

  it("K6: replaces a silent watch, and keeps one live watch of a custom kind", async () => {
    const widgets = namespacedKind("muster.test/v1", "Widget", "widgets");
    const { informer, seen, until } = await inform(widgets, { idleMs: 3000 });
    await until("unreachable");
    expect(informer.health.cause.status).toBe(404);
    await plane.client.create(DEFINITIONS, {
      metadata: { name: "widgets.muster.test" },
      spec: {
        group: "muster.test",
        scope: "Namespaced",
        names: { kind: "Widget", plural: "widgets" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    });
    await until("reachable");

    proxy.blackHole();
    proxy.heal();
    await plane.client.create(widgets, { metadata: { name: "w", namespace } });
    await expect.poll(() => seen).toEqual(["created w"]);
    await expect.poll(() => proxy.open).toBe(1);
    const watches = () => metric(plane, "apiserver_longrunning_requests", { resource: "widgets", verb: "WATCH" });
    await expect.poll(watches, { interval: 200 }).toBe(1);
    await informer.stop();
    await expect.poll(watches, { interval: 200 }).toBe(0);
  });

  it("K6: backs off while every watch is refused, says why once, and recovers", async () => {
    const rule = { apiGroups: [""], resources: ["pods"], verbs: ["list"] };
    const { token } = await plane.serviceAccount("lister", [rule]);
    const delays = [];
    const after = (delayMs, callback) => delays.push(delayMs) && systemClock.after(delayMs, callback);
    const { healths, lists, until } = await inform(PODS, { user: { token }, clock: { ...systemClock, after } });
    await expect.poll(() => delays.length).toBeGreaterThan(6);
    for (const [at, fullMs] of [10, 20, 40, 80, 160, 200, 200].entries()) {
      expect(delays[at]).toBeGreaterThanOrEqual(fullMs * 0.75);
      expect(delays[at]).toBeLessThanOrEqual(fullMs);
    }
    expect(healths).toMatchObject([{ cause: { message: expect.stringContaining('cannot watch resource "pods"') } }]);

    await plane.client.patch(ROLES, { name: "lister" }, { rules: [{ ...rule, verbs: ["list", "watch"] }] });
    await until("reachable");
    expect(lists()).toBe(1);
  });

  it("carries on past an object that cannot be read and a handler that throws", async () => {
    const [, b] = [await create("a", { bad: "yes" }), await create("b")];
    const fail = () => {
      throw new Error("broken");
    };
    const project = (pod) => (pod.metadata.labels?.bad ? fail() : summary(pod));
    const { informer, seen, logged } = await inform(PODS, { project, created: fail });
    await informer.synced;
    expect(logged).toEqual([`${namespace}/a`, `${namespace}/b`]);
    expect([...informer.values()]).toEqual(["b:Pending"]);

    await plane.client.patch(PODS, b, { metadata: { labels: { bad: "yes" } } });
    await plane.client.delete(PODS, b);
    await expect.poll(() => seen).toEqual(["deleted b:Pending"]);
  });

  it("ends when its client closes, without ever having synced", async () => {
    proxy.blackHole();
    const { informer, client } = await inform(PODS);
    client.close();
    await expect(informer.synced).rejects.toMatchObject({ reason: "Cancelled" });
  });
});
