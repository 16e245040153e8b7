import { expect, test } from "vitest";
import { MOST_IN_LEDGER } from "../../src/federation/ledger.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA } from "../control/rig.ts";
import { federation, jointJob, LEASE_MS, type Party } from "./parties.ts";

const SCANS = {
  kind: "Dataset",
  metadata: { name: "scans" },
  spec: { location: "s3://private/scans", type: "table", columns: [{ name: "age", type: "int" }] },
};
const NEEDS = { group: { inputs: ["scans"] } };

const grant = (spec: object = {}, name = "for-a") => ({
  kind: "Grant",
  metadata: { name },
  spec: { dataset: "scans", party: "a", ...spec },
});
const statusOf = (owner: Party) => owner.federation.get(ADA, "Grant", "for-a").status;

test("the description travels to the grantee alone, and the location only to the task", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  await b.join(c);
  await b.apply(SCANS, grant());
  expect(a.list("Dataset")).toMatchObject([
    { metadata: { name: "scans", owner: "b" }, spec: { type: "table", columns: SCANS.spec.columns } },
  ]);
  expect([c.list("Dataset"), c.list("Grant")]).toEqual([[], []]);
  await a.host("train", [b], NEEDS);
  expect(b.running("train")[0].env.MUSTER_INPUT_SCANS).toBe("s3://private/scans");
  expect(JSON.stringify([a.network.log, await b.jobs()])).not.toContain("private");
  expect(b.federation.get({ ...ADA, isAdmin: false }, "Dataset", "scans").spec.location).toBeUndefined();
  expect((await b.apply(SCANS, grant())).map(({ result }) => result)).toEqual(["unchanged", "unchanged"]);
});

test("an expiry may have a space in place of its T, and must have a zone", async () => {
  const [a] = await federation(1);
  const [, { object }] = await a.apply(SCANS, grant({ expiresAt: "2040-06-01 09:30:00+02:00" }));
  expect(object.spec.expiresAt).toBe("2040-06-01T09:30:00+02:00");
  await expect(a.apply(grant({ expiresAt: "2040-06-01 09:30:00" }))).rejects.toThrow("must be a time with its zone");
});

test("a party's own jobs name its datasets with no grant", async () => {
  const [a] = await federation(4);
  await a.apply(SCANS, {
    kind: "Job",
    metadata: { name: "own" },
    spec: { groups: [{ image: "x", inputs: ["scans"] }] },
  });
  expect(a.running("own")[0].env.MUSTER_INPUT_SCANS).toBe("s3://private/scans");
});

test("a user spends a member's grant only where the queue allows datasets", async () => {
  const [a, b] = await federation(4, 4);
  await b.apply(SCANS, grant());
  const submit = () => a.submitAll([jointJob("train", [b], NEEDS.group)], { ...ADA, user: "bob", isAdmin: false });
  await expect(submit()).rejects.toThrow('inputs needs an admin, or "datasets" in the allow list');
  await a.queue("default", { allow: ["datasets"] });
  await submit();
  expect(statusOf(b).used).toBe(1);
});

test("a retry finds datasets and links as they are now", async () => {
  const [a, b] = await federation(4, 4);
  await a.apply(SCANS);
  await a.host("own", [a], NEEDS);
  await a.host("shared", [b]);
  await a.act("cancel", "own", false);
  await a.apply({ ...SCANS, spec: { location: "/moved" } });
  await a.act("retry", "own");
  expect(a.running("own")[0].env.MUSTER_INPUT_SCANS).toBe("/moved");
  await a.act("cancel", "own", false);
  await a.settled(a.federation.deleteDataset(ADA, "scans", false));
  await expect(a.act("retry", "own")).rejects.toThrow('there is no dataset "scans"');
  await a.leave(b);
  await expect(a.act("retry", "shared")).rejects.toThrow('no party "b" has joined');
});

test("a use is reserved with the hold, given back with it, and spent once a job on commit", async () => {
  const [a, b, c] = await federation(4, 4, 1);
  await b.apply(SCANS, grant({ uses: 1 }));
  await c.apply(SCANS, grant());
  await c.fill("own", 1);
  await a.host("train", [b, c], { ...NEEDS, retries: 1 });
  await b.restart();
  await a.clock.advance(1000);
  expect(statusOf(b)).toMatchObject({ used: 0, reserved: 1 });
  await a.host("rival", [b], NEEDS);
  expect((await a.status("rival")).message).toContain("reserved the last uses");
  await a.act("cancel", "rival", false);
  await a.clock.advance(LEASE_MS);
  expect(statusOf(b)).toMatchObject({ used: 0, reserved: 0 });

  await c.finish("own");
  expect(statusOf(b)).toMatchObject({ state: "Spent", used: 1, reserved: 0 });
  await c.finish("train", { exitCode: 1 });
  await a.clock.advance(5000);
  expect(b.running("train")).toHaveLength(1);
  expect([statusOf(b).used, a.federation.get(ADA, "Grant", "b/for-a").status.used]).toEqual([1, 1]);
});

test("of two jobs that get room together, only one gets the last use", async () => {
  const [a, b] = await federation(4, 2);
  await b.apply(SCANS, grant({ uses: 1 }));
  await b.fill("own", 2);
  for (const name of ["one", "two"]) await a.host(name, [b], NEEDS);
  await b.finish("own");
  await a.clock.advance(5000);
  expect(await a.states("one", "two")).toEqual(["Running", "Rejected"]);
  expect(b.used()).toEqual({ cpu: "1" });
});

/** Has the host show something other than what it was given. */
function showing(host: Party, change: (grants) => object[]) {
  host.network.fate = ({ message }) => {
    const value = message.question?.value;
    if (value?.grants) value.grants = change(value.grants);
    return [0];
  };
}

test.each<[string, (a: Party, b: Party, c: Party) => Promise<unknown>]>([
  [
    "GrantExpired",
    async (a, b) => {
      await b.apply(grant({ expiresAt: new Date(b.ownClock.now() + 1000).toISOString() }));
      await a.clock.advance(1000);
    },
  ],
  [
    "GrantSpent",
    async (a, b) => {
      await b.apply(grant({ uses: 1 }));
      await a.host("first", [b], NEEDS);
    },
  ],
  [
    "GrantRevoked",
    async (_, b) => {
      await b.apply(grant());
      await b.settled(b.federation.revokeGrant(ADA, "for-a"));
    },
  ],
  [
    "GrantAltered",
    async (a, b) => {
      await b.apply(grant({ uses: 1 }));
      showing(a, (grants) => grants.map((each) => ({ ...each, terms: { ...each.terms, uses: 100 } })));
    },
  ],
  [
    "GrantWrongParty",
    async (a, b, c) => {
      await b.join(c);
      await b.apply(grant({ party: "c" }, "for-c"));
      const theirs = a.network.log.findLast(({ message }) => message.question?.value?.grant).message.question.value
        .grant;
      showing(a, () => [theirs]);
    },
  ],
  ["NoGrant", async () => {}],
])("refuses with %s, before anyone is asked to approve", async (reason, arrange) => {
  const [a, b, c] = await federation(4, 4, 4);
  await b.apply(SCANS);
  await arrange(a, b, c);
  await b.setTerms(a, {});
  await a.host("train", [b], NEEDS);
  expect(await a.status("train")).toMatchObject({ state: "Rejected", reason });
  expect(await b.status("train")).toMatchObject({ state: "Rejected", reason, startedAt: undefined });
  expect(b.approvals()).toEqual([]);
});

test.each<[string, (a: Party, b: Party) => Promise<unknown>]>([
  ["GrantRevoked", (_, b) => b.settled(b.federation.revokeGrant(ADA, "for-a"))],
  ["GrantExpired", (a) => a.clock.advance(60_000)],
  ["GrantSpent", (a, b) => a.host("rival", [b], NEEDS).then(() => b.approve("rival"))],
])("refuses with %s as soon as that befalls a job that waits for an approval", async (reason, befall) => {
  const [a, b, c] = await federation(4, 4, 4);
  for (const member of [b, c]) await member.setTerms(a, {});
  await b.apply(SCANS, grant({ uses: 1, expiresAt: new Date(b.ownClock.now() + 60_000).toISOString() }));
  await c.apply(SCANS, grant());
  await a.host("here", [b], NEEDS);
  await a.host("elsewhere", [b, c], NEEDS);
  await b.approve("elsewhere");
  await b.restart();
  await a.clock.advance(10_000);
  expect(await a.states("here", "elsewhere")).toEqual(["New", "New"]);
  await befall(a, b);
  for (const name of ["here", "elsewhere"]) expect(await a.status(name)).toMatchObject({ state: "Rejected", reason });
  expect([b.approvals(), c.approvals()]).toEqual([[], []]);
});

test("a spent grant lets its job restart until it is revoked, which only its owner's admins are offered", async () => {
  const [a, b] = await federation(4, 4);
  await b.apply(SCANS, grant({ uses: 1 }));
  await a.host("train", [b], { ...NEEDS, retries: 5 });
  expect(statusOf(b)).toMatchObject({ state: "Spent", actions: ["revoke"] });
  expect(b.federation.get({ ...ADA, isAdmin: false }, "Grant", "for-a").status.actions).toEqual([]);
  expect(statusOf(a).actions).toEqual([]);
  await b.settled(b.federation.revokeGrant(ADA, "for-a"));
  await b.finish("train", { exitCode: 1 });
  await a.clock.advance(5000);
  expect(await a.status("train")).toMatchObject({ state: "Failed", reason: "GrantRevoked" });
});

test("a revocation stays, with who, when and why, until a grant takes its name", async () => {
  const [a, b] = await federation(1, 1);
  await b.apply(SCANS, grant());
  const revokedAt = new Date(b.ownClock.now()).toISOString();
  await b.settled(b.federation.revokeGrant(ADA, "for-a", "the study has ended"));
  await b.restart();
  await a.clock.advance(10_000);
  await b.settled(b.federation.revokeGrant({ ...ADA, user: "bob" }, "for-a", "again"));
  const revocation = { revokedAt, revokedBy: "ada", message: "the study has ended" };
  expect(b.list("Grant")).toMatchObject([{ status: { state: "Revoked", ...revocation, actions: [] } }]);
  expect(statusOf(a)).toMatchObject({ state: "Revoked", revokedAt: expect.any(String) });
  expect(JSON.stringify(a.network.log)).not.toContain("study");

  await expect(b.apply(...b.list("Grant"))).rejects.toThrow("this grant was revoked");
  await b.apply(grant());
  await b.restart();
  expect(b.list("Grant")).toMatchObject([{ status: { state: "Valid" } }]);
});

test("only the latest revocations are kept", async () => {
  const [a] = await federation(1);
  const names = Array.from({ length: MOST_IN_LEDGER }, (_, at) => `later-${at}`);
  await a.apply(SCANS, grant(), ...names.map((name) => grant({}, name)));
  await a.settled(a.federation.revokeGrant(ADA, "for-a"));
  await a.clock.advance(1000);
  await a.settled(a.federation.deleteDataset(ADA, "scans", true));
  await a.restart();
  expect(a.list("Grant").map(({ metadata }) => metadata.name)).toEqual(names.sort());
});

test("a grant that is revoked while its use is reserved gives the room back everywhere", async () => {
  const [a, b, c] = await federation(4, 4, 1);
  for (const owner of [a, b, c]) await owner.apply(SCANS, grant());
  await c.fill("own", 1);
  await a.host("train", [a, b, c], NEEDS);
  expect([a.used(), b.used()]).toEqual([{ cpu: "1" }, { cpu: "1" }]);
  await b.settled(b.federation.revokeGrant(ADA, "for-a"));
  expect(await a.status("train")).toMatchObject({ state: "Rejected", reason: "GrantRevoked" });
  expect([a.used(), b.used()]).toEqual([{}, {}]);
  expect(a.federation.get(ADA, "Grant", "b/for-a").status.state).toBe("Revoked");
});

test("an amended grant keeps its count, and a dataset goes only with its grants", async () => {
  const [a, b] = await federation(4, 4);
  await expect(b.apply(grant())).rejects.toThrow('unknown dataset "scans"');
  await b.apply(grant({ uses: 1 }), SCANS);
  await a.host("one", [b], NEEDS);
  await b.apply(grant({ uses: 2 }));
  await a.host("two", [b], NEEDS);
  expect(statusOf(b)).toMatchObject({ state: "Spent", used: 2 });

  await expect(a.federation.revokeGrant(ADA, "for-a")).rejects.toThrow("belongs to b");
  await expect(b.federation.deleteDataset(ADA, "scans", false)).rejects.toThrow("has the grants for-a");
  await b.settled(b.federation.deleteDataset(ADA, "scans", true));
  expect(a.list("Dataset")).toEqual([]);
  expect(statusOf(b)).toMatchObject({ state: "Revoked", revokedBy: "ada", message: "its dataset was deleted" });
  expect(await a.states("one", "two")).toEqual(["Running", "Running"]);
});

test("a dry run at the host says that a job would be rejected, before its grant is given and once it is revoked", async () => {
  const [a, b] = await federation(4, 4);
  const manifest = validateManifest(jointJob("train", [b], NEEDS.group), "Job");
  const objection = async () =>
    (await a.control.commands.forecast(ADA, { items: [{ manifest, path: [] }] }))[0].objection;
  expect(await objection()).toBe("would be rejected, since b has given no valid grant for scans");
  await b.apply(SCANS, grant());
  expect(await objection()).toBeUndefined();
  await b.settled(b.federation.revokeGrant(ADA, "for-a"));
  expect(await objection()).toContain("no valid grant");
});
