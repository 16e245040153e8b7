// Reservations and preemption under random workloads, on simulated time.
import assert from "node:assert/strict";
import fc from "fast-check";
import { expect, it } from "vitest";
import { addTo, covers } from "../../src/model/resources.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { estimateOf } from "./estimates.ts";

const QUEUES = ["a", "a.x", "a.y", "b", "c"];
const numRuns = Number(process.env.MUSTER_PROPERTY_RUNS ?? 1000);

// This seed has two jobs that are each ahead under a different limit, and a user who is busy in a queue below.
const seed = Number(process.env.MUSTER_SEED ?? 78);

const oneOf = fc.constantFrom;
const amounts = (all) => new Map(Object.entries(all).flatMap(([name, n]) => (n ? [[name, BigInt(n) * 1000n]] : [])));
const anyNodes = fc.array(fc.record({ cpu: oneOf(4, 8), gpu: oneOf(0, 4) }), { minLength: 1, maxLength: 3 });
const anyJob = fc.record({
  queue: oneOf(...QUEUES),
  user: oneOf("ada", "bob"),
  priority: oneOf(0, 0, 1, 2),
  cpu: oneOf(1, 1, 2, 4),
  gpu: oneOf(0, 0, 1),
  tasks: oneOf(1, 1, 2, 3),
  kind: oneOf("gang", "array", "elastic"),
  timeLimitMs: oneOf(undefined, 5000, 20_000),
});
const anyPolicies = fc.tuple(
  ...QUEUES.map((name) =>
    fc.record({
      name: fc.constant(name),
      min: fc.record({ cpu: oneOf(0, 2, 4), gpu: oneOf(0, 0, 2) }).map(amounts),
      max: fc.record({ cpu: oneOf(0, 0, 6, 10) }).map(amounts),
      weight: oneOf(1, 2),
    }),
  ),
);

/** Runs jobs on a scheduler as control does: victims end at once, and ask again. */
class Site {
  readonly scheduler = new Scheduler({ halfLifeMs: 60_000 });
  readonly jobs = new Map();
  readonly allocations = new Map();
  evictions = 0;
  nowMs = 0;

  constructor(nodes, policies) {
    this.nodes = nodes.map((node, at) => ({
      cluster: "east",
      name: `n${at}`,
      capacity: amounts(node),
      devices: Array.from({ length: node.gpu }, (_, id) => ({ id: `${id}`, resource: "gpu" })),
      labels: {},
      schedulable: true,
    }));
    this.policies = policies;
    this.scheduler.setClusterOpen("east", true);
    for (const node of this.nodes) this.scheduler.setNode(node);
    for (const policy of policies) this.scheduler.setQueue(policy);
  }

  demandFor({ cpu, gpu, tasks, kind, ...rest }) {
    const together = { gang: tasks, array: 0, elastic: 1 }[kind];
    return {
      ...rest,
      job: `j${this.jobs.size}`,
      arrival: this.jobs.size,
      clusters: ["east"],
      minimums: together ? [together] : undefined,
      isElastic: kind === "elastic" && tasks > 1,
      groups: [{ shape: { resources: amounts({ cpu, gpu }) }, waiting: tasks, together }],
    };
  }

  /** Returns undefined if the job could never start. */
  submit(job) {
    const demand = this.demandFor(job);
    if (this.scheduler.impossible(demand)) return undefined;
    this.jobs.set(demand.job, { demand, hasStarted: false });
    this.scheduler.setDemand(demand);
    return this.jobs.get(demand.job);
  }

  release(allocation) {
    this.allocations.delete(allocation);
    this.scheduler.release(allocation);
  }

  settle() {
    let owed: string | undefined;
    for (let passes = 0, done = false; !done; passes++) {
      assert(passes < 300, "steady demand must come to rest");
      const decisions = this.scheduler.pass(Number.POSITIVE_INFINITY);
      for (const { job, allocations } of decisions.placements) {
        this.jobs.get(job).hasStarted = true;
        for (const allocation of allocations) this.allocations.set(allocation, this.nowMs);
      }
      if (owed)
        expect(
          decisions.placements.map(({ job }) => job),
          "an eviction must lead to its placement",
        ).toContain(owed);
      this.#checkLimits();
      owed = decisions.evictions[0]?.by;
      for (const eviction of decisions.evictions) this.#evict(eviction);
      done = decisions.done;
    }
  }

  #evict({ job, allocations, whole, by, cause }) {
    const [{ demand }, { demand: winner }] = [this.jobs.get(job), this.jobs.get(by)];
    expect(cause === "priority").toBe(demand.queue === winner.queue);
    if (cause === "priority") expect(demand.priority).toBeLessThan(winner.priority);
    this.evictions++;
    const waiting = this.scheduler.demandOf(job)?.groups[0].waiting ?? 0;
    for (const allocation of allocations) this.release(allocation);
    const left = [...this.allocations.keys()].filter((allocation) => allocation.job === job).length;
    if (whole) expect(left).toBe(0);
    else expect(left).toBeGreaterThanOrEqual(demand.minimums?.[0] ?? 0);
    const groups = [{ ...demand.groups[0], waiting: waiting + allocations.length, together: 0 }];
    this.scheduler.setDemand(whole ? demand : { ...demand, groups });
  }

  /** This runs millions of times, where `expect` would take as long as the scheduler. */
  #checkLimits() {
    const sum = (chosen) => {
      const total = new Map();
      for (const allocation of this.allocations.keys())
        if (chosen(allocation)) addTo(total, allocation.shape.resources);
      return total;
    };
    for (const { name, capacity } of this.nodes)
      assert(
        covers(
          capacity,
          sum(({ node }) => node === name),
        ),
        `node ${name} is overfilled`,
      );
    for (const { name, max } of this.policies) {
      const used = sum(({ queue }) => `${queue}.`.startsWith(`${name}.`));
      assert.deepEqual(this.scheduler.queueUsage(name).used, used);
      for (const [resource, most] of max) assert((used.get(resource) ?? 0n) <= most, `${name} is over its max`);
    }
  }

  /** A second passes. Each task ends after `runMs`. */
  tick(runMs) {
    this.nowMs += 1000;
    this.scheduler.setTime(this.nowMs);
    for (const [allocation, startedMs] of this.allocations)
      if (this.nowMs - startedMs >= runMs(allocation)) this.release(allocation);
    this.settle();
  }
}

const runMs = ({ job }) => 2000 + (Number(job.slice(1)) % 4) * 1000;

it("keeps to limits, evicts only for a placement, and comes to rest", () => {
  let evictions = 0;
  const property = fc.property(
    anyNodes,
    anyPolicies,
    fc.array(anyJob, { maxLength: 25, size: "max" }),
    (nodes, policies, jobs) => {
      const site = new Site(nodes, policies);
      for (const job of jobs) {
        site.submit(job);
        site.tick(() => Number.POSITIVE_INFINITY);
      }
      const before = site.evictions;
      for (let second = 0; second < 5; second++) site.tick(() => Number.POSITIVE_INFINITY);
      expect(site.evictions, "evictions with nothing new").toBe(before);
      evictions += before;
      for (let second = 0; second < 1000 && site.allocations.size > 0; second++) site.tick(runMs);
      expect([...site.jobs.keys()].filter((job) => site.scheduler.demandOf(job))).toEqual([]);
    },
  );
  fc.assert(property, { numRuns, seed });
  expect(evictions).toBeGreaterThan(numRuns / 2);
});

it("lets no job be overtaken for ever by an endless stream of equal priority", () => {
  const streams = fc.array(anyJob, { minLength: 1, maxLength: 3 });
  const property = fc.property(anyNodes, anyPolicies, streams, anyJob, (nodes, policies, kinds, large) => {
    const site = new Site(
      nodes,
      policies.map((policy) => ({ ...policy, min: new Map() })),
    );
    const waiting = () => [...site.jobs.values()].filter(({ hasStarted }) => !hasStarted).length;
    const flow = () => {
      for (const kind of waiting() < 12 ? kinds : []) site.submit({ ...kind, priority: 0 });
      site.tick(runMs);
    };
    for (let second = 0; second < 10; second++) flow();
    const job = site.submit({ ...large, kind: "gang", cpu: 4, priority: 0 });
    for (let second = 0; second < 600 && job && !job.hasStarted; second++) flow();
    expect(job?.hasStarted ?? true).toBe(true);
  });
  fc.assert(property, { numRuns, seed });
});

it("starts a job no later than its reservation said, if nothing more urgent comes", () => {
  const property = fc.property(anyNodes, fc.array(anyJob, { maxLength: 25, size: "max" }), (nodes, jobs) => {
    const site = new Site(nodes, []);
    const promised = new Map();
    const watch = () => {
      site.tick(runMs);
      atOnce(site.scheduler.project());
      for (const [id, { hasStarted }] of site.jobs) {
        if (hasStarted) continue;
        const { atMs, isReserved } = site.scheduler.estimate(id);
        expect(site.nowMs).toBeLessThan(promised.get(id) ?? Number.POSITIVE_INFINITY);
        if (isReserved && !promised.has(id)) promised.set(id, atMs);
      }
    };
    for (const job of jobs) {
      site.submit({ ...job, kind: "gang", priority: 0, timeLimitMs: job.timeLimitMs ?? 9000 });
      watch();
    }
    while (site.allocations.size > 0) watch();
  });
  fc.assert(property, { numRuns, seed });
});

const anyTimedJobs = fc.array(
  anyJob.map((job) => ({ ...job, kind: "gang", timeLimitMs: job.timeLimitMs ?? 9000 })),
  { maxLength: 12, size: "max" },
);
const toItsLimit = (site) => (allocation) => site.jobs.get(allocation.job).demand.timeLimitMs;

it("says in a dry run that a job would start now just when it then does", () => {
  const property = fc.property(anyNodes, anyPolicies, anyTimedJobs, (nodes, policies, jobs) => {
    const site = new Site(nodes, policies);
    for (const job of jobs) {
      const [{ fits }] = atOnce(site.scheduler.forecast(site.demandFor(job)));
      const before = site.evictions;
      const submitted = site.submit(job);
      site.settle();
      if (site.evictions === before) expect(submitted?.hasStarted ?? false).toBe(fits === "now");
      site.tick(toItsLimit(site));
    }
  });
  fc.assert(property, { numRuns: Math.ceil(numRuns / 10), seed });
});

it("starts nearly every job when it said, if tasks run to their limits and nothing more comes", () => {
  const verdicts = [];
  const property = fc.property(anyNodes, anyPolicies, anyTimedJobs, (nodes, policies, jobs) => {
    const site = new Site(nodes, policies);
    for (const job of jobs) {
      site.submit(job);
      site.tick(toItsLimit(site));
    }
    const waiting = [...site.jobs].filter(([, { hasStarted }]) => !hasStarted);
    const said = new Map(waiting.map(([id]) => [id, estimateOf(site.scheduler, id).atMs]));
    const started = new Map();
    while (site.allocations.size > 0) {
      site.tick(toItsLimit(site));
      for (const [id, { hasStarted }] of waiting) if (hasStarted && !started.has(id)) started.set(id, site.nowMs);
    }
    for (const [id, atMs] of said) verdicts.push(atMs === started.get(id));
  });
  fc.assert(property, { numRuns: Math.ceil(numRuns / 10), seed });
  // The snapshot has not learnt the same packing, and may break a tie between shares otherwise.
  expect(verdicts.filter(Boolean).length).toBeGreaterThan(0.9 * verdicts.length);
});
