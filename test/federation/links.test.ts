import { expect, test } from "vitest";
import { readInvitation, writeInvitation } from "../../src/federation/links/invitation.ts";
import { ADA } from "../control/rig.ts";
import { federation, KEYS, parties } from "./parties.ts";

test("a link goes through its states at both ends, and only the member dials", async () => {
  const [a, b] = await parties(1, 1);
  const invitation = await a.invite("b");
  expect(a.link(b)).toMatchObject({ state: "Connecting", reason: "Invited", roles: ["member"] });
  await b.takeUp(invitation);
  expect(a.link(b)).toMatchObject({ state: "Synced", fingerprint: b.federation.party.fingerprint });
  expect(b.link(a)).toMatchObject({ state: "Synced", roles: ["host"], fingerprint: a.federation.party.fingerprint });

  a.network.listeners.delete("b");
  await a.restart();
  expect([a.link(b).state, b.link(a).state]).toEqual(["Connecting", "Unreachable"]);
  await a.clock.advance(1000);
  const { items } = await b.control.reads.events(ADA, { kind: "Link", limit: 100 });
  expect(items.reverse().flatMap(({ state }) => state ?? [])).toEqual([
    "Syncing",
    "Synced",
    "Unreachable",
    "Syncing",
    "Synced",
  ]);
});

test("an invitation works once, expires, and is stored only as a hash", async () => {
  const [a, b] = await parties(1, 1);
  const late = await a.invite("b", "1m");
  await a.clock.advance(60_000);
  await expect(b.takeUp(late)).rejects.toThrow("the invitation has expired");
  expect(b.list("Link")).toEqual([]);

  const invitation = await a.invite("b");
  const stored = async (party) => JSON.stringify(await party.database.selectFrom("shelves").selectAll().execute());
  expect(await stored(a)).not.toContain(readInvitation(invitation).secret);
  await b.takeUp(invitation);
  expect(await stored(b)).not.toContain(readInvitation(invitation).secret);
  await expect(b.takeUp(invitation)).rejects.toThrow("has been used");
  expect(b.link(a).state).toBe("Synced");
});

test("an invitation pins the host's key, and no other server is given its secret", async () => {
  const [a, b] = await parties(1, 1, 1);
  const contents = readInvitation(await a.invite("b"));
  await expect(b.takeUp(writeInvitation({ ...contents, url: "https://c" }))).rejects.toThrow(
    "does not have the host's key",
  );
  expect(JSON.stringify(a.network.log)).not.toContain(contents.secret);
});

test.each([
  [() => "hello", "that is not an invitation"],
  [(text) => text.slice(0, 60), "is damaged"],
  [(text) => text.replace("muster1", "muster2"), "version 2 of the link protocol"],
  [(text) => writeInvitation({ ...readInvitation(text), party: "c" }), "is for c, and this installation is b"],
  [(text) => writeInvitation({ ...readInvitation(text), url: "http://a" }), "not on loopback, so a link needs TLS"],
  [(text) => writeInvitation({ ...readInvitation(text), url: "https://nowhere" }), "cannot reach a at https://nowhere"],
])("a wrong invitation is refused (%#), and the right one still works", async (spoil, message) => {
  const [a, b] = await parties(1, 1);
  const invitation = await a.invite("b");
  await expect(b.takeUp(spoil(invitation))).rejects.toThrow(message);
  await b.takeUp(`${invitation.slice(0, 70)}\n${invitation.slice(70)}\n`);
});

test.each(["host", "member"])("when the %s leaves, shared work ends at both, and its own goes on", async (who) => {
  const [a, b, c] = await federation(4, 4, 4);
  await b.apply(
    { kind: "Dataset", metadata: { name: "x" }, spec: { location: "/x" } },
    { kind: "Grant", metadata: { name: "x" }, spec: { dataset: "x", party: "a" } },
  );
  await a.host("shared", [a, b, c]);
  await a.host("other", [c]);
  await b.fill("own", 1);
  await (who === "host" ? a.leave(b) : b.leave(a));
  await a.clock.advance(1000);
  for (const party of [a, b])
    expect(await party.status("shared")).toMatchObject({ state: "Killed", reason: "LinkRemoved" });
  expect([a, b, c].map(({ cluster }) => cluster.running.map(({ jobName }) => jobName))).toEqual([
    [],
    ["own"],
    ["other"],
  ]);
  expect([a.list("Link").length, b.list("Link"), a.list("Grant")]).toEqual([1, [], []]);
  expect(b.list("Grant")).toMatchObject([{ status: { state: "Revoked", message: "the link with a was removed" } }]);

  await b.join(a);
  await a.host("again", [b]);
  expect(await a.states("again")).toEqual(["Running"]);
});

test("a member that leaves while the host is away tells it later, also after a restart", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("shared", [a, b]);
  a.crash();
  await b.leave(a);
  await b.restart();
  await a.restart();
  await a.clock.advance(5000);
  expect(a.list("Link")).toEqual([]);
  expect(await a.states("shared")).toEqual(["Killed"]);
});

test("a join that fails does not keep the host from hearing that the member has left", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("shared", [a, b]);
  const invitation = await a.invite("b");
  a.network.cutOff("b");
  await b.leave(a);
  await expect(b.takeUp(invitation)).rejects.toThrow("cannot reach a");
  a.network.restore("b");
  await a.clock.advance(5000);
  expect(await a.states("shared")).toEqual(["Killed"]);
});

test("a member that leaves unheard and joins again is not given the old link's work to run a second time", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("shared", [a, b]);
  a.network.cutOff("b");
  await b.leave(a);
  a.network.restore("b");
  await b.join(a);
  await a.clock.advance(120_000);
  expect([await a.states("shared"), b.cluster.running, a.link(b).state]).toEqual([["Killed"], [], "Synced"]);
});

test("an object that is too large to send is held back, and the link goes on", async () => {
  const [a, b] = await federation(4, 4);
  const columns = Array(1000).fill({ name: "\u0001".repeat(128), type: "\u0001".repeat(128) });
  await b.apply(
    { kind: "Dataset", metadata: { name: "x" }, spec: { location: "/x", columns } },
    { kind: "Grant", metadata: { name: "x" }, spec: { dataset: "x", party: "a" } },
  );
  expect(b.link(a)).toMatchObject({ state: "Synced", message: expect.stringContaining("larger than 1 MiB") });
});

test("a member dials again soon after each connection that worked", async () => {
  const [a, b] = await federation(1, 1);
  for (let round = 0; round < 8; round++) {
    a.network.hangUp("b");
    await a.clock.advance(500);
    expect(a.link(b).state).toBe("Synced");
  }
});

test("two parties can host each other over one link", async () => {
  const [a, b] = await federation(4, 4);
  await a.join(b);
  expect(a.link(b)).toMatchObject({ state: "Synced", roles: ["host", "member"] });
  await a.host("one", [a, b]);
  await b.host("two", [a, b]);
  expect([a, b].map(({ cluster }) => cluster.running.length)).toEqual([2, 2]);
  await a.leave(b);
  await a.clock.advance(1000);
  expect([a.list("Link"), b.list("Link"), b.cluster.running]).toEqual([[], [], []]);
});

test("a link sends as many objects at once as it has workers", async () => {
  const [a, b] = await federation(1, 1);
  const sentWith = async (workers: number) => {
    a.network.fate = () => [0];
    await a.clock.advance(60_000);
    await a.setTerms(b, { workers });
    a.network.fate = () => [1000];
    const before = a.network.log.length;
    for (let at = 0; at < 6; at++) await a.host(`n${at}`, [b]);
    return a.network.log.length - before;
  };
  expect([await sentWith(1), await sentWith(5)]).toEqual([1, 5]);
});

test("a name is not taken over with another key, nor changed while it has links", async () => {
  const [a, b, c] = await parties(1, 1, 1);
  await b.join(a);
  Object.assign(c, { name: "b" });
  await c.restart();
  await expect(c.takeUp(await a.invite("b"))).rejects.toThrow("knows b by another key");
  expect(a.network.log.some(({ message }) => message.key === KEYS[2].key)).toBe(true);
  Object.assign(a, { name: "z" });
  await expect(a.restart()).rejects.toThrow("know this installation as a");
});
