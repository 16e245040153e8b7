import { expect, test } from "vitest";
import { tracer } from "../../src/api/access/provenance.ts";
import { digestOfToken } from "../../src/auth/tokens.ts";
import { Team } from "./team.ts";

const team = new Team({
  trustedProxies: ["127.0.0.1"],
  rateLimits: { requestsPerSecond: 0.5, burst: 2, failedSignInsPerMinute: 2 },
});

async function statuses(count: number, ...request: Parameters<Team["get"]>) {
  const answers = await Promise.all(Array.from({ length: count }, () => team.get(...request)));
  return answers.map(({ status, headers }) => `${status} ${headers.get("retry-after") ?? ""}`.trim()).sort();
}

test("a user's tokens share a limit, which the client waits out, and which is nobody else's", async () => {
  const [bob, again, eve] = [await team.person("bob"), await team.person("bob"), await team.person("eve")];
  const both = await Promise.all([statuses(3, "/v1/server", bob.secret), statuses(3, "/v1/server", again.secret)]);
  expect(both.flat().filter((status) => status === "200").length).toBeLessThan(4);
  expect(both.flat()).toContain("429 2");
  expect(await statuses(2, "/v1/server", eve.secret)).toEqual(["200", "200"]);
  expect(await statuses(9, "/v1/server", team.muster.server().token)).toEqual(Array(9).fill("200"));
  const waited = await Promise.all([bob.client.server(), eve.client.exec("nothing").catch(({ code }) => code)]);
  expect(waited).toMatchObject([{ user: "bob" }, "NotFound"]);
});

test("failed sign-ins are limited and audited by address, and lock out no good token and no member", async () => {
  const from = (address: string) => ({ "x-forwarded-for": address });
  expect(await statuses(4, "/v1/server", "wrong", from("192.0.2.1"))).toEqual(["401", "401", "429 30", "429 30"]);
  expect(await statuses(1, "/v1/server", "wrong", from("192.0.2.2"))).toEqual(["401"]);
  expect(await statuses(1, "/v1/server", (await team.person("fay")).secret, from("192.0.2.1"))).toEqual(["200"]);
  expect(await statuses(4, "/v1/assignment", "given-up", from("192.0.2.1"))).toEqual(Array(4).fill("401"));
  const { items } = await team.owner.audit({ outcome: "refused" });
  expect(items.map(({ address }) => address)).toEqual(["192.0.2.2", "192.0.2.1", "192.0.2.1"]);
});

test.each([
  ["a stranger's word", "192.0.2.9", "10.0.0.1", undefined, "192.0.2.9"],
  ["a proxy", "::ffff:10.0.0.1", "192.0.2.1", undefined, "192.0.2.1"],
  ["what a client told a proxy", "10.0.0.1", "192.0.2.66, 192.0.2.1", undefined, "192.0.2.1"],
  ["two proxies, with ports", "10.0.0.1", "[2001:db8::1]:80, 10.0.0.2:443", undefined, "2001:db8::1"],
  ["nonsense", "10.0.0.1", "unknown", undefined, "10.0.0.1"],
  ["a follower", "192.0.2.9", "192.0.2.66, 192.0.2.1", "good", "192.0.2.1"],
  ["a proxy before a follower", "192.0.2.9", "192.0.2.1, 10.0.0.1", "good", "192.0.2.1"],
  ["a false follower", "192.0.2.9", "192.0.2.1", "bad", "192.0.2.9"],
])("the address of a request, given %s", async (_, remoteAddress, forwarded, replica, address) => {
  const trace = tracer(["10.0.0.0/8"], { isOwnersToken: async (digest) => digest === digestOfToken("good") });
  const headers = { "x-forwarded-for": forwarded, "muster-replica": replica };
  expect(await trace({ headers, socket: { remoteAddress } })).toMatchObject({ address, isLocal: false });
});
