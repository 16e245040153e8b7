import { describe, expect, test } from "vitest";
import { gpuNode, gpuRig } from "./gpu-rig.ts";
import { ADA, job } from "./rig.ts";

const schedule = (site, query = {}) =>
  site.control.insights.schedule(ADA, "east", { limit: 100, count: true, ...query });
const namesIn = ({ items }) => items.map(({ node }) => node.metadata.name);
const setCluster = (site, spec) =>
  site.apply({
    kind: "Cluster",
    metadata: { name: "east" },
    spec: { executor: "simulated", openToUsers: true, ...spec },
  });

async function mixedSite() {
  const node = (name: string, fields = {}) => gpuNode(name, 4, { labels: { is: name }, ...fields });
  const site = await gpuRig([
    node("cpus"),
    node("memory"),
    node("slots", { traits: { maxTasks: 1 } }),
    node("roomy"),
    node("cordoned", { unschedulable: "it is cordoned" }),
    node("faulty", { fault: "Xid 79" }),
    node("lost", { unschedulable: "it is not ready", unreachable: true, drained: false }),
  ]);
  await site.queue("lab.vision");
  const asks = { cpus: { cpu: 7.5, gpu: 1 }, memory: { memory: "64Gi" }, slots: { cpu: 1 }, roomy: { cpu: 7, gpu: 2 } };
  for (const [is, resources] of Object.entries(asks)) {
    await site.submit(is, {
      queue: is === "roomy" ? "lab.vision" : "default",
      group: { resources, nodeSelector: { is } },
    });
  }
  return site;
}

describe("a cluster's schedule", () => {
  test("calls a GPU free only if a task could be given it", async () => {
    const site = await mixedSite();
    const { items, tally } = await schedule(site);
    expect(Object.fromEntries(items.map(({ node, hindrance }) => [node.metadata.name, hindrance]))).toEqual({
      cpus: { kind: "stranded", message: "its CPUs are all taken" },
      memory: { kind: "stranded", message: "its memory is all taken" },
      slots: { kind: "stranded", message: "its pod slots are all taken" },
      roomy: undefined,
      cordoned: { kind: "unavailable", message: "it is cordoned" },
      faulty: { kind: "unavailable", message: "Xid 79" },
      lost: { kind: "unavailable", message: "it is not ready" },
    });
    expect(tally.gpus).toEqual({ used: 3, reserved: 0, free: 2, stranded: 11, unavailable: 12 });
    await setCluster(site, { state: "paused" });
    expect((await schedule(site)).tally.gpus).toMatchObject({ used: 3, free: 0, unavailable: 25 });
    await setCluster(site, {});
    site.cluster.setReachable(false);
    await site.clock.advance();
    expect((await schedule(site)).tally.gpus).toMatchObject({ used: 3, free: 0, unavailable: 25 });
  });

  test("is searched and filtered, and counts all that match on any page", async () => {
    const site = await mixedSite();
    const found = async (query) => namesIn(await schedule(site, query));
    expect(await found({ search: "drained" })).toEqual(["cordoned"]);
    expect(await found({ search: "H100 is=ro" })).toEqual(["roomy"]);
    expect(await found({ search: "not ready" })).toEqual(["lost"]);
    expect(await found({ state: "quarantined,stranded" })).toEqual(["cpus", "faulty", "memory", "slots"]);
    expect(await found({ queue: "lab" })).toEqual(["roomy"]);
    expect(await found({ node: "cpu" })).toEqual([]);
    await expect(found({ state: "drainig" })).rejects.toThrow('did you mean "Draining"');
    expect(await schedule(site, { state: "healthy", limit: 1 })).toMatchObject({
      position: { total: 4 },
      tally: {
        states: { Healthy: 4, Draining: 2, Quarantined: 1 },
        stranded: 3,
        gpus: { used: 3, unavailable: 0 },
        queues: [
          { name: "default", gpus: 1, tasks: 3 },
          { name: "lab", gpus: 2, tasks: 1 },
        ],
      },
    });
  });

  test("by topology, ends a page with a domain, and splits only one that is larger than a page", async () => {
    const racks = { "a r10": 2, "a r2": 3, "b r2": 2, "b r3": 7, b: 1 };
    const nodes = Object.entries(racks).flatMap(([place, size]) => {
      const [zone, rack] = place.split(" ");
      const labels = { zone, ...(rack && { rack }) };
      return Array.from({ length: size }, (_, at) => gpuNode(`${at}${zone}${rack ?? ""}`, 1, { labels }));
    });
    const site = await gpuRig(nodes);
    await setCluster(site, { topology: ["zone", "rack"].map((name) => ({ name, label: name })) });
    const pages = [await schedule(site, { order: "topology", limit: 6 })];
    while (pages.at(-1).next)
      pages.push(await schedule(site, { order: "topology", limit: 6, cursor: pages.at(-1).next }));
    expect(pages.map((page) => namesIn(page).join(" "))).toEqual([
      "0ar2 1ar2 2ar2 0ar10 1ar10",
      "0br2 1br2",
      "0br3 1br3 2br3 3br3 4br3 5br3",
      "6br3 0b",
    ]);
    expect(pages.map(({ position }) => position.previous)).toEqual([
      undefined,
      undefined,
      pages[0].next,
      pages[1].next,
    ]);
    expect(pages[3].tally.domains).toMatchObject([
      { path: ["b"], nodes: 10, gpus: { free: 10 } },
      { path: ["b", "r3"], nodes: 7 },
      { path: ["b", null], nodes: 1 },
    ]);
    expect(namesIn(await schedule(site, { limit: 3 }))).toEqual(["0ar10", "0ar2", "0b"]);
  });
});

test("a node offers the changes that would be taken and would change it, and only to an admin", async () => {
  const site = await gpuRig([
    gpuNode("bad", 0, { capacity: { cpu: "2" } }),
    gpuNode("well", 0),
    gpuNode("cordoned", 0, { unschedulable: "it is cordoned" }),
    gpuNode("lost", 0, { unschedulable: "it is not ready", drained: false }),
    gpuNode("faulty", 0, { fault: "Xid 79", capacity: {} }),
  ]);
  for (const user of ["bo", "cy", "di"]) {
    await site.submitAll([job(user, { retries: 1 })], { ...ADA, user });
    await site.finish(user, { exitCode: 1 });
    await site.clock.advance(60_000);
    await site.finish(user);
  }
  const offers = (actor = ADA) =>
    Object.fromEntries(
      site.cluster.nodes.map(({ name }) => [name, site.control.commands.allowedOnNode(actor, name).actions.join()]),
    );
  // This cluster cannot drain, but a quarantine is Muster's own.
  expect(offers()).toEqual({ bad: "restore", well: "", cordoned: "", lost: "", faulty: "" });

  const connect = site.cluster.connect.bind(site.cluster);
  site.cluster.connect = () => ({ ...connect(), changeNode: async () => {} });
  site.capabilities.push("nodeChanges");
  await site.restart();
  expect(offers()).toEqual({
    bad: "drain,restore",
    well: "drain",
    cordoned: "restore",
    lost: "drain",
    faulty: "drain",
  });
  expect(Object.values(offers({ ...ADA, isAdmin: false })).join("")).toBe("");

  site.cluster.setReachable(false);
  await site.clock.advance();
  expect(offers()).toEqual({ bad: "restore", well: "", cordoned: "", lost: "", faulty: "" });
  await site.settled(site.control.commands.changeNode(ADA, "bad", { drained: false }));
  expect(site.node("bad").state).toBe("Healthy");
});
