import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { clusterKind, ServedKinds } from "../../src/kube/index.ts";
import { ControlPlane, DEFINITIONS, installCrd, looseCrd, removeCrd } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";

const ROLES = clusterKind("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");

describeOnControlPlane("following a kind while it is served", () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start();
  });
  afterAll(() => plane?.stop());

  const versionsOf = (group) => ["v2", "v1"].map((version) => clusterKind(`${group}/${version}`, "Widget", "widgets"));

  function follow(versions, client = plane.client) {
    const [seen, warned] = [[], []];
    const over = new AbortController();
    onTestFinished(() => over.abort());
    const log = ({ error }) => warned.push(error);
    const served = new ServedKinds(client, { logger: { warn: log, error: log }, signal: over.signal, intervalMs: 50 });
    const follower = served.follow(versions, {
      project: ({ metadata }, { apiVersion }) => `${metadata.name}@${apiVersion.split("/")[1]}`,
      created: (view) => seen.push(`created ${view}`),
      updated: (view) => seen.push(`updated ${view}`),
      deleted: (view) => seen.push(`deleted ${view}`),
      backoff: { firstMs: 10, longestMs: 100 },
    });
    return { served, follower, seen, warned, until: (state) => expect.poll(() => follower.state).toBe(state) };
  }

  it("starts when the CRD comes, stops when it goes, and starts again", async () => {
    const [v2, v1] = versionsOf("coming.test");
    const { served, follower, seen, until } = follow([v2, v1]);
    await served.synced();
    expect([follower.state, served.kinds()]).toEqual(["absent", []]);

    await installCrd(plane, looseCrd(v1));
    await plane.client.create(v1, { metadata: { name: "a" } });
    await expect.poll(() => seen).toEqual(["created a@v1"]);
    expect(served.kinds()).toEqual([v1]);

    await removeCrd(plane, looseCrd(v1));
    await until("absent");
    expect([seen, served.kinds()]).toEqual([["created a@v1", "deleted a@v1"], []]);

    // One version, since discovery shows a new CRD's versions one after another, and the first that is seen will do.
    await installCrd(plane, looseCrd(v2));
    await until("synced");
    expect(follower.kind).toBe(v2);
  });

  it("moves to another version without taking the objects for deleted", async () => {
    const [v2, v1] = versionsOf("moving.test");
    const crd = looseCrd(v1, v2);
    await installCrd(plane, crd);
    await plane.client.create(v1, { metadata: { name: "a" } });
    const { served, seen } = follow([v2, v1]);
    await served.synced();
    expect(seen).toEqual(["created a@v2"]);

    crd.spec.versions[1].served = false;
    await plane.client.patch(DEFINITIONS, crd.metadata, { spec: crd.spec });
    await expect.poll(() => seen).toEqual(["created a@v2", "updated a@v1"]);
  });

  it("needs no permission on CRDs, and says once that it lacks one on the kind", async () => {
    const [, v1] = versionsOf("guarded.test");
    await installCrd(plane, looseCrd(v1));
    await plane.client.create(v1, { metadata: { name: "a" } });
    const { kubeconfig } = await plane.serviceAccount("modest", []);
    const { served, follower, seen, warned, until } = follow([v1], await plane.connect(kubeconfig));
    await served.synced();
    expect([follower.state, follower.fault.status, seen]).toEqual(["failing", 403, []]);

    const rules = [{ apiGroups: ["guarded.test"], resources: ["widgets"], verbs: ["list", "watch"] }];
    await plane.client.patch(ROLES, { name: "modest" }, { rules });
    await until("synced");
    expect(seen).toEqual(["created a@v1"]);
    expect(warned).toEqual([expect.stringContaining('cannot list resource "widgets"')]);
  });
});
