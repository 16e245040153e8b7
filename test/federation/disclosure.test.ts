// What must not leave a party.
import { expect, test } from "vitest";
import { messageFor } from "../../src/federation/jobs/disclosure.ts";
import { federation, type Party, parties } from "./parties.ts";

const sentBy = ({ network, name }: Party) => JSON.stringify(network.log.filter(({ from }) => from === name));

test("why its database fails", async () => {
  const [a, b] = await federation(4, 4);
  b.setDiskFull(true);
  await a.host("train", [b]);
  await a.clock.advance(1000);
  expect(a.link(b).message).toContain("cannot be stored just now");
  expect(sentBy(b)).not.toContain("disk full");
});

test("a message that had not been sent when it stopped sharing", async () => {
  const [a, b] = await parties(4, 4);
  await b.join(a, { shareLogs: true });
  await a.host("train", [b]);
  a.network.cutOff("b");
  await b.act("cancel", "train", false);
  await b.setTerms(a, {});
  a.network.restore("b");
  await a.clock.advance(10_000);
  expect(await a.states("train")).toEqual(["Killed"]);
  expect(sentBy(b)).not.toMatch(/cancelled by ada|describe approval/);
});

test("a cluster's words for a refusal, which has the same code as a person's", () => {
  const ofCluster = { reason: "Refused", message: "webhook on node icu-3 denied it" };
  expect(messageFor(undefined, ofCluster, undefined)).toBeUndefined();
  expect(messageFor(undefined, ofCluster, { reason: "GrantRevoked", message: "revoked" })).toBeUndefined();
  expect(messageFor(undefined, ofCluster, { reason: "Refused", message: "not reviewed" })).toBe("not reviewed");
});
