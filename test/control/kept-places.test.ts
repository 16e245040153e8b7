import { describe, expect, onTestFinished, test } from "vitest";
import { History } from "../../src/store/history.ts";
import { ADA, job, rig } from "./rig.ts";

const MINUTE = 60_000;
const BOB = { ...ADA, user: "bob" };

/**
 * Ada's `large` is next, and is kept what `running` holds. Bob has used nothing, so fair share alone would put his
 * `small` first, and that would run for long enough to delay `large`.
 */
async function waiting(muster, { large = {}, small = {}, running = {} } = {}) {
  await muster.submit("running", { cpu: 6, timeLimit: "1h", clusters: ["east"], ...running });
  await muster.submit("large", { cpu: 8, timeLimit: "1h", clusters: ["east"], ...large });
  await muster.submit("passing", { timeLimit: "2h", clusters: ["east"], ...small });
  await muster.act("cancel", "passing");
  await muster.clock.advance(10 * MINUTE);
  const [{ metadata }] = await muster.submitAll(
    [job("small", { cpu: 2, timeLimit: "2h", clusters: ["east"], ...small })],
    BOB,
  );
  expect(await muster.status(metadata.id)).toMatchObject({ state: "Accepted", reason: "Reserved" });
  return metadata.id;
}

async function expectLargeFirst(muster, small) {
  expect(await muster.states("large", small)).toEqual(["Accepted", "Accepted"]);
  await muster.finish("running");
  expect(await muster.states("large", small)).toEqual(["Running", "Accepted"]);
}

async function outage(muster, during = async () => {}) {
  muster.cluster.setReachable(false);
  await during();
  await muster.clock.advance(10_000);
  muster.cluster.setReachable(true);
  await muster.clock.advance(MINUTE);
}

const UPSETS = {
  "a crash": (muster) => muster.restart(),
  "a crash, with many jobs to load and a pause after each": async (muster) => {
    await muster.submitAll(Array.from({ length: 30 }, () => job("other", { cpu: 8, priority: -1 })));
    muster.sliceMs = 0;
    await muster.restart();
  },
  "two crashes, with its cluster out of reach between them": (muster) =>
    outage(muster, async () => {
      await muster.restart();
      await muster.clock.advance(5000);
      await muster.restart();
    }),
  "a loss of contact": outage,
  "a change to its node": async (muster) => {
    muster.cluster.report({ type: "node", node: { ...muster.cluster.nodes[0], labels: { new: "label" } } });
    await muster.clock.advance();
  },
};

describe.each(Object.entries(UPSETS))("after %s", (_, upset) => {
  test("a job keeps its nodes", async () => {
    const muster = await rig(8);
    const small = await waiting(muster);
    await upset(muster);
    await expectLargeFirst(muster, small);
  });

  test("a job keeps the quota that it was owed", async () => {
    const muster = await rig(32);
    await muster.queue("default", { max: { cpu: 8 } });
    const small = await waiting(muster);
    await upset(muster);
    await expectLargeFirst(muster, small);
  });

  test("an array that has begun keeps the nodes for its next task", async () => {
    const muster = await rig(8, 8);
    await waiting(muster, {
      running: { cpu: 7 },
      large: { replicas: 2, gang: "none", timeLimit: "3h" },
      small: { cpu: 1 },
    });
    await upset(muster);
    await muster.finish("running");
    expect(muster.running("large")).toHaveLength(2);
  });
});

test("a job on a cluster that connects late keeps its quota from other clusters, but not for long", async () => {
  const muster = await rig(8);
  await muster.addCluster("west", [8]);
  await muster.queue("default", { max: { cpu: 8 } });
  const small = await waiting(muster, { small: { clusters: ["west"] } });
  await outage(muster, () => muster.restart());
  expect(await muster.states(small)).toEqual(["Accepted"]);

  muster.cluster.setReachable(false);
  await muster.clock.advance(10 * MINUTE);
  expect(await muster.states(small)).toEqual(["Running"]);
});

test("a job keeps its nodes while the past of its budget is read", async () => {
  const muster = await rig(8);
  Object.assign(muster.cluster.nodes[0], { gpus: [{ id: "0" }] });
  await muster.queue("default", { budgets: [{ gpuHours: 100, period: "1d" }] });
  await muster.restart();
  const small = await waiting(muster, { large: { group: { resources: { cpu: 8, gpu: 1 } } } });

  const { gpuUse } = History.prototype;
  onTestFinished(() => void Object.assign(History.prototype, { gpuUse }));
  History.prototype.gpuUse = async function (query) {
    await new Promise((resolve) => muster.clock.after(1000, resolve));
    return gpuUse.call(this, query);
  };
  await muster.restart();
  await muster.clock.advance(MINUTE);
  await expectLargeFirst(muster, small);
});

test("a more urgent job that comes while the cluster is away takes the place over", async () => {
  const muster = await rig(8);
  await waiting(muster);
  await outage(muster, async () => {
    await muster.restart();
    await muster.clock.advance(1);
    await muster.submit("urgent", { cpu: 2, timeLimit: "2h", priority: 1 });
  });
  expect(await muster.states("urgent")).toEqual(["Running"]);
});
