import fc from "fast-check";
import { expect, test } from "vitest";
import { addTo, toAmounts } from "../model/resources.ts";
import { Scheduler } from "./scheduler.ts";
import { slicesOf } from "./slices.ts";

function node(name: string, cpu: number, gpu = 0, taints = []) {
  const devices = Array.from({ length: gpu }, (_, id) => ({ id: `${id}`, resource: "gpu" }));
  const capacity = toAmounts({ cpu, memory: `${cpu * 4}Gi`, ...(gpu ? { gpu } : {}) });
  return { cluster: "east", name, capacity, devices, labels: {}, traits: { maxTasks: 110, taints }, schedulable: true };
}

function fits(total, pods: number, nodes): boolean {
  const scheduler = new Scheduler();
  for (const each of nodes) scheduler.setNode(each);
  const groups = slicesOf(total, pods, nodes).map(({ shape, count }) => ({ shape, waiting: count, together: count }));
  return (
    scheduler.reallocate({ job: "j", queue: "q", priority: 0, arrival: 0, clusters: ["east"], groups }) !== undefined
  );
}

test("slices come to exactly their sum, and are never very many", () => {
  const amounts = fc.record({
    cpu: fc.bigInt(1n, 10n ** 9n),
    memory: fc.bigInt(1n, 10n ** 15n),
    gpu: fc.bigInt(1n, 5000n),
  });
  fc.assert(
    fc.property(amounts, fc.integer({ min: 1, max: 500 }), fc.nat(3), ({ cpu, memory, gpu }, pods, nodes) => {
      const total = new Map(Object.entries({ cpu, memory: memory * 1000n, gpu: gpu * 1000n }));
      const parts = slicesOf(total, pods, [node("a", 96, 8), node("b", 2), node("c", 16)].slice(0, nodes));
      const sum = new Map();
      for (const { shape, count } of parts) addTo(sum, shape.resources, count);
      expect(sum).toEqual(total);
      expect(parts.reduce((all, { count }) => all + count, 0)).toBeLessThanOrEqual(2049);
    }),
  );
});

test.each([
  ["one pod's sum that no node could hold", { cpu: 20, memory: "60Gi" }, 1, [8, 8, 8]],
  ["all of every node", { cpu: 24, memory: "96Gi" }, 3, [8, 8, 8]],
  ["a large node beside tiny ones", { cpu: 90 }, 1, [96, 1, 1]],
])("they fit for %s", (_, total, pods, cpus) => {
  const nodes = cpus.map((cpu, at) => node(`n${at}`, cpu));
  expect(fits(toAmounts(total), pods, nodes)).toBe(true);
});

test("they may be on tainted GPU nodes, and not on the control plane", () => {
  const taint = (key) => [{ key, effect: "NoSchedule" }];
  const nodes = [
    node("gpu", 8, 4, taint("nvidia.com/gpu")),
    node("cp", 8, 0, taint("node-role.kubernetes.io/control-plane")),
  ];
  expect(fits(toAmounts({ cpu: 8, gpu: 4 }), 3, nodes)).toBe(true);
  expect(fits(toAmounts({ cpu: 9, gpu: 4 }), 3, nodes)).toBe(false);
});
