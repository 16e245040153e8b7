import { expect, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { estimateOf } from "./estimates.ts";

const MINUTE = 60_000;
const cpus = (cpu) => ({ resources: toAmounts({ cpu }) });

test("with over a thousand tasks running, a reservation takes the earliest fit and moves to an earlier one", () => {
  const scheduler = new Scheduler();
  const terms = (job, minutes) => ({ job, queue: "q", priority: 0, arrival: 0, timeLimitMs: minutes * MINUTE });
  const request = (job, minutes, cpu, arrival) =>
    scheduler.setDemand({
      ...terms(job, minutes),
      arrival,
      clusters: ["c"],
      groups: [{ shape: cpus(cpu), waiting: 1, together: 0 }],
    });
  const placed = () => scheduler.pass(100).placements.map(({ job }) => job);
  scheduler.setClusterOpen("c", true);
  // Each node has three of its four cpus taken: for 10 minutes on the first, and for longer on each after it.
  const lastOn = [];
  for (let at = 0; at < 600; at++) {
    const node = `n${at}`;
    scheduler.setNode({
      cluster: "c",
      name: node,
      capacity: cpus(4).resources,
      devices: [],
      labels: {},
      schedulable: true,
    });
    for (const [job, cpu, minutes] of [
      [`short-${at}`, 1, 5 + at / 100],
      [`long-${at}`, 2, 10 + at],
    ]) {
      lastOn[at] = { job, queue: "q", group: 0, cluster: "c", node, shape: cpus(cpu), devices: [] };
      scheduler.adopt(lastOn[at], terms(job, minutes));
    }
  }
  request("whole", 60, 4, 1);
  request("small", 60, 1, 2);
  expect(placed()).toEqual(["small"]);
  expect(estimateOf(scheduler, "whole")).toMatchObject({ atMs: 10 * MINUTE, isReserved: true });

  scheduler.release(lastOn[500]);
  expect(placed()).toEqual([]);
  expect(estimateOf(scheduler, "whole").atMs).toBe(10 * MINUTE);

  scheduler.release(lastOn[200]);
  expect(placed()).toEqual([]);
  expect(estimateOf(scheduler, "whole")).toMatchObject({ atMs: 7 * MINUTE, isReserved: true });
});

test("works a long backlog out again over several passes after a change of policy, and places nothing meanwhile", () => {
  const scheduler = new Scheduler();
  scheduler.setClusterOpen("c", true);
  const node = { cluster: "c", name: "n", capacity: cpus(4).resources, devices: [], labels: {}, schedulable: true };
  scheduler.setNode(node);
  for (let arrival = 0; arrival < 1200; arrival++) {
    const groups = [{ shape: cpus(1), waiting: 1, together: 0 }];
    const priority = Number(arrival >= 1197);
    scheduler.setDemand({ job: `j${arrival}`, queue: "q", priority, arrival, clusters: ["c"], groups });
  }
  scheduler.setQueue({ name: "q", min: new Map(), max: new Map(), weight: 1, maxRunningJobs: 2 });
  expect(scheduler.pass(100)).toMatchObject({ placements: [], done: false });
  expect(scheduler.pass(100).placements.map(({ job }) => job)).toEqual(["j1197", "j1198"]);
});
