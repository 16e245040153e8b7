// tsx bench/topology-load.ts CASE: times the placing of one gang on a cluster in three levels that is partly in use.

import { toAmounts } from "../src/model/resources.ts";
import { Scheduler } from "../src/scheduler/scheduler.ts";
import type { Demand, Shape } from "../src/scheduler/types.ts";
import { seeded } from "../src/simulator/random.ts";
import { median } from "./measure.ts";

const CLUSTER = "bench";
const [NODES, GANG, REPEATS] = [5000, 1024, 21];
const NODES_IN = { zone: 2500, block: 500, rack: 20 };
const BUSY_NODES = 0.35;

const shapeOf = (gpu: number): Shape => ({ resources: toAmounts({ cpu: 8 * gpu, memory: `${64 * gpu}Gi`, gpu }) });
const subGroups = { size: 8, key: "rack", required: true };
const CASES: Record<string, { gpu: number; topology?: Demand["topology"]; subGroups?: typeof subGroups }> = {
  block: { gpu: 1, topology: { key: "block", required: true } },
  racks: { gpu: 8, topology: { key: "zone", required: true }, subGroups },
  preferred: { gpu: 8, topology: { key: "rack", required: false } },
  none: { gpu: 8 },
};
const chosen = CASES[process.argv[2] ?? ""];
if (!chosen) throw new Error(`name one of ${Object.keys(CASES).join(", ")}`);

const scheduler = new Scheduler();
const random = seeded(1);
const levels = chosen.topology ? Object.keys(NODES_IN).map((name) => ({ name, label: name })) : [];
scheduler.setTopology(CLUSTER, levels);
scheduler.setClusterOpen(CLUSTER, true);
const devices = Array.from({ length: 8 }, (_, at) => ({ id: `${at}`, resource: "gpu", model: "h100" }));
for (let at = 0; at < NODES; at++) {
  const labels = Object.fromEntries(Object.entries(NODES_IN).map(([key, size]) => [key, `${Math.floor(at / size)}`]));
  const name = `n${at}`;
  scheduler.setNode({ cluster: CLUSTER, name, capacity: shapeOf(8).resources, devices, labels, schedulable: true });
  if (random() < BUSY_NODES)
    scheduler.addForeign({ cluster: CLUSTER, node: name, shape: shapeOf(1 + Math.floor(random() * 8)) });
}
scheduler.pass(Number.POSITIVE_INFINITY);

const timesMs = Array.from({ length: REPEATS }, (_, arrival) => {
  const topology = chosen.subGroups && { name: "all", subGroups: chosen.subGroups };
  const groups = [{ shape: shapeOf(chosen.gpu), waiting: GANG, together: GANG, topology }];
  const terms = { job: `gang-${arrival}`, queue: "default", priority: 0, arrival, minimums: [GANG] };
  const startMs = performance.now();
  scheduler.setDemand({ ...terms, clusters: [CLUSTER], topology: chosen.topology, groups });
  const allocations = scheduler.pass(Number.POSITIVE_INFINITY).placements.flatMap((each) => each.allocations);
  const tookMs = performance.now() - startMs;
  if (allocations.length !== GANG) throw new Error(`${allocations.length} tasks were placed`);
  for (const allocation of allocations) scheduler.release(allocation);
  return tookMs;
});
console.log(JSON.stringify({ ms: median(timesMs), "ms, the first time": timesMs[0] }));
