import { expect, test } from "vitest";
import { Forecaster } from "../../src/control/reads/forecaster.ts";
import { toAmounts } from "../../src/model/resources.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { ADA, job, rig } from "./rig.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const EVE = { user: "eve", isAdmin: false };

test("a likely start is learnt from a job that its limit ended too, outlives a crash, and is shown to anyone", async () => {
  const muster = await rig(1);
  await muster.submit("train-1", { timeLimit: "20m" });
  await muster.clock.advance(21 * MINUTE);
  await muster.submit("train-2");
  await muster.submit("next", { timeLimit: "1h" });
  await muster.clock.advance(5 * MINUTE);
  const at = (ms: number) => new Date(muster.clock.now() + ms).toISOString();
  for (const _ of ["before", "after"]) {
    expect(await muster.control.reads.explain(EVE, "j3")).toMatchObject({
      inTheWay: { count: 1, jobs: [{ id: "j2", name: "train-2", owner: "ada", endsBy: undefined }] },
      estimatedStartAt: undefined,
      likelyStartAt: at(15 * MINUTE),
      estimatedAt: at(0),
      estimate:
        "likely in 15m, going by past run times; no time is sure: it waits for work that has no time limit, or for nodes",
    });
    expect(await muster.status("next")).toMatchObject({ likelyStartAt: at(15 * MINUTE) });
    await muster.restart();
  }
});

test("a dry run gives every job its times and what is in its way, though its work pauses at each step", async () => {
  const muster = await rig(1);
  muster.sliceMs = 0;
  await muster.restart();
  await muster.submit("running", { timeLimit: "1h" });
  await muster.submit("ahead", { timeLimit: "2h" });
  const items = Array.from({ length: 22 }, () => ({ manifest: validateManifest(job("trial"), "Job"), path: [] }));
  const at = (ms: number) => new Date(muster.clock.now() + ms).toISOString();
  const expected = { inTheWay: { jobs: [{ name: "running", endsBy: at(HOUR) }] }, estimatedStartAt: at(3 * HOUR) };
  expect(await muster.control.commands.forecast(ADA, { items })).toMatchObject(items.map(() => expected));
});

test("estimates take a bounded share of the time however many ask, and none when nobody does", async () => {
  // Each step of the work takes a millisecond of this clock.
  let [nowMs, workedMs] = [0, 0];
  const after = (ms: number, callback: () => void) => {
    const due = ms > 0 ? undefined : setImmediate(callback);
    return () => clearImmediate(due);
  };
  function* timed(work) {
    for (const _ of work) {
      [nowMs, workedMs] = [nowMs + 1, workedMs + 1];
      yield;
    }
  }
  class Timed extends Scheduler {
    survey = () => timed(super.survey());
    project = () => timed(super.project());
  }
  const scheduler = new Timed();
  const resources = toAmounts({ cpu: 1 });
  scheduler.setClusterOpen("c", true);
  scheduler.setNode({ cluster: "c", name: "n", capacity: resources, devices: [], labels: {}, schedulable: true });
  const groups = [{ shape: { resources }, waiting: 1, together: 0 }];
  const submit = (arrival: number) =>
    scheduler.setDemand({
      job: `${arrival}`,
      queue: "q",
      priority: 0,
      arrival,
      timeLimitMs: HOUR,
      clusters: ["c"],
      groups,
    });
  for (let at = 0; at < 100; at++) submit(at);
  const forecaster = new Forecaster({ clock: { now: () => nowMs, after }, scheduler });

  for (let at = 100; at < 400; at++) {
    nowMs += 20;
    scheduler.setTime(nowMs);
    submit(at);
    await Promise.all(Array.from({ length: 20 }, () => forecaster.refresh()));
    expect(forecaster.estimate(`${at}`).atMs).toBeGreaterThan(99 * HOUR);
  }
  // Each of the two kinds of work has 3 s to begin with, and then a twentieth of the time.
  expect(workedMs).toBeGreaterThan(3000);
  expect(workedMs).toBeLessThan(6000 + nowMs / 10);

  await forecaster.refresh();
  const before = workedMs;
  nowMs += HOUR;
  scheduler.setTime(nowMs);
  submit(400);
  await new Promise(setImmediate);
  expect(workedMs).toBe(before);
});
