import fc from "fast-check";
import { expect, it } from "vitest";
import { lineage } from "../../src/model/queue-path.ts";
import { toAmounts } from "../../src/model/resources.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { policyOf } from "../../src/scheduler/policy.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { estimateOf } from "./estimates.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const RUNS = Number(process.env.MUSTER_PROPERTY_RUNS ?? 60);
const QUEUES = ["lab", "lab.a", "other"];
const MODELS = ["h100", "a100"];
const oneOf = fc.constantFrom;
const between = (min, max) => fc.integer({ min, max });

const budget = (whenSpent) =>
  fc.record({
    gpuHours: oneOf(0.5, 1, 3),
    period: oneOf("2h", "5h", "1d"),
    model: oneOf(undefined, undefined, ...MODELS),
    per: oneOf("queue", "user"),
    whenSpent,
  });
const site = (whenSpent) =>
  fc.tuple(
    ...QUEUES.map(() =>
      fc.record({ budgets: fc.array(budget(whenSpent), { maxLength: 2 }), min: oneOf({}, { gpu: 2 }) }),
    ),
  );
const job = fc.record({
  afterMs: oneOf(0, 7 * MINUTE + 1, HOUR, 4 * HOUR),
  queue: oneOf(...QUEUES),
  user: oneOf("ada", "bo"),
  gpu: oneOf(0, 0.25, 1, 1, 2),
  gpuModels: oneOf(undefined, undefined, ["h100"], MODELS),
  tasks: between(1, 2),
  isGang: fc.boolean(),
  priority: between(0, 1),
  timeLimitMs: oneOf(10 * MINUTE, 45 * MINUTE + 500, 3 * HOUR),
});
const jobs = fc.array(job, { minLength: 4, maxLength: 14, size: "max" });

/** Runs every task to its limit, passes only when told to, and keeps its own record of what was allocated when. */
class World {
  scheduler = new Scheduler();
  nowMs = 0;
  wakeAtMs = Infinity;
  spans = [];
  demands = new Map();
  starts = new Map();

  constructor(specs, gpusOfEachModel) {
    const specOf = (name) => specs[QUEUES.indexOf(name)];
    this.policies = new Map(QUEUES.map((name) => [name, policyOf(name, specOf)]));
    for (const policy of this.policies.values()) this.scheduler.setQueue(policy);
    this.scheduler.setClusterOpen("east", true);
    for (const model of MODELS) {
      const capacity = toAmounts({ cpu: 100, gpu: gpusOfEachModel });
      const devices = Array.from({ length: gpusOfEachModel }, (_, at) => ({ id: `${at}`, resource: "gpu", model }));
      this.scheduler.setNode({ cluster: "east", name: model, capacity, devices, labels: {}, schedulable: true });
    }
  }

  submit({ afterMs, gpu, gpuModels, tasks, isGang, ...terms }) {
    this.runUntil(this.nowMs + afterMs);
    const arrival = this.demands.size;
    const shape = { resources: toAmounts(gpu ? { cpu: 1, gpu } : { cpu: 1 }) };
    const groups = [{ shape, gpuModels: gpu ? gpuModels : undefined, waiting: tasks, together: isGang ? tasks : 0 }];
    const minimums = isGang ? [tasks] : undefined;
    this.demands.set(`${arrival}`, { ...terms, job: `${arrival}`, arrival, minimums, clusters: ["east"], groups });
    this.scheduler.setDemand(this.demands.get(`${arrival}`));
    this.#decide();
  }

  runUntil(endMs) {
    for (;;) {
      const running = this.spans.filter(({ isOver }) => !isOver);
      const nextMs = Math.min(this.wakeAtMs, ...running.map(({ toMs }) => toMs));
      if (nextMs === Infinity && endMs === Infinity) return;
      this.nowMs = Math.min(nextMs, endMs);
      this.scheduler.setTime(this.nowMs);
      if (nextMs > endMs) return;
      for (const span of running) if (span.toMs <= this.nowMs) this.#end(span);
      this.#decide();
    }
  }

  used(queue, { resource, per }, user, sinceMs) {
    const counted = this.spans.filter(
      ({ demand }) => lineage(demand.queue).includes(queue) && (per === "queue" || demand.user === user),
    );
    const hoursOf = ({ fromMs, toMs }) => Math.max(Math.min(toMs, this.nowMs) - Math.max(fromMs, sinceMs), 0) / HOUR;
    const gpusOf = ({ allocation }) => Number(allocation.shape.resources.get(resource) ?? 0n) / 1000;
    return counted.reduce((sum, span) => sum + gpusOf(span) * hoursOf(span), 0);
  }

  /** The budgets that these resources of a job would count against, and of which exactly a period's use is too much. */
  spentFor({ queue, user }, resources) {
    return lineage(queue).flatMap((name) =>
      this.policies.get(name).budgets.filter((budget) => {
        const used = this.used(name, budget, user, this.nowMs - budget.periodMs);
        return resources.has(budget.resource) && used > budget.gpuHours + 1e-9;
      }),
    );
  }

  #end(span) {
    Object.assign(span, { isOver: true, toMs: this.nowMs });
    this.scheduler.release(span.allocation);
  }

  #decide() {
    for (let isDone = false; !isDone; ) {
      const { placements, evictions, done, wakeAtMs = Infinity } = this.scheduler.pass(100);
      for (const allocation of placements.flatMap(({ allocations }) => allocations)) {
        const demand = this.demands.get(allocation.job);
        const spent = this.spentFor(demand, allocation.shape.resources);
        expect(spent.filter(({ whenSpent }) => whenSpent === "wait")).toEqual([]);
        this.spans.push({ allocation, demand, fromMs: this.nowMs, toMs: this.nowMs + demand.timeLimitMs });
        if (!this.starts.has(demand.job)) this.starts.set(demand.job, this.nowMs);
      }
      for (const eviction of evictions) this.#evict(eviction);
      expect(wakeAtMs).toBeGreaterThan(this.nowMs);
      [isDone, this.wakeAtMs] = [done && evictions.length === 0, wakeAtMs];
    }
  }

  #evict({ job, allocations, by }) {
    const [victim, preemptor] = [this.demands.get(job), this.demands.get(by)];
    expect(this.spentFor(preemptor, preemptor.groups[0].shape.resources)).toEqual([]);
    for (const span of this.spans) if (allocations.includes(span.allocation)) this.#end(span);
    const waiting = allocations.length + (this.scheduler.demandOf(job)?.groups[0].waiting ?? 0);
    this.scheduler.setDemand({ ...victim, groups: [{ ...victim.groups[0], waiting }] });
  }
}

it("starts nothing past a budget that waits, lets no borrower preempt, counts exactly, and runs all in the end", () => {
  const property = fc.property(site(oneOf("wait", "borrow")), jobs, (specs, all) => {
    const world = new World(specs, 4);
    for (const each of all) {
      world.submit(each);
      atOnce(world.scheduler.project());
      for (const [queue, { budgets }] of world.policies) {
        for (const [at, { sinceMs, holders }] of world.scheduler.budgetUsage(queue, 10).entries()) {
          for (const { user, usedHours } of holders)
            expect(usedHours).toBeCloseTo(world.used(queue, budgets[at], user, sinceMs), 9);
        }
      }
    }
    world.runUntil(Infinity);
    expect([...world.demands.keys()].filter((job) => world.scheduler.demandOf(job))).toEqual([]);
  });
  fc.assert(property, { numRuns: RUNS });
});

it("keeps the time that it gives a job over its budget", () => {
  let promises = 0;
  const property = fc.property(site(oneOf("wait")), jobs, (specs, all) => {
    const world = new World(specs, 64);
    for (const each of all) world.submit(each);
    const promised = [...world.demands.keys()]
      .filter((job) => world.scheduler.demandOf(job))
      .map((job) => {
        const { reason, message } = world.scheduler.explain(job);
        expect(reason).toBe("OverBudget");
        const saidMs = Date.parse(/can start at ([^,]+)/.exec(message)[1]);
        return { job, saidMs, estimatedMs: estimateOf(world.scheduler, job).atMs };
      });
    world.runUntil(Infinity);
    const firstMs = Math.min(...promised.map(({ job }) => world.starts.get(job)));
    for (const { job, saidMs, estimatedMs } of promised) {
      const startMs = world.starts.get(job);
      expect(estimatedMs).toBe(startMs);
      // The reason does not allow for other waiting jobs, which may start first and spend more.
      if (saidMs <= firstMs || startMs === firstMs) expect(saidMs).toBe(Math.ceil(startMs / 1000) * 1000);
      else expect(saidMs - 1000).toBeLessThan(startMs);
    }
    promises += promised.length;
  });
  fc.assert(property, { numRuns: RUNS });
  expect(promises).toBeGreaterThan(RUNS / 4);
});
