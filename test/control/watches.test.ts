import { expect, onTestFinished, test } from "vitest";
import { RECENT_EVENTS } from "../../src/control/reads/watches/event-window.ts";
import { ADA, countedRig, job, type Rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const EVE = { ...BOB, user: "eve" };

/** Opens a watch that takes what comes, once `stalled` has resolved. */
async function watch(muster: Rig, actor, query = {}, stalled?: Promise<void>) {
  const over = new AbortController();
  onTestFinished(() => over.abort());
  const { relay } = await muster.control.reads.watch(actor, query, over.signal);
  const seen = [];
  void relay(async (batch) => {
    seen.push(...batch);
    await stalled;
  });
  await muster.clock.advance();
  return seen;
}

function record(muster: Rig, count: number) {
  const { committer } = muster.control.parts;
  for (let at = 0; at < count; at++) committer.record({ kind: "Node", name: `n${at % 100}`, event: "Noted" });
}

const ids = (seen) => seen.map(({ event }) => event.id);

test("watches share each view of an event, read nothing from the store, and hide others' messages", async () => {
  const { muster, traffic } = await countedRig(1);
  const actors = [ADA, BOB, EVE, { ...EVE, user: "mal" }];
  const [ada, bob, eve, mal] = await Promise.all(actors.map((actor) => watch(muster, actor)));
  await muster.submitAll([job("fails")], BOB);
  traffic.reset();
  await muster.finish("fails", { exitCode: 3 });
  await muster.clock.advance(100);
  expect(traffic.rows).toEqual([]);
  const { items } = await muster.control.reads.events(ADA, { job: ada[0].event.job, limit: 99 });
  expect(ada.map(({ frame }) => JSON.parse(frame.split("\ndata: ")[1]))).toEqual(items.reverse());
  expect(ada.at(-1).event.message).toMatch(/3/);
  expect(ada.every((shown, at) => shown === bob[at]) && eve.every((shown, at) => shown === mal[at])).toBe(true);
  expect([ids(eve), eve.filter(({ frame }) => frame.includes("message"))]).toEqual([ids(ada), []]);

  const replays = await Promise.all([BOB, EVE].map((actor) => watch(muster, actor, { cursor: 0, kind: "Job" })));
  expect(replays.map((seen) => seen.at(-1).event.message)).toEqual([ada.at(-1).event.message, undefined]);
});

test("watches that a burst leaves behind miss nothing, and share what they read from the store", async () => {
  const { muster, traffic } = await countedRig(1);
  let resume: () => void;
  const stalled = new Promise<void>((resolve) => {
    resume = resolve;
  });
  const slow = await Promise.all([1, 2, 3, 4, 5].map(() => watch(muster, EVE, {}, stalled)));
  const narrow = await watch(muster, EVE, { kind: "Node", name: "n7" }, stalled);
  const count = 2 * RECENT_EVENTS + 100;
  record(muster, count);
  await muster.clock.advance(100);
  expect(slow[0].length).toBeLessThanOrEqual(250);
  traffic.reset();
  resume();
  await muster.clock.advance(1000);
  const all = Array.from({ length: count }, (_, at) => slow[0][0].event.id + at);
  for (const seen of slow) expect(ids(seen).join()).toBe(all.join());
  expect(ids(narrow)).toEqual(all.filter((_, at) => at % 100 === 7));
  expect(traffic.rows.length).toBeLessThan(count);
});

test("a watch hastens only the commits that concern it, and those once a round", async () => {
  const { muster } = await countedRig(1);
  await muster.submit("runs");
  await muster.clock.advance(2000);
  let commits = 0;
  muster.aroundCommit = (write) => write().then(() => void commits++);
  await muster.restart();
  await muster.clock.advance(2000);
  const commitsOfHundredEvents = async () => {
    commits = 0;
    for (let at = 0; at < 100; at++) {
      record(muster, 1);
      await muster.clock.advance(1);
    }
    await muster.clock.advance(50);
    return commits;
  };
  const ofJob = await watch(muster, ADA, { job: "runs" });
  expect(await commitsOfHundredEvents()).toBe(0);
  const ofAll = await watch(muster, ADA);
  expect(await commitsOfHundredEvents()).toBeLessThanOrEqual(7);
  expect([ofAll.length, ofJob]).toEqual([100, []]);
  await muster.finish("runs");
  expect(ofJob.at(-1).event.state).toBe("Completed");
});
