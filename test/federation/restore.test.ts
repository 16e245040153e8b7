import { describe, expect, test } from "vitest";
import { ADA } from "../control/rig.ts";
import { federation, type Party } from "./parties.ts";

const MINUTE_MS = 60_000;
const SCANS = { kind: "Dataset", metadata: { name: "scans" }, spec: { location: "s3://private/scans", type: "table" } };
const GRANT = { kind: "Grant", metadata: { name: "for-a" }, spec: { dataset: "scans", party: "a" } };

const held = (party: Party) => party.control.confirmations.list(ADA).map(({ kind, name }) => `${kind} ${name}`);

async function confirm(party: Party, kind: string) {
  await party.control.confirmations.confirm(ADA, { kind });
  await party.clock.advance(5 * MINUTE_MS);
}

test.each([0, 1])("a link that party %i has restored carries no work until it is confirmed", async (at) => {
  const parties = await federation(4, 4);
  const [a, b] = parties;
  await (await parties[at].backup())();
  await a.host("train", [a, b]);
  await a.clock.advance(5 * MINUTE_MS);
  expect([await b.jobs(), held(parties[at])]).toEqual([[], [`Link ${parties[1 - at].name}`]]);
  await confirm(parties[at], "Link");
  expect(await a.states("train")).toEqual(["Running"]);
});

test("a restored grant opens no data until it is confirmed", async () => {
  const [a, b] = await federation(4, 4);
  await b.apply(SCANS, GRANT);
  await (await b.backup())();
  await confirm(b, "Link");
  await a.host("train", [b], { group: { inputs: ["scans"] } });
  await a.clock.advance(5 * MINUTE_MS);
  expect([a.list("Dataset")[0].spec.type, b.running("train"), held(b)]).toEqual([undefined, [], ["Grant for-a"]]);
  await confirm(b, "Grant");
  expect(b.running("train")).toHaveLength(1);
});

test("an invitation from before the backup is not taken", async () => {
  const [a, b] = await federation(4, 4);
  await b.leave(a);
  const invitation = await a.invite("c");
  await (await a.backup())();
  await expect(b.takeUp(invitation)).rejects.toThrow(/invitation/);
});

test.each([0, 1])("a joint job that still runs goes on when party %i is restored", async (at) => {
  const parties = await federation(4, 4);
  const [a, b] = parties;
  await a.host("train", parties);
  await (await parties[at].backup())();
  await confirm(parties[at], "Link");
  expect(parties.flatMap((party) => party.running("train").map(({ attempt }) => attempt))).toEqual([1, 1]);
  for (const party of parties) await party.finish("train");
  expect([await a.states("train"), await b.states("train")]).toEqual([["Completed"], ["Completed"]]);
});

test.each([0, 1])("a joint job that has completed does not run again when party %i is restored", async (at) => {
  const parties = await federation(4, 4);
  await parties[0].host("train", parties, { retries: 2 });
  const restore = await parties[at].backup();
  for (const party of parties) await party.finish("train");
  await parties[0].clock.advance(5 * MINUTE_MS);
  await restore();
  await confirm(parties[at], "Link");
  expect(parties.map(({ cluster }) => cluster.runs.size)).toEqual([1, 1]);
  expect(await parties[1 - at].states(["b1", "a1"][at])).toEqual(["Completed"]);
  expect(await parties[at].states("train")).not.toEqual(["Failed"]);
});

describe.each([
  ["no groups", (_host) => []],
  ["groups that had finished", (host) => [host]],
])("a restored host with %s", (_, own) => {
  async function backedUp() {
    const [a, b] = await federation(4, 4);
    await a.host("train", [...own(a), b], { retries: 2 });
    await a.finish("train");
    return { a, b, restore: await a.backup() };
  }

  test("adopts a job that its member still runs", async () => {
    const { a, b, restore } = await backedUp();
    await restore();
    await confirm(a, "Link");
    expect([held(a), b.running("train").length]).toEqual([[], 1]);
    await b.finish("train");
    expect([await a.states("train"), b.cluster.runs.size]).toEqual([["Completed"], 1]);
  });

  test("holds a job that has completed since", async () => {
    const { a, b, restore } = await backedUp();
    await b.finish("train");
    await a.clock.advance(5 * MINUTE_MS);
    await restore();
    await confirm(a, "Link");
    expect([held(a), await a.states("train"), b.cluster.runs.size]).toEqual([["Job a1"], ["Suspended"], 1]);
  });
});

test("a joint job that had restarted since the host's backup starts whole again once it is resumed", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("train", [a, b], { retries: 2 });
  const restore = await a.backup();
  await b.finish("train", { exitCode: 1 });
  await a.clock.advance(5 * MINUTE_MS);
  await restore();
  await confirm(a, "Link");
  expect(held(a)).toEqual(["Job a1"]);
  await confirm(a, "Job");
  const [here, there] = [a, b].map((party) => party.running("train").map(({ attempt }) => attempt));
  expect([here.length, there]).toEqual([1, here]);
  for (const party of [a, b]) await party.finish("train");
  expect(await a.states("train")).toEqual(["Completed"]);
});
