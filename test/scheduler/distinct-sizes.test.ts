import { expect, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { seeded } from "../../src/simulator/random.ts";

const MINUTE = 60_000;
const CAPACITY = toAmounts({ cpu: 16, memory: "64Gi" });

function site(nodes) {
  const scheduler = new Scheduler();
  scheduler.setClusterOpen("c", true);
  for (let at = 0; at < nodes; at++) {
    scheduler.setNode({ cluster: "c", name: `n${at}`, capacity: CAPACITY, devices: [], labels: {}, schedulable: true });
  }
  return scheduler;
}

function demandOf(arrival, random, { minutes, tasks = 1 } = {}) {
  const size = { cpu: 1 + Math.floor(random() * 12), memory: `${1024 + Math.floor(random() * 40_000)}Mi` };
  return {
    job: `j${arrival}`,
    user: `u${arrival % 3}`,
    queue: `q${arrival % 5}`,
    priority: 0,
    arrival,
    timeLimitMs: minutes && minutes * MINUTE,
    clusters: ["c"],
    groups: [{ shape: { resources: toAmounts(size) }, waiting: tasks, together: tasks }],
  };
}

function settle(scheduler) {
  const outcome = { placements: [], passes: 0, looks: 0, longest: 0 };
  for (let isDone = false; !isDone; outcome.passes++) {
    const { placements, done, looks } = scheduler.pass(100);
    outcome.placements.push(...placements);
    outcome.looks += looks;
    outcome.longest = Math.max(outcome.longest, looks);
    isDone = done;
  }
  return outcome;
}

/** Counts, without the scheduler's search, whether the nodes that nobody has reserved have room for the job. */
function hasRoom(scheduler, nodes, { groups: [{ shape, waiting }] }) {
  let places = 0;
  for (let at = 0; at < nodes; at++) {
    if (scheduler.bookings("c", `n${at}`).reserved.length > 0) continue;
    const { used } = scheduler.nodeUsage("c", `n${at}`);
    const times = [...shape.resources].map(([name, need]) => (CAPACITY.get(name) - (used.get(name) ?? 0n)) / need);
    places += Math.min(...times.map(Number));
  }
  return places >= waiting;
}

test.each([1, 2, 3, 4])("leaves no job waiting that has room, as jobs end and are withdrawn (seed %i)", (seed) => {
  const [random, nodes] = [seeded(seed), 20];
  const scheduler = site(nodes);
  const [waiting, running] = [new Map(), []];
  let started = 0;
  for (let [step, arrival] = [0, 0]; step < 60; step++) {
    while (waiting.size < 150) {
      const demand = demandOf(arrival++, random, { minutes: 1 + random() * 100, tasks: random() < 0.3 ? 3 : 1 });
      waiting.set(demand.job, demand);
      scheduler.setDemand(demand);
    }
    settle(scheduler).placements.forEach(start);
    for (const job of [...waiting.keys()].filter(() => random() < 0.1)) {
      waiting.delete(job);
      scheduler.withdraw(job);
    }
    for (const allocation of running.splice(Math.floor(random() * running.length), 1)[0]) scheduler.release(allocation);
    settle(scheduler).placements.forEach(start);
    expect([...waiting.values()].filter((demand) => hasRoom(scheduler, nodes, demand))).toEqual([]);
  }
  expect(started).toBeGreaterThan(80);

  function start({ job, allocations }) {
    waiting.delete(job);
    running.push(allocations);
    started++;
  }
});

test("settles 8,000 jobs of distinct sizes in a few tries after an end, and stops in a long search", () => {
  const random = seeded(1);
  const scheduler = site(20);
  for (let arrival = 0; arrival < 8000; arrival++) scheduler.setDemand(demandOf(arrival, random, { minutes: 60 }));
  const first = settle(scheduler);
  expect(first.looks).toBeGreaterThan(7000);
  expect(first.longest).toBeLessThan(5500);

  expect(settle(scheduler)).toMatchObject({ passes: 1, placements: [] });
  scheduler.setTime(1);
  expect(settle(scheduler).looks).toBeLessThan(400);

  for (const { allocations } of first.placements.slice(0, 3)) scheduler.release(allocations[0]);
  const next = settle(scheduler);
  expect(next.placements.length).toBeGreaterThan(0);
  expect(next.passes).toBeLessThan(4);
});

test("tries the larger jobs once the one that stood for them is withdrawn", () => {
  const scheduler = site(1);
  const request = (arrival, cpu) => {
    const groups = [{ shape: { resources: toAmounts({ cpu }) }, waiting: 1, together: 1 }];
    scheduler.setDemand({
      job: `j${arrival}`,
      user: `u${Math.min(arrival, 2)}`,
      queue: `q${Math.min(arrival, 2)}`,
      priority: 0,
      arrival,
      clusters: ["c"],
      groups,
    });
  };
  request(0, 16);
  const [filler] = settle(scheduler).placements;
  for (let arrival = 1; arrival < 100; arrival++) request(arrival, `${10_000 + arrival}m`);
  expect(settle(scheduler).placements).toEqual([]);

  scheduler.withdraw("j1");
  scheduler.release(filler.allocations[0]);
  expect(settle(scheduler).placements.map(({ job }) => job)).toEqual(["j2"]);
});
