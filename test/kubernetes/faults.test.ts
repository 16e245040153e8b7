// Outages, crashes and several clusters, on real API servers.
import { expect, onTestFinished, test, vi } from "vitest";
import { NODES } from "../../src/kube/index.ts";
import { ControlPlane, FaultProxy } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { sharedPlane, site } from "./site.ts";

describeOnControlPlane("faults", () => {
  const plane = sharedPlane();

  async function behindProxy(...cpus: number[]) {
    const proxy = await FaultProxy.start(plane());
    const east = await (await site(plane(), ...cpus)).connect({ proxy });
    const cut = async () => {
      proxy.cut();
      await expect.poll(() => east.cluster()).toMatchObject({ state: "Recovering" });
    };
    return { east, proxy, cut };
  }

  test("K3: nothing is bound to a node that was deleted while the watch was down", async () => {
    const { east, proxy, cut } = await behindProxy(1, 8);
    await cut();
    await plane().client.delete(NODES, (await plane().client.get(NODES, { name: "n0" })).metadata);
    await east.createPod("theirs");
    await east.submit("ours");
    proxy.heal();
    expect((await east.running("", 2)).map(({ spec }) => spec.nodeName)).toEqual(["n1", "n1"]);
  });

  test("K5: results from during a disconnection are recorded, though the watch cannot resume", async () => {
    const { east, proxy, cut } = await behindProxy(8);
    const ids = [];
    for (const name of ["a", "b", "c", "d"]) ids.push((await east.submit(name)).metadata.id);
    await east.createPod("e");
    await east.running("", 5);
    await cut();
    await east.succeed(ids[0], 1);
    await east.kubelet.fail((await east.running("e", 1))[0].metadata, { exitCode: 9 });
    await plane().restartApiServer();
    proxy.heal();
    await east.reaches("a", { state: "Completed" });
    await east.reaches("e", { state: "Failed", exitCode: 9 });
    await expect.poll(() => east.used()).toEqual({ cpu: "3" });
  });

  test("K6: a connection that goes silent is given up, and made again once", async () => {
    const { east, proxy } = await behindProxy(8);
    const connections = proxy.open;
    proxy.blackHole();
    proxy.heal();
    await east.createPod("p");
    await east.running("p", 1);
    await expect.poll(() => proxy.open).toBeLessThanOrEqual(connections + 1);
  });

  test("K9: a job on an unreachable cluster never runs on another, which goes on with other work", async () => {
    const { east, proxy, cut } = await behindProxy(1);
    const second = await ControlPlane.start();
    onTestFinished(() => second.stop());
    const west = Object.assign(await site(second, 2), { muster: east.muster });
    const { id } = (await east.submit("train", { retries: 3 })).metadata;
    await east.running(id, 1);
    await west.connect({ name: "west" });

    await cut();
    const other = await west.submit("other");
    await west.succeed(other.metadata.id, 1);
    await west.reaches("other", { state: "Completed", cluster: "west" });
    expect([await east.status("train"), await east.used()]).toMatchObject([{ state: "Recovering" }, { cpu: "1" }]);
    proxy.heal();
    await east.succeed(id, 1);
    await east.reaches("train", { state: "Completed", cluster: "east", attempt: 1 });
    expect([east.kubelet.bound.size, west.kubelet.bound.size]).toEqual([1, 1]);

    const whole = await west.submit("whole", { replicas: 2 });
    await west.running(whole.metadata.id, 2);
  });

  test("removing a cluster closes its connections and leaves its work alone", async () => {
    const { east, proxy } = await behindProxy(8);
    await east.submit("ours");
    await east.createPod("theirs");
    const pods = await east.running("", 2);
    await (await east.muster.client()).delete("clusters", "east", { force: true });
    await expect.poll(() => proxy.open).toBe(0);
    expect(await east.pods()).toEqual(pods);
  });

  const SIZE = 400;
  test.each(["submitted", "made by another"])("kill -9 in the middle of binding a gang that was %s", async (how) => {
    const east = await (await site(plane(), 100, 100, 100, 100)).connect();
    if (how === "submitted") await east.submit("big", { replicas: SIZE });
    else
      await Promise.all(Array.from({ length: SIZE }, (_, at) => east.createPod(`p${at}`, { gang: "big", size: SIZE })));
    await vi.waitUntil(() => east.kubelet.bound.size > 0, { timeout: 60_000, interval: 1 });
    await east.muster.kill();
    expect((await east.bound()).length, "the kill came too late to test anything").toBeLessThan(SIZE);

    await east.muster.start();
    await east.reaches("big", { state: "Running", attempt: 1, tasks: { Bound: SIZE } });
    const perNode = new Map();
    for (const { spec } of await east.running("", SIZE))
      perNode.set(spec.nodeName, (perNode.get(spec.nodeName) ?? 0) + 1);
    expect([[...perNode.values()], east.kubelet.bound.size, await east.used()]).toEqual([
      [100, 100, 100, 100],
      SIZE,
      { cpu: `${SIZE}` },
    ]);
  });

  test("a cluster's status names what is wrong, and the server goes on", async () => {
    const east = await site(plane());
    const { muster } = east;
    const weak = await plane().serviceAccount("weak", [
      { apiGroups: [""], resources: ["pods"], verbs: ["list", "watch"] },
    ]);
    const cases = {
      missing: ["/no/such/kubeconfig", "/no/such/kubeconfig"],
      expired: [plane().writeKubeconfig({ user: { token: "stale" } }), /401|unauthorized|credential/i],
      weak: [weak.kubeconfig, /list.*nodes/],
    };
    const client = await muster.client();
    for (const [name, [kubeconfig, cause]] of Object.entries(cases)) {
      await client.apply([
        { kind: "Cluster", metadata: { name }, spec: { executor: "kubernetes", options: { kubeconfig } } },
      ]);
      await expect.poll(async () => (await east.cluster(name)).message ?? "").toMatch(cause);
    }
    expect(await muster.ok(["run", "--cpu=0.1", "--", "echo", "still here"])).toBe("still here");
  });
});
