import { expect, test } from "vitest";
import { convert, object } from "./convert.ts";

const kai = (name: string, spec: object, labels?: object) =>
  object("scheduling.run.ai/v2", "Queue", spec, { name, labels });
const ALL = { quota: -1, limit: -1 };

test("amounts are in thousandths of a cpu, millions of bytes and GPUs, and -1 is no limit", () => {
  const resources = {
    cpu: { quota: 1500, limit: -1 },
    memory: { quota: -1, limit: 4096 },
    gpu: { quota: 0.5, limit: 2, overQuotaWeight: 3 },
  };
  const { specs, warned } = convert([
    kai("team", {
      parentQueue: "org",
      priority: 90,
      resources,
      reclaimMinRuntime: "1h30m",
      preemptMinRuntime: "1h30m",
    }),
    kai("org", { resources: { cpu: ALL, memory: ALL, gpu: ALL }, priority: 100 }, { "kai.scheduler/node-pool": "a" }),
  ]);
  expect(specs).toEqual({
    org: {
      reclaimable: false,
      nodeGroups: [{ name: "pool", nodes: { matchLabels: { "kai.scheduler/node-pool": "a" } } }],
    },
    "org.team": {
      min: { cpu: "1.5", memory: "4096M", gpu: "0.5" },
      max: { memory: "4096M", gpu: "2" },
      weight: 3,
      priority: { offset: -10 },
      reclaimable: true,
      minRuntime: "1h30m",
      aliases: ["team"],
    },
  });
  expect(warned).toEqual([]);
});

test("a limit that is not set is 0", () => {
  const { spec, warned } = convert(kai("q", { resources: { cpu: ALL, memory: ALL, gpu: { quota: 1 } } }));
  expect([spec, warned]).toEqual([{ max: { gpu: "0" } }, ["spec.resources.gpu.limit"]]);
});

test.each([
  [{ resources: { memory: { limit: "4Gi" } } }, "in.yaml:8:7: spec.resources.memory.limit: must be a number"],
  [{ resources: { cpu: { quota: -2 } } }, "must be a number"],
  [{ parentQueue: "q" }, "would be above itself"],
  [{ preemptMinRuntime: "soon" }, "must be a duration"],
])("a fault is told of its field: %#", (spec, message) => {
  expect(() => convert(kai("q", spec))).toThrow(message);
});
