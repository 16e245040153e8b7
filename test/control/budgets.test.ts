import { expect, onTestFinished, test } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { History } from "../../src/store/history.ts";
import { ADA, job, Rig } from "./rig.ts";
import { SimulatedCluster } from "./simulated-cluster.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const gpus = (gpu, fields = {}) => ({ queue: "lab", group: { resources: { gpu } }, ...fields });

class Hosting extends SimulatedCluster {
  override connect() {
    return { ...super.connect(), hostSwarm: async ({ size }) => ({ addresses: new Array(size).fill("member.sim") }) };
  }
}

/** One node with four H100s, and the queue `lab`. */
async function site(...budgets: object[]) {
  const muster = new Rig();
  onTestFinished(() => muster.database.destroy());
  await muster.restart();
  const node = { name: "n", capacity: { cpu: 16 }, gpus: [0, 1, 2, 3].map((id) => ({ id: `${id}`, model: "H100" })) };
  muster.clusters.set("east", new Hosting(muster.clock, [node]));
  await muster.addCluster("east", []);
  await muster.queue("lab", { budgets });
  const budget = (at = 0) => muster.control.reads.queue("lab").status.budgets[at];
  const reported = async (since) => (await muster.control.insights.usage(ADA, { since, queue: "lab" })).total.gpuHours;
  return { muster, budget, reported };
}

test("a job waits with its time, which every view agrees on, and starts then by itself after a crash", async () => {
  const { muster, budget, reported } = await site({ gpuHours: 4, period: "12h" });
  await muster.submit("first", gpus(4, { timeLimit: "2h" }));
  await muster.clock.advance(90 * MINUTE);
  await muster.submit("held", gpus(1));
  await muster.submit("plain", { queue: "lab" });
  const availableAt = "2030-01-01T13:01:00.000Z";
  const message = expect.stringContaining(
    "lab has used 6 of a budget of 4 GPU-hours in 12h, so it can start at 2030-01-01T13:01:00Z",
  );
  for (const _ of ["before", "after"]) {
    expect(budget()).toMatchObject({ usedGpuHours: 6, leftGpuHours: 0, spent: true, availableAt });
    expect(await reported(budget().since)).toBe(6);
    const waiting = { reason: "OverBudget", message, estimatedStartAt: availableAt };
    expect(await muster.status("held")).toMatchObject(waiting);
    expect(await muster.control.reads.explain(ADA, "held")).toMatchObject(waiting);
    expect(await muster.states("first", "plain")).toEqual(["Running", "Running"]);
    await muster.restart();
  }
  await muster.clock.advance(Date.parse(availableAt) - muster.clock.now() - 1);
  expect(await muster.states("first", "held")).toEqual(["Failed", "Accepted"]);
  await muster.clock.advance(1);
  expect(await muster.states("held")).toEqual(["Running"]);
});

test("a task that ended while the server was away counts only until its end", async () => {
  const { muster, budget } = await site({ gpuHours: 3, period: "1d" });
  await muster.submit("first", gpus(2));
  await muster.clock.advance(HOUR);
  muster.cluster.setReachable(false);
  await muster.restart();
  muster.cluster.runs.get(muster.running("first")[0].id).end = { exitCode: 0, atMs: muster.clock.now() };
  await muster.submit("next", gpus(1));
  await muster.clock.advance(HOUR);
  expect(budget()).toMatchObject({ usedGpuHours: 4, spent: true });
  muster.cluster.setReachable(true);
  await muster.restart();
  expect(budget()).toMatchObject({ usedGpuHours: 2, spent: false });
  expect(await muster.states("first", "next")).toEqual(["Completed", "Running"]);
});

test("a budget that is added or lengthened counts the past, even of jobs that were deleted or have expired", async () => {
  const { muster, budget } = await site();
  muster.retentionMs = HOUR;
  await muster.restart();
  await muster.submit("deleted", gpus(1));
  await muster.submitAll([job("expired", gpus(2))], { ...ADA, user: "bo" });
  await muster.submit("running", gpus(1));
  await muster.clock.advance(2 * HOUR);
  await muster.finish("deleted");
  await muster.finish("expired");
  await muster.act("deleteJob", "deleted");
  await muster.clock.advance(4 * HOUR);
  expect((await muster.control.reads.jobs(ADA, { allUsers: true, limit: 10 })).items).toHaveLength(1);

  await muster.queue("lab", { budgets: [{ gpuHours: 7, period: "5h", per: "user", model: "h100" }] });
  expect(budget().users).toEqual([
    { user: "ada", usedGpuHours: 6, leftGpuHours: 1, spent: false },
    { user: "bo", usedGpuHours: 2, leftGpuHours: 5, spent: false },
  ]);
  await muster.queue("lab", { budgets: [{ gpuHours: 7, period: "1d", per: "user", model: "h100" }] });
  expect(budget().users.map(({ usedGpuHours }) => usedGpuHours)).toEqual([8, 4]);
  await muster.submit("mine", gpus(1));
  await muster.submitAll([job("theirs", gpus(1))], { ...ADA, user: "bo" });
  expect((await muster.status("mine")).reason).toBe("OverBudget");
  expect(muster.running("theirs")).toHaveLength(1);
});

test("no GPU work starts until the past has been read, and a task that ends meanwhile counts once", async () => {
  const { muster, budget } = await site({ gpuHours: 10, period: "1d", whenSpent: "borrow" });
  await muster.submit("early", gpus(1));
  await muster.submit("late", gpus(1));
  await muster.clock.advance(HOUR);
  await muster.finish("early");
  await muster.clock.advance(2000);

  const { gpuUse } = History.prototype;
  onTestFinished(() => void Object.assign(History.prototype, { gpuUse }));
  History.prototype.gpuUse = () => Promise.reject(new Error("the database is away"));
  await muster.restart();
  await muster.submit("next", gpus(1));
  await muster.clock.advance(HOUR - 2000);
  await muster.finish("late");
  expect(budget()).toEqual({ since: expect.any(String) });
  expect(await muster.status("next")).toMatchObject({
    reason: "OverBudget",
    message: expect.stringContaining("being read"),
  });

  History.prototype.gpuUse = gpuUse;
  await muster.clock.advance(20_000);
  expect(await muster.states("next")).toEqual(["Running"]);
  expect(budget().usedGpuHours).toBeCloseTo(3, 1);
});

test("past a budget that lends, work gives way to anyone and is told why, after a crash too", async () => {
  const { muster } = await site({ gpuHours: 1, period: "1d", whenSpent: "borrow" });
  await muster.submit("borrower", gpus(4));
  await muster.clock.advance(HOUR);
  await muster.restart();
  await muster.submitAll([job("other", gpus(1, { queue: "default" }))], { ...ADA, user: "bo" });
  expect(muster.running("other")).toHaveLength(1);
  expect((await muster.status("borrower")).message).toMatch(
    /over its budget and ran as a borrower; .* only borrow GPUs until/,
  );
  await muster.finish("other");
  expect(await muster.states("borrower")).toEqual(["Running"]);
});

test("a swarm's members count, and one more waits", async () => {
  const { muster, budget } = await site({ gpuHours: 1, period: "1d" });
  const template = { command: ["serve"], resources: { gpu: 1 } };
  const swarm = (replicas) => ({ kind: "Swarm", metadata: { name: "s" }, spec: { queue: "lab", replicas, template } });
  await muster.apply(swarm(2));
  await muster.clock.advance(HOUR);
  await muster.apply(swarm(3));
  expect(budget()).toMatchObject({ usedGpuHours: 2, spent: true });
  expect(muster.cluster.running).toHaveLength(2);
});

test("pods that others made count for their namespace, however often they are charged anew", async () => {
  const { muster, budget } = await site({ gpuHours: 1, period: "1d", per: "user", model: "a100" });
  const podOf = (id) => {
    const owningJob = { key: id, name: id, kind: "Pod", queue: "lab", priority: 0, person: { user: "cy", groups: [] } };
    return { id, name: id, namespace: "ns", needs: { resources: toAmounts({ gpu: 1 }) }, owningJob };
  };
  const pods = new Map([["p", podOf("p")]]);
  let report: (observation: object) => void;
  const see = (pod) => {
    pods.set(pod.id, pod);
    report({ type: "pod", pod });
  };
  const executor = {
    register: async () => {},
    async watch(listener) {
      report = listener;
      report({ type: "node", node: { name: "k", gpus: ["0", "1"].map((id) => ({ id, model: "a100" })) } });
      for (const pod of pods.values()) see(pod);
    },
    bind: async (id, node) => see({ ...pods.get(id.id ?? id), node }),
    close: async () => {},
  };
  muster.clusters.set("west", { connect: () => executor, running: [] });
  await muster.addCluster("west", []);
  await muster.clock.advance(HOUR);
  see({ ...pods.get("p"), needs: podOf("p").needs, startedAtMs: muster.clock.now() });
  await muster.clock.advance(HOUR);
  await muster.restart();
  see(podOf("q"));
  await muster.clock.advance();
  expect(budget().users).toMatchObject([{ user: "namespace:ns", usedGpuHours: 2, spent: true }]);
  expect((await muster.status("q")).reason).toBe("OverBudget");
});

test("through crashes at any moment, a budget says what the usage report does", async () => {
  const { muster, budget, reported } = await site({ gpuHours: 9, period: "6h" });
  for (let round = 1; round <= 24; round++) {
    await muster.submit(`j${round}`, gpus([1, 3, 2][round % 3], { timeLimit: `${20 + ((round * 37) % 100)}m` }));
    await muster.clock.advance(((round * 53) % 60) * MINUTE + round);
    // An end that has been heard is lost with the server, unless its commit was made.
    if (round % 4 === 0) for (const { id } of muster.cluster.running.slice(0, 1)) muster.cluster.end(id);
    if (round % 2 === 0) await muster.restart();
    expect(budget().usedGpuHours, `round ${round}`).toBeCloseTo(await reported(budget().since), 5);
  }
});

test("a budget of nothing rejects GPU work, and a budget that is wrong is refused", async () => {
  const { muster } = await site({ gpuHours: 0, period: "1d" });
  expect((await muster.submit("j", gpus(1))).status).toMatchObject({
    state: "Rejected",
    message: "j can never start: queue lab has a budget of 0 GPU-hours in 1d. Try another queue.",
  });
  const check =
    (...budgets) =>
    () =>
      validateManifest({ kind: "Queue", metadata: { name: "q" }, spec: { budgets } });
  expect(check({ gpuHours: 1, period: "30s" })).toThrow("must be from 1m to 366d");
  expect(check({ gpuHours: 1, period: 7 })).toThrow("has no unit");
  expect(check({ gpuHours: -1, period: "1d" })).toThrow("gpuHours");
  expect(check({ gpuHours: 1, period: "1d" }, { gpuHours: 2, period: "24h" })).toThrow("differ only in gpuHours");
});
