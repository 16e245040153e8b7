import { expect, test, vi } from "vitest";
import { LEASES } from "../../src/executors/kubernetes/leases.ts";
import { BUSYBOX_IMAGE } from "../harness/kube/index.ts";
import { describeOnControlPlane, describeUnless } from "../harness/kube/suites.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { replica, sharedPostgres } from "../harness/replicas.ts";
import { Site, sharedPlane, site } from "./site.ts";

const PATIENCE = { timeout: 90_000, interval: 20 };
const LEASE = { name: "muster-muster", namespace: "kube-system" };

describeOnControlPlane("one scheduler name on one cluster", () => {
  const plane = sharedPlane();

  test("a second Muster binds nothing while the first lives, and takes over when it has died", async () => {
    const first = await (await site(plane(), 1)).connect();
    const second = new Site(plane(), first.namespace);
    const spec = { executor: "kubernetes", options: { kubeconfig: plane().kubeconfig } };
    await (await second.muster.client()).apply([{ kind: "Cluster", metadata: { name: "east" }, spec }]);
    await expect
      .poll(async () => (await second.cluster()).message ?? "")
      .toMatch(/another Muster, on .* \(Lease kube-system\/muster-muster\)/);
    await first.createPod("one");
    await first.succeed("one", 1);
    expect(await second.status("one")).toBeUndefined();

    await first.muster.kill();
    await first.createPod("two");
    await second.reaches("two", { state: "Running" });
    await second.muster.kill("SIGTERM");
    expect((await plane().client.get(LEASES, LEASE)).spec.holderIdentity).toBeUndefined();
  });

  test("a second Cluster for the same Kubernetes stands back, also after a restart, until the first is deleted", async () => {
    const east = await (await site(plane(), 2)).connect({ name: "old" });
    const apply = async (name: string, kubeconfig = plane().kubeconfig) => {
      const spec = { executor: "kubernetes", options: { kubeconfig, namespace: east.namespace } };
      await (await east.muster.client()).apply([{ kind: "Cluster", metadata: { name }, spec }]);
    };
    const message = expect.stringMatching(/^cluster old leads to the same Kubernetes, .* delete one of the two/);
    const standsBack = () => expect.poll(() => east.cluster("new")).toMatchObject({ state: "Registering", message });
    await apply("new");
    await standsBack();
    await east.createPod("one");
    await east.succeed("one", 1);
    await east.reaches("one", { state: "Completed", cluster: "old" });
    const client = await east.muster.client();
    expect((await client.list("jobs", { allUsers: true })).items).toHaveLength(1);
    expect((await client.list("nodes")).items.filter(({ metadata }) => metadata.name === "n0")).toHaveLength(1);

    // The first cannot connect, and so lets go of the Lease.
    await apply("old", "/no/such/kubeconfig");
    await east.muster.restart();
    await standsBack();
    await apply("old");
    await expect.poll(() => east.cluster("old")).toMatchObject({ state: "Running" });

    await (await east.muster.client()).delete("clusters", "old");
    await east.createPod("two");
    await east.reaches("two", { state: "Running", cluster: "new" });
  });

  test("a Muster that finds its Lease taken lets go of the cluster", async () => {
    const east = await (await site(plane(), 1)).connect();
    await plane().client.patch(LEASES, LEASE, { spec: { holderIdentity: "other/1/x" } });
    await expect
      .poll(() => east.cluster())
      .toMatchObject({ state: "Recovering", message: expect.stringContaining("another Muster") });
  });

  describeUnless(whyNoPostgres(), "with replicas on PostgreSQL", () => {
    const postgres = sharedPostgres();

    test("kill -9 of one leader, and SIGSTOP then SIGCONT of the next, under load: nothing is lost or doubled", async () => {
      const east = await site(plane(), 4, 4);
      const { kubelet } = east;
      kubelet.onBind = "succeed";
      const url = await postgres().create();
      const config = east.muster.write("config.yaml", "localCluster: false");
      const start = (muster?) => replica(url, ["--config", config], muster);
      const [first, ...others] = [await start(east.muster), await start(), await start()];
      await east.connect();

      const ids: string[] = [];
      let [through, isLoading] = [others[0], true];
      const load = (async () => {
        for (let at = 0; isLoading; at++) {
          // No more than the cluster can keep up with, so that a fault always meets work in every state.
          await vi.waitUntil(() => kubelet.bound.size > 3 * at - 24, PATIENCE);
          const gang = { metadata: { name: `gang-${at}` }, spec: { groups: [{ replicas: 2, image: BUSYBOX_IMAGE }] } };
          const [made] = await vi.waitFor(() => through.client.submit([gang], { idempotencyKey: `${at}` }), PATIENCE);
          ids.push(made.metadata.id);
          await east.createPod(`foreign-${at}`);
        }
      })();
      const progress = (before = kubelet.bound.size) => vi.waitUntil(() => kubelet.bound.size >= before + 40, PATIENCE);

      await progress();
      await first.muster.kill();
      await progress();
      const pid = await through.leader();
      const second = others.find((each) => each.pid === pid);
      const third = others.find((each) => each !== second);
      through = third;
      await progress();
      process.kill(second.pid, "SIGSTOP");
      await progress();
      expect(await third.leader()).toBe(third.pid);
      process.kill(second.pid, "SIGCONT");
      await expect.poll(() => second.leader().catch(String)).toBe(third.pid);
      through = second;
      await progress();
      isLoading = false;
      await load;

      const all = async () => (await third.client.list("jobs", { limit: 1000 })).items;
      await expect.poll(async () => (await all()).filter(({ status }) => status.state !== "Completed")).toEqual([]);
      expect((await all()).map(({ metadata, status }) => [metadata.id, status.attempt]).reverse()).toEqual(
        ids.map((id) => [id, 1]),
      );
      const expected = ids.flatMap((id, at) => [`${id}-main-0-1`, `${id}-main-1-1`, `foreign-${at}`]).sort();
      await expect
        .poll(() => [...kubelet.bound.values()].map(({ metadata }) => metadata.name).sort())
        .toEqual(expected);
      await expect.poll(async () => (await third.client.get("queues", "default")).status.used).toEqual({});
    }, 240_000);
  });
});
