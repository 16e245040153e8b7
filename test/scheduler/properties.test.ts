import assert from "node:assert/strict";
import fc from "fast-check";
import { expect, it } from "vitest";
import { addTo, covers } from "../../src/model/resources.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { CLUSTERS, history, NODES, QUEUES } from "./histories.ts";

/** Tells a scheduler of each change, and keeps its own plain record of them to check it against. */
class World {
  scheduler = new Scheduler();
  nodes = new Map();
  policies = new Map();
  open = new Map();
  demands = new Map();
  quota = new Map();
  allocations = [];
  foreignAllocations = [];
  arrivals = 0;

  apply({ type, pick, ...change }) {
    const { scheduler } = this;
    const take = (items) => items.splice(pick % items.length, 1);
    const demand = [...this.demands.values()][pick % this.demands.size];
    if (type === "node") {
      this.nodes.set(`${change.cluster}/${change.name}`, change);
      scheduler.setNode(change);
    } else if (type === "removeNode") {
      this.nodes.delete(`${change.cluster}/${change.name}`);
      scheduler.removeNode(change.cluster, change.name);
    } else if (type === "queue") {
      this.policies.set(change.name, change);
      scheduler.setQueue(change);
    } else if (type === "open") {
      this.open.set(change.cluster, change.open);
      scheduler.setClusterOpen(change.cluster, change.open);
    } else if (type === "submit") {
      const submitted = { ...change, job: `j${this.arrivals}`, arrival: this.arrivals++ };
      this.demands.set(submitted.job, submitted);
      scheduler.setDemand(submitted);
    } else if (type === "occupy") {
      this.foreignAllocations.push(scheduler.addForeign(change));
    } else if (type === "vacate") {
      for (const foreignAllocation of take(this.foreignAllocations)) scheduler.removeForeign(foreignAllocation);
    } else if (type === "release") {
      for (const allocation of take(this.allocations)) scheduler.release(allocation);
    } else if (demand) {
      this.#applyToJob(type, demand);
    }
  }

  #applyToJob(type, demand) {
    const { job, queue, clusters, groups } = demand;
    if (type === "askAgain") this.scheduler.setDemand(demand);
    if (type === "holdQuota" && groups.length === 1 && this.scheduler.reserveQuota(job, clusters[0])) {
      const resources = new Map();
      addTo(resources, shapeOn(groups[0], clusters[0]).resources, groups[0].together || 1);
      this.quota.set(job, { queue, shape: { resources } });
      this.expectWithinMax(queue, resources);
    }
    if (type === "releaseQuota") this.scheduler.releaseQuota(job);
    if (type === "withdraw") {
      this.scheduler.withdraw(job);
      this.demands.delete(job);
    }
    if (type === "releaseQuota" || type === "withdraw") this.quota.delete(job);
  }

  /** Decides in passes of the smallest budget, each of which makes at most one placement. */
  settle(): string[] {
    const placed = [];
    for (let passes = 0, done = false; !done; passes++) {
      expect(passes).toBeLessThan(1000);
      const result = this.scheduler.pass(1);
      for (const placement of result.placements) this.#accept(placement);
      placed.push(
        ...result.placements.flatMap(({ allocations }) => allocations.map(({ job, node }) => `${job} ${node}`)),
      );
      done = result.done;
    }
    return placed;
  }

  #accept({ job, cluster, allocations }) {
    const demand = this.demands.get(job);
    expect(demand.clusters).toContain(cluster);
    expect(this.open.get(cluster)).toBe(true);
    const counts = demand.groups.map((_, at) => allocations.filter(({ group }) => group === at).length);
    const gang = demand.groups.map(({ together }) => together);
    if (gang.some(Boolean)) expect(counts).toEqual(gang);
    else expect(allocations).toHaveLength(1);

    this.quota.delete(job);
    this.allocations.push(...allocations);
    for (const allocation of allocations) {
      expect(allocation.shape).toBe(shapeOn(demand.groups[allocation.group], cluster));
      this.#expectRightlyPlaced(allocation);
      this.expectWithinMax(demand.queue, allocation.shape.resources);
    }
    expect(this.allocations.filter((allocation) => allocation.job === job).length).toBeLessThanOrEqual(
      demand.parallelism ?? 100,
    );
    const groups = demand.groups.map((group, at) => ({ ...group, waiting: group.waiting - counts[at], together: 0 }));
    expect(Math.min(...groups.map(({ waiting }) => waiting))).toBeGreaterThanOrEqual(0);
    if (groups.some(({ waiting }) => waiting > 0)) this.demands.set(job, { ...demand, groups, clusters: [cluster] });
    else this.demands.delete(job);
  }

  #expectRightlyPlaced(allocation) {
    const nodeOf = ({ cluster, node }) => this.nodes.get(`${cluster}/${node}`);
    const node = nodeOf(allocation);
    const { resources, rules = {} } = allocation.shape;
    const others = [...this.allocations, ...this.foreignAllocations].filter(
      (each) => each !== allocation && each.cluster === allocation.cluster,
    );
    const beside = others.filter((other) => other.node === allocation.node);
    const used = sum([allocation, ...beside]);
    expect(node.schedulable).toBe(true);
    expect(covers(node.capacity, new Map([...used].filter(([name]) => resources.has(name))))).toBe(true);
    expect(beside.length).toBeLessThan(node.traits.maxTasks);
    expect(BigInt(allocation.devices.length) * 1000n).toBe(resources.get("gpu") ?? 0n);
    expect(
      beside.flatMap(({ devices = [] }) => devices).filter(({ id }) => allocation.devices.some((use) => use.id === id)),
    ).toEqual([]);
    expect(node.labels).toMatchObject(rules.nodeSelector ?? {});
    if (rules.hostPorts) expect(beside.filter(({ shape }) => shape.rules?.hostPorts)).toEqual([]);

    const avoids = (a, b) =>
      a.shape.rules?.antiAffinity?.some(
        ({ topologyKey, labels: [{ key, operator, values }] }) =>
          nodeOf(a)?.labels[topologyKey] === nodeOf(b)?.labels[topologyKey] &&
          values.includes(b.shape.identity.labels[key]) === (operator === "In"),
      );
    expect(others.filter((other) => avoids(allocation, other) || avoids(other, allocation))).toEqual([]);
  }

  expectWithinMax(queue, resources) {
    for (const { name, max } of this.policies.values()) {
      if (!isUnder(queue, name)) continue;
      for (const [resource, most] of max) {
        if (resources.has(resource)) expect(this.usedBy(name).get(resource)).toBeLessThanOrEqual(most);
      }
    }
  }

  usedBy(name) {
    return sum([...this.allocations, ...this.quota.values()].filter(({ queue }) => isUnder(queue, name)));
  }

  /** A scheduler that is told only how things stand now. */
  restarted() {
    const fresh = new Scheduler();
    for (const policy of this.policies.values()) fresh.setQueue(policy);
    for (const [cluster, open] of this.open) fresh.setClusterOpen(cluster, open);
    for (const node of this.nodes.values()) fresh.setNode(node);
    for (const allocation of this.allocations) fresh.adopt(allocation);
    for (const foreignAllocation of this.foreignAllocations) fresh.addForeign(foreignAllocation);
    for (const demand of this.demands.values()) fresh.setDemand(demand);
    return fresh;
  }
}

const shapeOn = (group, cluster) => group.shapeOn?.get(cluster) ?? group.shape;
const isUnder = (queue, name) => `${queue}.`.startsWith(`${name}.`);

function sum(allocations) {
  const total = new Map();
  for (const { shape } of allocations) addTo(total, shape.resources);
  return total;
}

/** Plays a history, in which a world checks each placement, and calls `check` whenever a pass is done. */
function play(changes, check): string[] {
  const world = new World();
  return changes.flatMap(({ settle, ...change }) => {
    world.apply(change);
    if (!settle) return [];
    const placed = world.settle();
    check(world);
    return placed;
  });
}

const numRuns = Number(process.env.MUSTER_PROPERTY_RUNS ?? 300);
// The limit is for shrinking a history that failed, which can take many minutes.
const RUNS = {
  numRuns,
  seed: Number(process.env.MUSTER_SEED ?? 1),
  interruptAfterTimeLimit: numRuns * 300,
  markInterruptAsFailure: true,
};

it.each([
  ["without rules", false],
  ["with rules", true],
])("keeps to every limit, places gangs whole, and counts usage as the sum of allocations, %s", (_, rules) => {
  let placed = 0;
  // This runs after every change, where `expect` would take as long as the scheduler.
  const check = (world) => {
    const { scheduler, allocations, foreignAllocations, demands } = world;
    for (const name of QUEUES) {
      assert.deepEqual(scheduler.queueUsage(name).used, world.usedBy(name));
      const pending = new Map();
      for (const { queue, clusters, groups } of demands.values()) {
        if (!isUnder(queue, name)) continue;
        for (const group of groups) addTo(pending, shapeOn(group, clusters[0]).resources, group.waiting);
      }
      // A task also counts under each GPU model and node group that it may take, as transcripts show.
      const overall = [...scheduler.queueUsage(name).pending].filter(([resource]) => !/^gpu\/| in /.test(resource));
      assert.deepEqual(new Map(overall), pending);
    }
    for (const [cluster, node] of CLUSTERS.flatMap((each) => NODES.map((name) => [each, name]))) {
      const there = [...allocations, ...foreignAllocations].filter(
        (each) => each.cluster === cluster && each.node === node,
      );
      assert.deepEqual(scheduler.nodeUsage(cluster, node)?.used ?? new Map(), sum(there));
    }
  };
  const property = fc.property(history(rules), (changes) => {
    placed += play(changes, check).length;
  });
  fc.assert(property, RUNS);
  expect(placed).toBeGreaterThan(numRuns * 5);
});

it.each([
  ["without rules", false],
  ["with rules", true],
])("leaves nothing waiting that could start, and has a reason for all that waits, %s", (_, rules) => {
  const check = (world) => {
    for (const job of world.demands.keys()) {
      expect(world.scheduler.explain(job)?.reason).toMatch(
        /^(NoRoom|QueueLimit|Parallelism|ClusterUnavailable|Reserved|Preempting)$/,
      );
    }
    const isKeptForAnother = (job) => /Reserved|Preempting/.test(world.scheduler.explain(job).reason);
    // Only the first of a job's steps is explained, so a job of several may be held back unseen.
    const unsure = [...world.demands.values()].some(({ job, groups }) => groups.length > 1 || isKeptForAnother(job));
    if (world.quota.size > 0 || unsure) return;
    const fresh = world.restarted();
    expect(fresh.pass(Number.POSITIVE_INFINITY).placements).toEqual([]);
    // A forecast shares nothing between jobs, so this would catch two that wrongly share an equivalence class.
    const unlimited = [...world.demands.values()].filter(({ parallelism }) => parallelism === undefined);
    expect(
      unlimited.flatMap((demand) => atOnce(fresh.forecast(demand, false))).filter(({ fits }) => fits === "now"),
    ).toEqual([]);
  };
  fc.assert(
    fc.property(history(rules), (changes) => void play(changes, check)),
    RUNS,
  );
});

it("decides the same whether or not it is asked questions", () => {
  const askQuestions = ({ scheduler, demands }) => {
    for (const demand of demands.values()) {
      scheduler.explain(demand.job);
      atOnce(scheduler.forecast(demand, false));
      atOnce(scheduler.prospects(demand, false));
    }
    // These calls take a snapshot, so they are made for only one demand.
    for (const demand of [...demands.values()].slice(-1)) {
      atOnce(scheduler.forecast(demand));
      atOnce(scheduler.survey());
      atOnce(scheduler.project());
      atOnce(scheduler.prospects(demand));
    }
  };
  const property = fc.property(history(true), (changes) => {
    expect(play(changes, askQuestions)).toEqual(play(changes, () => {}));
  });
  fc.assert(property, { ...RUNS, numRuns: Math.ceil(numRuns / 3) });
});
