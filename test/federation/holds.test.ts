import { expect, test } from "vitest";
import { ADA } from "../control/rig.ts";
import { stepOf } from "./network.ts";
import { federation, LEASE_MS, type Party, parties } from "./parties.ts";

const started = (all: Party[], name: string) => all.map((party) => party.running(name).length);

/** Runs jobs of the party's own, one after another, with another always waiting. */
function keepBusy(party: Party, { cpu, count, everyMs }) {
  let made = 0;
  return async () => {
    for (const [id, { task, startedAtMs, end }] of party.cluster.runs) {
      if (!end && task?.jobName.startsWith("own") && party.ownClock.now() - startedAtMs >= everyMs(task))
        party.cluster.end(id);
    }
    const waiting = await party.control.reads.jobs(ADA, { state: "queued", limit: 100 });
    for (let more = count - waiting.items.length; more > 0; more--) await party.fill(`own${made++}`, cpu);
  };
}

test.each([1, 2])("with member %i full nothing starts, explain names it, and no room lies idle", async (at) => {
  const all = await federation(2, 2, 2);
  const [a] = all;
  await all[at].fill("own", 2);
  await a.host("train", all);
  for (const waitMs of [1000, LEASE_MS, 3_600_000]) {
    await a.clock.advance(waitMs);
    expect(started(all, "train")).toEqual([0, 0, 0]);
    const { reason, message, parties } = await a.control.reads.explain(ADA, "train");
    expect([reason, message]).toEqual([
      "WaitingForParty",
      `waits for ${all[at].name} to hold room: its clusters have no room for it now`,
    ]);
    expect(parties[at].reason).toBe("NoRoom");
    expect(parties[at]).toMatchObject({ party: all[at].name, link: "Synced", state: "Accepted" });
    expect(a.used()).toEqual(waitMs === 1000 ? { cpu: "1" } : {});
  }
  expect(all[3 - at].used()).toEqual({});
  await all[at].finish("own");
  expect(started(all, "train")).toEqual([1, 1, 1]);
  expect((await a.status("train")).attempt).toBe(2);
});

test("a hold survives its party's restart, and lapses on time when the host is gone", async () => {
  const [a, b, c] = await federation(1, 1, 1);
  await c.fill("own", 1);
  await a.host("train", [b, c]);
  a.crash();
  await a.clock.advance(LEASE_MS - 1000);
  await b.restart();
  await b.fill("next", 1);
  expect(await b.states("train", "next")).toEqual(["Reserving", "Accepted"]);
  await a.clock.advance(1000);
  expect(await b.states("train", "next")).toEqual(["Accepted", "Running"]);
});

test("a member holds no longer than its own maxHold", async () => {
  const [a, b, c] = await parties(1, 1, 1);
  await b.join(a, { maxHold: "2s" });
  await c.join(a);
  await c.fill("own", 1);
  await a.host("train", [b, c]);
  await b.approve("train");
  expect(b.used()).toEqual({ cpu: "1" });
  await a.clock.advance(2000);
  expect(b.used()).toEqual({});
});

test("a member whose hold has lapsed refuses the commit, and the attempt is aborted everywhere", async () => {
  const all = await federation(1, 1, 1);
  const [a, b, c] = all;
  a.network.fate = ({ to, message }) => [to === "c" && stepOf(message) === "start" ? LEASE_MS + 500 : 0];
  await a.host("train", all);
  expect(started(all, "train")).toEqual([1, 1, 0]);
  await a.clock.advance(LEASE_MS);
  a.network.fate = () => [0];
  expect(started(all, "train")).toEqual([0, 0, 0]);
  await a.clock.advance(30_000);
  expect([a, b, c].flatMap((party) => party.running("train").map(({ attempt }) => attempt))).toEqual([2, 2, 2]);
  expect([...c.cluster.runs.values()].filter(({ task }) => task)).toHaveLength(1);
});

test("a party that started and hears no confirmation stops", async () => {
  const [a, b] = await federation(1, 1);
  a.network.fate = ({ message }) => {
    if (stepOf(message) === "started") a.crash();
    return [0];
  };
  await a.host("train", [b]);
  await a.clock.advance(3 * LEASE_MS - 1);
  expect(b.running("train")).toHaveLength(1);
  await a.clock.advance(1);
  expect(b.running("train")).toEqual([]);
  expect(b.used()).toEqual({});
});

test("a link that is slower than the first lease only makes the start later", async () => {
  const [a, b] = await federation(1, 1);
  a.network.fate = ({ message }) => [["start", "go"].includes(stepOf(message)) ? 2.5 * LEASE_MS : 0];
  await a.host("train", [b]);
  await a.clock.advance(30 * LEASE_MS);
  const [{ attempt }] = b.running("train");
  await a.clock.advance(30 * LEASE_MS);
  expect(b.running("train")).toMatchObject([{ attempt }]);
});

test("nobody starts before the host's commit is on disk", async () => {
  const all = await federation(1, 1);
  const [a] = all;
  a.network.fate = ({ message }) => {
    if (stepOf(message) === "held") a.setDiskFull(true);
    return [0];
  };
  await a.host("train", all);
  await a.clock.advance(2000);
  expect(started(all, "train")).toEqual([0, 0]);
  a.network.fate = () => [0];
  a.setDiskFull(false);
  await a.clock.advance(5000);
  expect(started(all, "train")).toEqual([1, 1]);
});

test.each([0, 50, 3000])(
  "jobs of two hosts that need the same last room both run, with messages %i ms late",
  async (delayMs) => {
    const all = await parties(1, 1, 1, 1);
    const [a, b, c, d] = all;
    for (const [member, host] of [
      [a, b],
      [b, a],
      [c, a],
      [c, b],
      [d, a],
      [d, b],
    ])
      await member.join(host);
    for (const party of all) await party.fill("own", 1);
    await a.host("one", all);
    await b.host("two", all.toReversed());
    await a.clock.advance(60_000);
    a.network.fate = () => [delayMs / 3];
    for (const party of all) party.cluster.end(party.cluster.running[0].id);

    const order = [];
    for (let seconds = 0; order.length < 2 && seconds < 300; seconds++) {
      await a.clock.advance(1000);
      const name = ["one", "two"].find((each) => started(all, each).every(Boolean));
      if (!name) continue;
      order.push(name);
      for (const party of all) await party.finish(name);
    }
    expect(order.sort()).toEqual(["one", "two"]);
  },
);

test("two jobs that lead at opposite parties do not wait for each other", async () => {
  const [a, b] = await parties(1, 1);
  await a.join(b);
  await b.join(a);
  await b.fill("own", 1);
  await a.host("one", [a, b]);
  await a.clock.advance(LEASE_MS);
  await a.fill("own", 1);
  await b.host("two", [a, b]);
  for (const party of [a, b]) party.cluster.end(party.cluster.running[0].id);
  await a.clock.advance();
  expect([await a.states("one", "two"), await b.states("one", "two")]).toEqual([
    ["Accepted", "Reserving"],
    ["Reserving", "Accepted"],
  ]);

  await a.clock.advance(LEASE_MS / 2);
  expect(started([a, b], "two")).toEqual([1, 1]);
  for (const party of [a, b]) await party.finish("two");
  expect(started([a, b], "one")).toEqual([1, 1]);
});

test("is not starved by members that never run out of work of their own", async () => {
  const all = await federation(4, 4, 4);
  const [a, b, c] = all;
  // Their jobs end one at a time, far less often than a first lease, and the joint job needs a whole node.
  const loads = [b, c].map((party, at) =>
    keepBusy(party, {
      cpu: 1,
      count: 4,
      everyMs: ({ jobName }) => 100_000 + at * 37_000 + (jobName.at(-1) % 4) * 29_000,
    }),
  );
  for (const load of loads) await load();
  await a.host("train", all, { group: { resources: { cpu: 4 } } });
  for (let steps = 0; steps < 360 && !started(all, "train").every(Boolean); steps++) {
    for (const load of loads) await load();
    await a.clock.advance(10_000);
  }
  expect(started(all, "train")).toEqual([1, 1, 1]);
  expect((await a.status("train")).attempt).toBeGreaterThan(2);
});

test("gangTimeout counts through the attempts, and names the party", async () => {
  const [a, b] = await federation(1, 1);
  await b.fill("own", 1);
  await a.host("train", [a, b], { gangTimeout: "1m" });
  await a.clock.advance(60_000);
  expect(await a.status("train")).toMatchObject({
    state: "Failed",
    message: expect.stringContaining("within 1m (waits for b"),
  });
  expect(await b.states("train")).toEqual(["Killed"]);
});

test("MUSTER_ATTEMPT counts runs, and not the holds that lapsed before them", async () => {
  const [a, b] = await federation(1, 1);
  const attempts = () => [a, b].map((party) => party.running("train")[0].env.MUSTER_ATTEMPT);
  await b.fill("own", 1);
  await a.host("train", [a, b], { retries: 1 });
  await a.clock.advance(3 * LEASE_MS);
  await b.finish("own");
  expect((await a.status("train")).attempt).toBeGreaterThan(1);
  expect(attempts()).toEqual(["1", "1"]);
  await b.finish("train", { exitCode: 1 });
  await a.clock.advance(5000);
  expect(attempts()).toEqual(["2", "2"]);
});
