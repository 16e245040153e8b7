import fc from "fast-check";
import { expect, it } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { policyOf } from "../../src/scheduler/policy.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";

const LEAVES = ["lab.a", "lab.team.b", "lab.team.c", "other"];
const QUEUES = ["lab", "lab.team", ...LEAVES];
const GROUPS = ["spot", "firm"];
const NODE_CPU = 8;
const between = (min, max) => fc.integer({ min, max });

const priority = fc.option(fc.record({ offset: between(-1, 1), fence: fc.constantFrom(false, false, true) }), {
  nil: undefined,
});
const leaf = fc.record({
  priority,
  hasMin: fc.boolean(),
  keep: between(0, 2),
  lent: between(0, 3),
  reclaimable: fc.boolean(),
  spot: between(0, 8),
});
const site = fc.record({
  max: fc.option(between(8, 14), { nil: undefined }),
  priority,
  teamKeep: between(0, 4),
  leaves: fc.tuple(leaf, leaf, leaf, leaf),
});
const submit = fc.record({
  queue: fc.constantFrom(...LEAVES),
  cpu: between(1, 3),
  count: between(1, 3),
  priority: between(0, 1),
  timeLimitMs: fc.constantFrom(undefined, 1000, 5000),
});
const steps = fc.array(fc.oneof(submit, submit, fc.nat(20)), { maxLength: 40, size: "max" });

function specsOf({ max, priority, teamKeep, leaves }) {
  const cpu = (amount) => ({ cpu: `${amount}` });
  const nodes = (type) => ({ name: type, nodes: { matchLabels: { type } } });
  const ofLeaves = leaves.map(({ priority, hasMin, keep, lent, reclaimable, spot }, at) => [
    LEAVES[at],
    {
      priority,
      min: hasMin ? cpu(keep + lent) : undefined,
      keep: cpu(hasMin ? keep : 0),
      reclaimable,
      nodeGroups: [{ ...nodes("spot"), max: cpu(spot) }, nodes("firm")],
    },
  ]);
  const team = { min: cpu(10), keep: cpu(teamKeep) };
  return new Map([["lab", { priority, max: max && cpu(max) }], ["lab.team", team], ...ofLeaves]);
}

/** Keeps its own plain record of a scheduler's work, to check each decision against. */
class World {
  scheduler = new Scheduler();
  waiting = new Map();
  running = new Map();
  arrivals = 0;

  constructor(readonly specs) {
    this.scheduler.setClusterOpen("east", true);
    for (const type of GROUPS) {
      const capacity = toAmounts({ cpu: NODE_CPU });
      this.scheduler.setNode({
        cluster: "east",
        name: type,
        capacity,
        devices: [],
        labels: { type },
        schedulable: true,
      });
    }
    for (const name of QUEUES) this.scheduler.setQueue(policyOf(name, (each) => specs.get(each)));
  }

  submit({ cpu, count, ...terms }) {
    const groups = [{ shape: { resources: toAmounts({ cpu }) }, waiting: count, together: count }];
    const arrival = this.arrivals++;
    this.ask({
      ...terms,
      job: `j${arrival}`,
      arrival,
      clusters: ["east"],
      minimums: [count],
      groups,
      cpu: cpu * count,
    });
  }

  ask(demand) {
    this.waiting.set(demand.job, demand);
    this.scheduler.setDemand(demand);
  }

  end(job) {
    const { allocations, demand } = this.running.get(job);
    for (const allocation of allocations) this.scheduler.release(allocation);
    this.running.delete(job);
    return demand;
  }

  used(queue, node?) {
    return [...this.running.values()]
      .filter(
        ({ demand, allocations }) => demand.queue === queue && (node ?? allocations[0].node) === allocations[0].node,
      )
      .reduce((sum, { demand }) => sum + demand.cpu, 0);
  }

  /** What a queue takes from the one above it: what it uses, or what it keeps if that is more. */
  taken(queue) {
    const children = QUEUES.filter((each) => each.split(".").slice(0, -1).join(".") === queue);
    const below = children.reduce((sum, child) => sum + this.taken(child), this.used(queue));
    return Math.max(below, Number(this.specs.get(queue)?.keep?.cpu ?? 0));
  }

  settle() {
    for (let passes = 0, isDone = false; !isDone; passes++) {
      expect(passes).toBeLessThan(500);
      const { placements, evictions, done } = this.scheduler.pass(1);
      for (const { job, allocations } of placements) {
        this.running.set(job, { demand: this.waiting.get(job), allocations });
        this.waiting.delete(job);
        expect(new Set(allocations.map(({ node }) => node)).size).toBe(1);
      }
      this.expectWithinLimits();
      for (const { job, cause, by } of evictions) {
        const demand = this.end(job);
        const { reclaimable, min } = this.specs.get(demand.queue);
        if (this.waiting.get(by).queue !== demand.queue) {
          expect(reclaimable).toBe(true);
          if (cause === "priority") expect(min).toBeUndefined();
        }
        this.ask(demand);
      }
      isDone = done && evictions.length === 0;
    }
  }

  expectWithinLimits() {
    expect(this.taken("lab")).toBeLessThanOrEqual(Number(this.specs.get("lab").max?.cpu ?? Infinity));
    const isKeptOfNodes = !this.specs.get("lab").max || this.specs.get("other").keep.cpu !== "0";
    if (isKeptOfNodes) expect(this.taken("")).toBeLessThanOrEqual(GROUPS.length * NODE_CPU);
    for (const queue of LEAVES) {
      expect(this.used(queue, "spot")).toBeLessThanOrEqual(Number(this.specs.get(queue).nodeGroups[0].max.cpu));
      expect(this.scheduler.queueUsage(queue).used.get("cpu in spot") ?? 0n).toBe(
        BigInt(this.used(queue, "spot") * 1000),
      );
    }
  }
}

it("lends nothing that is kept, reclaims from no protected queue, and in the end runs all that can run", () => {
  const property = fc.property(site, steps, (chosen, history) => {
    const world = new World(specsOf(chosen));
    for (const step of history) {
      if (typeof step !== "number") world.submit(step);
      else if (world.running.size > 0) world.end([...world.running.keys()][step % world.running.size]);
      world.settle();
    }
    while (world.running.size > 0) {
      world.end([...world.running.keys()][0]);
      world.settle();
    }
    for (const demand of world.waiting.values()) expect(world.scheduler.impossible(demand)).toBeDefined();
  });
  fc.assert(property, { numRuns: Number(process.env.MUSTER_PROPERTY_RUNS ?? 100) });
});
