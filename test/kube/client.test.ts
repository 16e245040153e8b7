import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { type KubeClient, namespacedKind, PODS } from "../../src/kube/index.ts";
import { ControlPlane, podDraft } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";

const BUDGETS = namespacedKind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");

describeOnControlPlane("the client", () => {
  let plane: ControlPlane;
  let client: KubeClient;
  let namespace: string;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    client = plane.client;
  });
  beforeEach(async () => {
    namespace = await plane.namespace();
  });
  afterAll(() => plane?.stop());

  const create = async (name, labels = {}) =>
    (await client.create(PODS, podDraft({ name, namespace, labels }))).metadata;
  const names = async (options = {}) =>
    (await client.list(PODS, { namespace, ...options })).map((pod) => pod.metadata.name);

  it("returns what was admitted, and stores nothing in a dry run", async () => {
    const pod = await client.create(PODS, podDraft({ name: "a", namespace }), { dryRun: true });
    expect(pod.spec.schedulerName).toBe("default-scheduler");
    expect(await names()).toEqual([]);
  });

  it("fails with the server's status, reason and message", async () => {
    await create("a");
    await expect(create("a")).rejects.toMatchObject({
      name: "KubeError",
      status: 409,
      reason: "AlreadyExists",
      message: 'pods "a" already exists',
    });
    await expect(create("Not_Valid")).rejects.toMatchObject({
      status: 422,
      details: { causes: [{ field: "metadata.name" }] },
    });
    await expect(client.list(namespacedKind("absent.test/v1", "Thing", "things"))).rejects.toMatchObject({
      status: 404,
    });
  });

  it("lists one snapshot in pages, with selectors", async () => {
    for (const name of "abcde") await create(name, { odd: `${"ace".includes(name)}` });
    const pages = [];
    for await (const page of client.pages(PODS, { namespace, pageSize: 2 })) {
      pages.push(page.items.map((pod) => pod.metadata.name).join(""));
      await create(`z${pages.length}`);
    }
    expect(pages).toEqual(["ab", "cd", "e"]);
    expect(await names({ labelSelector: "odd in (true)", fieldSelector: "metadata.name!=c" })).toEqual(["a", "e"]);
  });

  it("leaves managed fields out of a list, and no text that only looks like them", async () => {
    const annotations = { copy: '{"name":"a","managedFields":[{}]},"spec":{}}' };
    await client.patch(PODS, await create("a"), { metadata: { annotations } });
    const [{ metadata }] = await client.list(PODS, { namespace });
    expect([metadata.managedFields, metadata.annotations]).toEqual([undefined, annotations]);
  });

  it("replaces a list in a merge patch, and merges it in a strategic one", async () => {
    const pod = await create("a");
    const set = async (condition, type) => {
      const patch = { status: { conditions: [{ type: condition, status: "True" }] } };
      const { status } = await client.patch(PODS, pod, patch, { type, subresource: "status" });
      return status.conditions.map((each) => each.type).sort();
    };
    await set("One", "merge");
    expect(await set("Two", "strategic")).toEqual(["One", "Two"]);
    expect(await set("Three", "merge")).toEqual(["Three"]);
  });

  it("binds a pod once", async () => {
    const pod = await create("a");
    await client.bind(pod, "n1", { annotations: { gpus: "0,1" } });
    await expect(client.bind(pod, "n2")).rejects.toMatchObject({ status: 409 });
    expect(await client.get(PODS, pod)).toMatchObject({
      metadata: { annotations: { gpus: "0,1" } },
      spec: { nodeName: "n1" },
    });
  });

  it("never touches an object that has taken the name of another", async () => {
    const old = await create("a");
    expect(await client.delete(PODS, old)).toBe(true);
    expect(await client.delete(PODS, old)).toBe(false);
    // The server spends 10 s retrying the eviction of a pod that is Pending.
    const running = { status: { phase: "Running" } };
    const fresh = (await client.patch(PODS, await create("a"), running, { subresource: "status" })).metadata;

    expect(await client.find(PODS, old)).toBeUndefined();
    expect(await client.delete(PODS, old)).toBe(false);
    expect(await client.evict(old)).toBe(false);
    await expect(client.bind(old, "n1")).rejects.toMatchObject({ status: 409 });
    await expect(client.patch(PODS, old, { metadata: { labels: { a: "b" } } })).rejects.toMatchObject({ status: 422 });
    await expect(
      client.patch(PODS, old, { status: { phase: "Failed" } }, { subresource: "status" }),
    ).rejects.toMatchObject({ status: 422 });
    expect((await client.get(PODS, fresh)).metadata.resourceVersion).toBe(fresh.resourceVersion);
  });

  it("evicts, unless a disruption budget forbids it", async () => {
    const pod = await create("a", { app: "a" });
    await client.bind(pod, "n1");
    await client.patch(PODS, pod, { status: { phase: "Running" } }, { subresource: "status" });
    const spec = { minAvailable: 1, selector: { matchLabels: { app: "a" } } };
    const budget = await client.create(BUDGETS, { metadata: { name: "a", namespace }, spec });
    // The server asks for a retry in 10 s. A client that took it up would be cancelled first.
    const refusal = await client.evict(pod, { signal: AbortSignal.timeout(9000) }).catch((error) => error);
    expect([refusal.status, refusal.hasCause("DisruptionBudget")]).toEqual([429, true]);

    await client.delete(BUDGETS, budget.metadata);
    expect(await client.evict(pod, { gracePeriodSeconds: 7 })).toBe(true);
    expect((await client.get(PODS, pod)).metadata.deletionGracePeriodSeconds).toBe(7);
  });

  it("deletes a selection, but never everything by an oversight", async () => {
    await Promise.all([create("a", { job: "1" }), create("b", { job: "1" }), create("c", { job: "2" })]);
    await expect(client.deleteCollection(PODS, { namespace, labelSelector: " " })).rejects.toThrow("needs a label");
    await expect(client.deleteCollection(PODS, { labelSelector: "job" })).rejects.toThrow("needs a namespace");
    await client.deleteCollection(PODS, { namespace, labelSelector: "job=1" });
    expect(await names()).toEqual(["c"]);
  });

  it("keeps a name from becoming a path or a query", async () => {
    const pod = await create("a");
    for (const name of ["", ".", "..", "a/status", "a%2Fstatus"]) {
      await expect(client.delete(PODS, { ...pod, name })).rejects.toMatchObject({ status: 0, reason: "BadRequest" });
    }
    await expect(client.list(PODS, { namespace: "" })).rejects.toMatchObject({ reason: "BadRequest" });
    expect(await client.delete(PODS, { ...pod, name: "a?x=" })).toBe(false);
    expect(await names()).toEqual(["a"]);
  });

  it("watches objects that span many frames, whatever their characters", async () => {
    const { resourceVersion } = await create("a");
    const annotations = { text: "日本語\n".repeat(20_000) };
    await client.create(PODS, podDraft({ name: "b", namespace, annotations }));
    const events = client.watch(PODS, { namespace, resourceVersion });
    expect((await events.next()).value).toMatchObject({ type: "ADDED", object: { metadata: { annotations } } });
    await events.return();
  });
});
