// Published devices over random histories with preemptions and restarts, checked against a plain record.
import fc from "fast-check";
import { expect, it } from "vitest";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { claimOf, classOf, DRIVER, fromTemplate, sharing, sliceOf } from "../harness/kube/devices.ts";
import { ClusterObjects, GPU } from "./cluster.ts";

const oneOf = fc.constantFrom;
const plain = (fields) => fc.record(fields, { noNullPrototype: true });
const memory = (gibibytes) => ({ memory: { value: `${gibibytes}Gi` } });
const part = (gibibytes) => ({
  numa: 0,
  more: { consumesCounters: [{ counterSet: "gpu", counters: memory(gibibytes) }] },
});

const SLICES = {
  whole: { devices: { d0: { numa: 0 }, d1: { numa: 0 }, d2: { numa: 1 } } },
  shared: { devices: { s: { numa: 1, more: { allowMultipleAllocations: true, capacity: memory(80) } } } },
  parts: {
    sharedCounters: [{ name: "gpu", counters: memory(80) }],
    devices: { all: part(80), p0: part(40), p1: part(40) },
  },
};
const CLAIMS = {
  one: {},
  pair: { count: 2, constraints: [{ matchAttribute: `${DRIVER}/numa` }] },
  best: { options: [{ cel: "A.numa == 1" }, { count: 2 }] },
  slice: { capacity: { requests: { memory: "30Gi" } } },
  all: { allocationMode: "All", cel: "A.numa == 1" },
};
const asking = (gpu) => ({ containers: [{ name: "main", resources: { limits: { [GPU]: gpu } } }] });
const SPECS = {
  ...Object.fromEntries(Object.keys(CLAIMS).map((name) => [name, fromTemplate(name)])),
  common: sharing("common"),
  whole: asking("1"),
  half: asking("0.5"),
};

const change = fc.oneof(
  {
    weight: 3,
    arbitrary: plain({
      type: fc.constant("submit"),
      wants: oneOf(...Object.keys(SPECS)),
      size: oneOf(1, 1, 2, 3),
      priority: oneOf(0, 0, 5),
    }),
  },
  { weight: 2, arbitrary: plain({ type: fc.constant("release"), pick: fc.nat(50) }) },
  { weight: 1, arbitrary: plain({ type: fc.constant("restart") }) },
);

class World {
  allocations = [];
  waiting = new Map();
  demands = new Map();
  placed = 0;

  constructor(readonly kinds) {
    this.objects = new ClusterObjects(
      [
        classOf(DRIVER),
        classOf("any"),
        claimOf("common", { namespace: "default", shared: true }),
        ...Object.entries(CLAIMS).map(([name, fields]) => claimOf(name, { namespace: "default", ...fields })),
        ...kinds.map((kind, at) => sliceOf(`n${at}`, SLICES[kind])),
      ].map((object) => ({ ...object, metadata: { ...object.metadata, uid: object.metadata.name } })),
    );
    this.start();
  }

  /** Devices come back as they were stored, which is as JSON. */
  start() {
    this.scheduler = new Scheduler();
    this.scheduler.setClusterOpen("east", true);
    for (const at of this.kinds.keys()) {
      const status = { allocatable: { pods: "110" }, conditions: [{ type: "Ready", status: "True" }] };
      this.scheduler.setNode(this.objects.spec("east", { metadata: { name: `n${at}` }, spec: {}, status }));
    }
    this.allocations = this.allocations.map((each) => ({ ...each, devices: JSON.parse(JSON.stringify(each.devices)) }));
    for (const each of this.allocations) this.scheduler.adopt(each, this.demands.get(each.job));
    for (const demand of this.waiting.values()) this.scheduler.setDemand(demand);
  }

  submit(wants, size, priority) {
    const pod = { metadata: { name: "pod" }, spec: { containers: [{ name: "main" }], ...SPECS[wants] } };
    const groups = [{ shape: podNeeds(pod, this.objects.context, true).needs, waiting: size, together: size }];
    const [job, arrival] = [`${wants}-${this.demands.size}`, this.demands.size];
    const demand = { job, queue: "default", priority, arrival, clusters: ["east"], minimums: [size], groups };
    for (const all of [this.demands, this.waiting]) all.set(job, demand);
    this.scheduler.setDemand(demand);
  }

  release(allocations) {
    for (const allocation of allocations) this.scheduler.release(allocation);
    this.allocations = this.allocations.filter((each) => !allocations.includes(each));
  }

  settle() {
    for (let isBusy = true; isBusy; ) {
      const { placements, evictions, done } = this.scheduler.pass(Number.POSITIVE_INFINITY);
      for (const { allocations } of placements) {
        const { job } = allocations[0];
        expect(allocations).toHaveLength(this.waiting.get(job).minimums[0]);
        this.waiting.delete(job);
        this.allocations.push(...allocations);
        this.placed += allocations.length;
      }
      this.check();
      this.release(evictions.flatMap(({ allocations }) => allocations));
      isBusy = !done || evictions.length > 0;
    }
  }

  check() {
    const gibibytes = new Map();
    const holds = new Map();
    for (const [at, { job, node, devices }] of this.allocations.entries()) {
      const names = devices.map(({ id }) => id.replace(`${DRIVER}/${node}/`, ""));
      const numas = names.map((name) => SLICES[this.kinds[node.slice(1)]].devices[name].numa);
      expect(names.length).toBeGreaterThan(0);
      if (job.startsWith("pair")) expect(numas).toEqual([numas[0], numas[0]]);
      for (const [index, use] of devices.entries())
        holds.set(use.sharedAs ?? `${at} ${index}`, { node, name: names[index], use });
    }
    const common = this.allocations.filter(({ job }) => job.startsWith("common"));
    expect(new Set(common.map(({ devices }) => devices[0].id)).size).toBeLessThanOrEqual(1);
    const draw = (key, amount) => gibibytes.set(key, (gibibytes.get(key) ?? 0) + amount);
    for (const { node, name, use } of holds.values()) {
      const [consumed = 80 * 2 ** 30 * 1000] = Object.values(use.consumed ?? {});
      draw(`${node}/${name}`, consumed / 2 ** 30 / 1000);
      if (this.kinds[node.slice(1)] === "parts") draw(node, name === "all" ? 80 : 40);
    }
    expect([...gibibytes].filter(([, amount]) => amount > 80)).toEqual([]);
  }
}

it("no device is given twice, and all are free again at the end", () => {
  let placed = 0;
  const kinds = fc.array(oneOf(...Object.keys(SLICES)), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(kinds, fc.array(change, { minLength: 5, maxLength: 30 }), (kinds, changes) => {
      const world = new World(kinds);
      for (const { type, wants, size, priority, pick } of changes) {
        if (type === "submit") world.submit(wants, size, priority);
        if (type === "release") world.release(world.allocations.slice(pick % world.allocations.length).slice(0, 1));
        if (type === "restart") world.start();
        world.settle();
      }
      placed += world.placed;

      for (const job of world.waiting.keys()) world.scheduler.withdraw(job);
      world.release(world.allocations);
      expect([...world.scheduler.queueUsage("default").used.values()].filter(Boolean)).toEqual([]);
      const gpus = kinds.reduce((sum, kind) => sum + (kind === "whole" ? 3 : 1), 0);
      world.submit("whole", gpus, 0);
      world.settle();
      expect(world.allocations).toHaveLength(gpus);
    }),
    { numRuns: 400 },
  );
  expect(placed).toBeGreaterThan(1000);
});
