import { expect, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { prospectsOf } from "./estimates.ts";

function demand(job, count, { isSlice = false, priority = 0 } = {}) {
  const groups = [{ shape: { resources: toAmounts({ cpu: 1 }), isSlice }, waiting: count, together: count }];
  return { job, queue: "q", priority, arrival: 0, minimums: [count], clusters: ["c"], groups };
}

function running(first) {
  const scheduler = new Scheduler();
  const capacity = toAmounts({ cpu: 3 });
  scheduler.setClusterOpen("c", true);
  scheduler.setNode({ cluster: "c", name: "n", capacity, devices: [], labels: {}, schedulable: true });
  scheduler.setDemand(first);
  expect(scheduler.pass(100).placements).toHaveLength(1);
  return scheduler;
}

test.each([
  [false, "With 1 task, or minReplicas: 1, it would start now."],
  [true, "With priority 1 it would displace running jobs of its queue."],
])("only tasks are advised to be fewer, not slices of a placeholder (%s)", (isSlice, advice) => {
  const scheduler = running(demand("first", 2));
  scheduler.setDemand(demand("second", 2, { isSlice }));
  scheduler.pass(100);
  expect(prospectsOf(scheduler, "second").advice).toBe(advice);
});

test("a dry run does not count slices of a placeholder as tasks", () => {
  const [forecast] = atOnce(
    running(demand("first", 3, { isSlice: true })).forecast(demand("second", 1, { priority: 1 })),
  );
  expect(forecast.message).toBe("needs 1 cpu; it would displace room that is held for pods to come");
});
