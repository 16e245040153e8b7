import { describe, expect, it } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { atOnce } from "../../src/runtime/steps.ts";
import { RunHistory } from "../../src/scheduler/running/run-history.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { seeded } from "../../src/simulator/random.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
/** More jobs than are played forward. */
const LONG = 3200;

/** Nodes of 8 cpus, on which every task runs to its time limit. */
class Site {
  readonly scheduler = new Scheduler();
  readonly starts = new Map<string, number>();
  #running = [];
  #limits = new Map<string, number>();
  #nowMs = 0;

  constructor(nodes: number, queues = {}) {
    this.scheduler.setClusterOpen("c", true);
    for (let at = 0; at < nodes; at++) {
      const spec = { cluster: "c", name: `n${at}`, capacity: toAmounts({ cpu: 8 }), devices: [], schedulable: true };
      this.scheduler.setNode({ ...spec, labels: { half: `${at % 2}` } });
    }
    for (const [name, { max, weight = 1 }] of Object.entries(queues)) {
      this.scheduler.setQueue({ name, min: new Map(), max: toAmounts(max), weight });
    }
  }

  demand({ cpu = 8, rules, ...terms } = {}) {
    const arrival = this.#limits.size;
    const groups = [{ shape: { resources: toAmounts({ cpu }), rules }, waiting: 1, together: 1 }];
    const usual = { queue: "q", priority: 0, timeLimitMs: HOUR, minimums: [1], clusters: ["c"] };
    return { ...usual, job: `j${arrival}`, arrival, groups, ...terms };
  }

  submit(count: number, fields = () => ({})): string[] {
    return Array.from({ length: count }, (_, at) => {
      const demand = this.demand(fields(at));
      this.#limits.set(demand.job, demand.timeLimitMs);
      this.scheduler.setDemand(demand);
      return demand.job;
    });
  }

  pass() {
    for (let isDone = false; !isDone; ) {
      const { placements, done } = this.scheduler.pass(1000);
      for (const { job, allocations } of placements) {
        this.starts.set(job, this.#nowMs);
        this.#running.push({ allocation: allocations[0], endMs: this.#nowMs + this.#limits.get(job) });
      }
      isDone = done;
    }
  }

  /** Goes on to the next end, and says whether there was one. */
  step(): boolean {
    if (this.#running.length === 0) return false;
    this.#nowMs = Math.min(...this.#running.map(({ endMs }) => endMs));
    this.scheduler.setTime(this.#nowMs);
    for (const { allocation, endMs } of this.#running) if (endMs === this.#nowMs) this.scheduler.release(allocation);
    this.#running = this.#running.filter(({ endMs }) => endMs > this.#nowMs);
    this.pass();
    return true;
  }
}

describe("with a backlog that is too long to play", () => {
  const pick =
    (...choices) =>
    (at) =>
      choices[at % choices.length];
  const random = seeded(1);
  it.each([
    ["jobs of one kind", {}, () => ({}), 0],
    ["two priorities", {}, pick({}, { priority: 1 }), 0],
    ["users with more and less work", {}, pick({ user: "a" }, { user: "a" }, { user: "a" }, { user: "b" }), 0.05],
    ["queues with weights", { heavy: { weight: 3 } }, pick({ queue: "heavy" }, {}), 0.05],
    ["a user for each job", {}, (at) => ({ user: `u${at}` }), 0],
    ["500 queues that are level", {}, (at) => ({ queue: `q${at % 500}` }), 0.02],
    ["a queue with a max", { q: { max: { cpu: 200 } } }, () => ({}), 0],
    ["jobs for half of the nodes", {}, () => ({ rules: { nodeSelector: { half: "0" } } }), 0],
    [
      "many sizes and lengths",
      {},
      (at) => ({
        queue: `q${at % 7}`,
        cpu: 2 ** Math.floor(4 * random()),
        timeLimitMs: 10 * MINUTE * Math.ceil(12 * random()),
      }),
      0.1,
    ],
  ])("estimates come near the real starts of %s", (_, queues, fields, mostError) => {
    const site = new Site(40, queues);
    const jobs = site.submit(LONG, fields);
    site.pass();
    atOnce(site.scheduler.survey());
    atOnce(site.scheduler.project());
    const asked = jobs.filter((job, at) => at % 31 === 0 && !site.starts.has(job));
    const estimates = asked.map((job) => site.scheduler.estimate(job));
    while (site.step());
    const errors = asked
      .map((job, at) => Math.abs(estimates[at].atMs / site.starts.get(job) - 1))
      .sort((a, b) => a - b);
    expect(estimates.filter(({ isRough }) => isRough).length).toBeGreaterThan(90);
    expect(errors[Math.floor(errors.length * (mostError > 0 ? 0.5 : 0.99))]).toBeLessThanOrEqual(mostError);
  });

  it("a job that came after the survey is put in its place, and one that need not wait is told so", () => {
    const site = new Site(40);
    site.submit(LONG, () => ({ cpu: 7, user: "busy" }));
    site.pass();
    atOnce(site.scheduler.survey());
    const [last, light, nowhere] = site.submit(3, pick({ user: "busy" }, { user: "light" }, { clusters: ["closed"] }));
    expect(site.scheduler.estimate(last)).toMatchObject({ atMs: 80 * HOUR, isRough: true });
    expect(site.scheduler.estimate(light).atMs).toBe(HOUR);
    expect(site.scheduler.estimate(nowhere)).toMatchObject({ atMs: undefined, unknown: "noEnd" });
    const tried = (fields) => atOnce(site.scheduler.prospects(site.demand({ user: "busy", ...fields })));
    expect(tried({ cpu: 1 }).estimate.atMs).toBe(0);
    expect(tried({ priority: 1 })).toMatchObject({
      estimate: { atMs: 0 },
      inTheWay: { count: 1 },
      ahead: { count: 0 },
    });
  });
});

it("decides the same, and projects from where it began, though it goes on at every pause of the work", () => {
  const [asked, unasked] = [new Site(10), new Site(10)];
  const jobs = [asked, unasked].map((site) => {
    const ids = site.submit(150, (at) => ({ cpu: 1 + (at % 8), timeLimitMs: MINUTE * (600 + at) }));
    site.pass();
    return ids;
  })[0];
  const works = [asked.scheduler.project(), asked.scheduler.survey(), asked.scheduler.prospects(asked.demand())];
  for (let steps = 0; works.filter((work) => !work.next().done).length > 0; steps++) if (steps < 20) asked.step();
  for (let steps = 0; steps < 20; steps++) unasked.step();
  expect(asked.starts).toEqual(unasked.starts);
  expect(asked.scheduler.estimate(jobs.findLast((job) => !asked.starts.has(job))).atMs).toBeGreaterThan(600 * MINUTE);
});

describe("learnt run times", () => {
  const shape = { resources: toAmounts({ cpu: 1 }) };
  const terms = (fields) => ({ job: "j", queue: "q", priority: 0, arrival: 0, user: "ann", ...fields });

  it.each([
    ["its name, but for digits", { name: "train-7" }, 0, 5 * HOUR],
    ["another name", { name: "test-7" }, 0, MINUTE],
    ["a job that is a little late", { name: "train-7", timeLimitMs: 99 * HOUR }, 6 * HOUR, 7.5 * HOUR],
    ["a job that has far outlived all like it", { name: "train-7" }, 50 * HOUR, 100 * HOUR],
    ["a limit that is sooner", { name: "train-7", timeLimitMs: 2 * HOUR }, 0, 2 * HOUR],
    ["a service", { name: "train-7", endless: true }, 0, Infinity],
  ])("go by %s", (_, fields, ranMs, likelyMs) => {
    const history = new RunHistory();
    for (let at = 0; at < 4; at++) {
      history.learn(terms({ name: `train-${at}` }), shape, 5 * HOUR);
      history.learn(terms({ name: `test-${at}` }), shape, MINUTE);
    }
    expect(history.likelyMs(terms(fields), shape, ranMs)).toBe(likelyMs);
  });

  it("are bounded for each user and in users, and an array does not push out all else", () => {
    const history = new RunHistory();
    for (let at = 0; at < 100; at++) history.learn(terms({ timeLimitMs: at + 1 }), shape, 1);
    for (let at = 0; at < 1000; at++) history.learn(terms({ name: "array" }), shape, 1);
    const [{ runs }] = history.takeChanged();
    expect([runs.length, runs.filter(({ name }) => name === "array").length]).toEqual([48, 12]);
    for (let at = 0; at < 2000; at++) history.learn(terms({ user: `user${at}` }), shape, 1);
    expect(history.takeChanged().filter((user) => user.runs.length === 0)).toEqual([{ user: "ann", runs: [] }]);
  });
});
