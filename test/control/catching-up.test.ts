import { expect, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { rig } from "./rig.ts";

const needs = { resources: toAmounts({ cpu: 1 }) };

function pod(name: string, { priority = 0, node = undefined } = {}) {
  const owningJob = { key: name, name, kind: "Pod", queue: "default", priority };
  return { type: "pod", pod: { id: name, name, namespace: "ns", needs, owningJob, node, rawStatus: "Pending" } };
}

/** A cluster with two cpus, each of whose observations takes longer to apply than a slice lasts. */
async function slowCluster(listing: object[], afterFirstSlice: (report: (seen: object) => void) => void) {
  const muster = await rig(1);
  const bound: string[] = [];
  let isFirst = true;
  const executor = {
    register: async () => {},
    async watch(report) {
      report({ type: "node", node: { name: "n", capacity: { cpu: 2 } } });
      for (const seen of listing) report(seen);
      if (isFirst) muster.clock.after(0, () => afterFirstSlice(report));
      isFirst = false;
    },
    bind: async (id) => void bound.push(id),
    close: async () => {},
  };
  muster.control.parts.committer.onEvent(() => muster.clock.spend(50));
  muster.clusters.set("west", { connect: () => executor, running: [] });
  await muster.addCluster("west", []);
  return { muster, bound };
}

test("nothing is placed on a cluster until all that it has reported is applied, and the server goes on meanwhile", async () => {
  const listing = [pod("low"), pod("high", { priority: 5 }), pod("running", { node: "n" })];
  const { muster, bound } = await slowCluster(listing, (report) => report(pod("highest", { priority: 9 })));
  await muster.clock.advance(2000);
  expect(bound).toEqual(["highest"]);
  expect(await muster.states("low", "high", "running")).toEqual(["Accepted", "Accepted", "Running"]);
});

test("a cluster that is lost while it is catching up starts over, and each pod gets one job", async () => {
  const listing = [pod("running", { node: "n" }), pod("low"), pod("high", { priority: 5 })];
  const { muster, bound } = await slowCluster(listing, (report) => report({ type: "unreachable", message: "cut" }));
  expect([bound, muster.control.reads.cluster("west").status.state]).toEqual([[], "Recovering"]);
  await muster.clock.advance(2000);
  expect([bound, muster.control.liveJobs]).toEqual([["high"], 3]);
});
