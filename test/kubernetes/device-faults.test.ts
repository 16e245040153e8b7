// Random work with claims, through crashes, outages, refused binds and deletions. A watch checks every write.
import { expect, onTestFinished, test, vi } from "vitest";
import { Informer, PODS, RESOURCE_CLAIMS } from "../../src/kube/index.ts";
import { claimOf, classOf, fromTemplate, plainDevices, sliceOf } from "../harness/kube/devices.ts";
import { BUSYBOX_IMAGE, FaultProxy } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { Draws } from "./draws.ts";
import { hardwarePlane } from "./hardware-site.ts";
import { refuseBinds } from "./site.ts";

const SEEDS = process.env.MUSTER_SEED?.split(",") ?? ["a", "b"];
const [NODES, EACH, ROUNDS] = [4, 8, 7];
const GPU = "nvidia.com/gpu";

describeOnControlPlane("devices under faults", () => {
  const { plane, start } = hardwarePlane();

  /** A watch gives the writes to claims in the order in which they were made. */
  async function watchClaims(east) {
    const seen = { twice: [], allocations: 0 };
    const byClaim = new Map();
    const put = (claim, isGone) => {
      const devices = isGone ? [] : east.devicesIn(claim);
      if (devices.length > 0 && !byClaim.get(claim.metadata.uid)?.length) seen.allocations++;
      byClaim.delete(claim.metadata.uid);
      const taken = [...byClaim.values()].flat();
      seen.twice.push(...devices.filter((device) => taken.includes(device)));
      byClaim.set(claim.metadata.uid, devices);
    };
    const informer = new Informer(await plane().connect(), RESOURCE_CLAIMS, {
      project: (claim) => claim,
      created: (claim) => put(claim, false),
      updated: (claim) => put(claim, false),
      deleted: (claim) => put(claim, true),
      logger: console,
    });
    onTestFinished(() => informer.stop());
    await informer.synced;
    return seen;
  }

  test.each(SEEDS)("no device is given twice, and none leaks (seed %s)", { timeout: 240_000 }, async (seed) => {
    const draws = new Draws(seed);
    const east = await start(...Array(NODES).fill(64));
    await east.add(classOf("any", { extendedResourceName: GPU }), claimOf("one"), claimOf("two", { count: 2 }));
    for (let at = 0; at < NODES; at++) await east.add(sliceOf(`n${at}`, { devices: plainDevices(EACH) }));
    const proxy = await FaultProxy.start(plane());
    await east.connect({ proxy });
    const seen = await watchClaims(east);
    const allow = await refuseBinds(east, 'request.name.endsWith("-barred")');
    const plain = { containers: [{ name: "main", image: BUSYBOX_IMAGE, resources: { limits: { [GPU]: "1" } } }] };

    const addWork = async (name) => {
      const size = draws.pick(1, 3, 6);
      const group = draws.pick(
        { resources: { gpu: 1 } },
        { podTemplate: { spec: fromTemplate("one") } },
        undefined,
        undefined,
      );
      if (group) return east.submit(name, { replicas: size, group });
      const spec = draws.pick(fromTemplate("one"), fromTemplate("two"), plain);
      const last = draws.pick("last", "last", "barred");
      const names = Array.from({ length: size }, (_, at) => `${name}-${at === size - 1 ? last : at}`);
      return Promise.all(names.map((each) => east.createPod(each, { gang: name, size, ...spec })));
    };
    const remove = (pods) => Promise.all(pods.map(({ metadata }) => plane().client.delete(PODS, metadata)));
    const faults = [
      () => east.muster.restart(),
      () => east.muster.restart(),
      async () => {
        proxy.cut();
        await expect.poll(() => east.cluster()).toMatchObject({ state: "Recovering" });
        proxy.heal();
      },
      async () => remove((await east.pods()).filter(() => draws.random() < 0.3)),
    ];
    const endAll = async () => {
      const client = await east.muster.client();
      for (const { metadata } of (await client.list("jobs", { state: "queued,active", allUsers: true })).items)
        await client.cancel(metadata.id).catch(String);
      await remove(await east.pods());
      await expect.poll(() => east.pods()).toEqual([]);
    };

    for (let round = 0; round < ROUNDS; round++) {
      const before = seen.allocations;
      await Promise.all(["a", "b", "c"].map((each) => addWork(`r${round}${each}`)));
      // The fault comes while claims are being written.
      await vi.waitUntil(() => seen.allocations > before, { timeout: 60_000, interval: 1 });
      await draws.pick(...faults)();
      const withoutDevices = async () => {
        const [pods, claims] = [await east.bound(), await east.claims()];
        const served = claims
          .filter(({ status }) => status.allocation)
          .flatMap(({ status }) => status.reservedFor ?? []);
        const live = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
        return live
          .filter(({ metadata }) => !served.some(({ uid }) => uid === metadata.uid))
          .map(({ metadata }) => metadata.name);
      };
      await expect.poll(withoutDevices).toEqual([]);
      // A leak would be a claim that has devices, and no pod that has a node.
      const leaked = async () => {
        const bound = new Set((await east.bound()).map(({ metadata }) => metadata.uid));
        const claims = (await east.claims()).filter(({ status }) => status.allocation);
        return claims.filter(({ status }) => !status.reservedFor?.some(({ uid }) => bound.has(uid)));
      };
      await expect.poll(leaked).toEqual([]);
      await endAll();
    }

    await allow();
    await expect.poll(() => east.allocated()).toEqual([]);
    await expect.poll(() => east.used()).toEqual({});
    const { id } = (await east.submit("all", { replicas: NODES, group: { resources: { gpu: EACH } } })).metadata;
    await east.running(id, NODES);
    expect([new Set(await east.allocated()).size, seen.twice]).toEqual([NODES * EACH, []]);
  });
});
