// Shares, models and domains over random histories, checked against a plain record of the allocations.
import fc from "fast-check";
import { expect, it } from "vitest";
import { Scheduler } from "../../src/scheduler/scheduler.ts";

const oneOf = fc.constantFrom;
const between = (min, max) => fc.integer({ min, max });
const plain = (fields) => fc.record(fields, { noNullPrototype: true });
const amounts = (all) =>
  new Map(Object.entries(all).flatMap(([key, n]) => (n === undefined ? [] : [[key, BigInt(n)]])));
const MODELS = { "NVIDIA-H100-80GB-HBM3": "h100", "NVIDIA A100": "a100", "NVIDIA A10": "a10" };
const product = oneOf(...Object.keys(MODELS), undefined);

const node = plain({
  cpu: between(2, 8),
  rack: oneOf("p", "q", "q", undefined),
  products: fc.oneof(
    fc.tuple(product, between(0, 4)).map(([one, count]) => Array(count).fill(one)),
    fc.array(product, { maxLength: 4 }),
  ),
});
const limit = oneOf(undefined, undefined, 0, 1000, 2500);
const change = fc.oneof(
  plain({
    type: fc.constant("submit"),
    queue: oneOf("a", "a.x", "b"),
    gpu: oneOf(250, 500, 700, 1000, 1000, 2000),
    gpuModels: oneOf(undefined, undefined, ["h100"], ["a10", "h100"], ["a100", "a10"]),
    together: between(0, 3),
    more: between(1, 2),
    topology: oneOf(undefined, { key: "rack", required: true }, { key: "rack", required: false }),
  }),
  plain({ type: fc.constant("release"), pick: fc.nat(50) }),
  plain({ type: fc.constant("queue"), name: oneOf("a", "a.x", "b"), h100: limit, a10: limit }),
);

class World {
  scheduler = new Scheduler();
  demands = new Map();
  policies = new Map();
  allocations = [];
  placed = 0;

  constructor(nodes) {
    this.nodes = nodes.map(({ cpu, rack, products }, at) => ({
      cluster: "east",
      name: `n${at}`,
      capacity: amounts({ cpu: cpu * 1000, gpu: products.length * 1000 || undefined }),
      devices: products.map((model, id) => ({ id: `${id}`, resource: "gpu", model })),
      labels: rack ? { rack } : {},
      schedulable: true,
    }));
    this.scheduler.setClusterOpen("east", true);
    for (const spec of this.nodes) this.scheduler.setNode(spec);
  }

  apply({ type, pick, name, h100, a10, queue, gpu, gpuModels, together, more, topology }) {
    const { scheduler, demands, allocations } = this;
    if (type === "release")
      for (const allocation of allocations.splice(pick % allocations.length, 1)) scheduler.release(allocation);
    if (type === "queue") {
      this.policies.set(name, { name, min: new Map(), max: amounts({ "gpu/h100": h100, "gpu/a10": a10 }), weight: 1 });
      scheduler.setQueue(this.policies.get(name));
    }
    if (type === "submit") {
      const groups = [
        { shape: { resources: amounts({ cpu: 1000, gpu }) }, gpuModels, waiting: together + more, together },
      ];
      const [job, minimums] = [`j${demands.size}`, together > 0 ? [together] : undefined];
      demands.set(job, {
        job,
        queue,
        priority: 0,
        arrival: demands.size,
        clusters: ["east"],
        topology,
        minimums,
        groups,
      });
      scheduler.setDemand(demands.get(job));
    }
    for (const placement of scheduler.pass(Number.POSITIVE_INFINITY).placements) {
      allocations.push(...placement.allocations);
      this.placed += placement.allocations.length;
      for (const allocation of placement.allocations) this.#check(allocation);
    }
  }

  nodeOf = (allocation) => this.nodes.find(({ name }) => name === allocation.node);
  modelsOf = (allocation) => allocation.devices.map(({ id }) => MODELS[this.nodeOf(allocation).devices[id].model]);
  eachOf = (allocation) => Number(allocation.shape.resources.get("gpu")) / allocation.devices.length;

  used(queue, model) {
    const allocations = this.allocations.filter((allocation) => `${allocation.queue}.`.startsWith(`${queue}.`));
    return allocations.reduce(
      (sum, allocation) =>
        sum + this.eachOf(allocation) * this.modelsOf(allocation).filter((its) => its === model).length,
      0,
    );
  }

  #check(allocation) {
    const { groups, topology, minimums } = this.demands.get(allocation.job);
    const [{ shape, gpuModels }] = groups;
    expect(new Set(allocation.devices.map(({ id }) => id)).size).toBe(
      Math.ceil(Number(shape.resources.get("gpu")) / 1000),
    );
    for (const { id } of allocation.devices) {
      const sharing = this.allocations.filter(
        ({ node, devices }) => node === allocation.node && devices.some((use) => use.id === id),
      );
      expect(sharing.reduce((sum, other) => sum + this.eachOf(other), 0)).toBeLessThanOrEqual(1000);
    }
    const fellows = this.allocations.filter(({ job }) => job === allocation.job);
    if (gpuModels) expect(gpuModels).toEqual(expect.arrayContaining(this.modelsOf(allocation)));
    if (gpuModels && minimums) expect(new Set(fellows.flatMap(this.modelsOf)).size).toBe(1);
    if (topology?.required)
      expect([...new Set(fellows.map((each) => this.nodeOf(each).labels.rack))]).toEqual([expect.any(String)]);
    for (const { name, max } of this.policies.values()) {
      if (!`${allocation.queue}.`.startsWith(`${name}.`)) continue;
      for (const model of this.modelsOf(allocation)) {
        expect(this.used(name, model)).toBeLessThanOrEqual(Number(max.get(`gpu/${model}`) ?? Infinity));
      }
    }
  }
}

const seed = Number(process.env.MUSTER_SEED ?? 1);
const numRuns = Number(process.env.MUSTER_PROPERTY_RUNS ?? 300);
const history = [fc.array(node, { minLength: 2, maxLength: 5 }), fc.array(change, { maxLength: 40, size: "max" })];

it("overfills no device, keeps to models, domains and each model's max, and charges by model", () => {
  let placed = 0;
  const property = fc.property(...history, (nodes, changes) => {
    const world = new World(nodes);
    for (const each of changes) {
      world.apply(each);
      for (const queue of ["a", "a.x", "b"]) {
        const { used } = world.scheduler.queueUsage(queue);
        for (const model of Object.values(MODELS))
          expect(Number(used.get(`gpu/${model}`) ?? 0)).toBe(world.used(queue, model));
      }
    }
    placed += world.placed;
  });
  fc.assert(property, { numRuns, seed });
  expect(placed).toBeGreaterThan(numRuns * 3);
});

it("leaves no job waiting that could start, and decides the same when it is asked questions", () => {
  const property = fc.property(...history, (nodes, changes) => {
    const [asked, quiet] = [new World(nodes), new World(nodes)];
    for (const each of changes) {
      asked.apply(each);
      quiet.apply(each);
      for (const demand of asked.demands.values()) {
        expect(asked.scheduler.explain(demand.job)?.reason).not.toBe("Queued");
        asked.scheduler.impossible(demand);
      }
    }
    expect(asked.allocations).toEqual(quiet.allocations);
  });
  fc.assert(property, { numRuns: Math.ceil(numRuns / 2), seed });
});
