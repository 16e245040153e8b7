// What one party does with another's messages when they are not as they should be.
import { expect, test } from "vitest";
import { REPORT_EVENT_RATE } from "../../src/federation/jobs/rate-limits.ts";
import { Mailbox } from "../../src/federation/wire/channel.ts";
import { Requests } from "../../src/federation/wire/requests.ts";
import { TokenBucket } from "../../src/runtime/token-bucket.ts";
import { VirtualClock } from "../control/virtual-clock.ts";
import { federation, KEYS, LEASE_MS, type Party, parties } from "./parties.ts";

/** Changes what a party puts, on its way. */
function rewriting(from: Party, change: (question) => unknown) {
  from.network.fate = (letter) => {
    if (letter.from === from.name && letter.message.question?.value) change(letter.message.question);
    return [0];
  };
}

test("an unknown version of the protocol is refused in plain words", async () => {
  const [a] = await parties(1);
  const channel = await a.network.dial("x", "https://a");
  channel.send(JSON.stringify({ type: "hello", protocol: 2, anything: "else" }));
  expect(JSON.parse(await channel.receive())).toEqual({
    type: "refusal",
    code: "UnknownProtocol",
    message:
      "version 2 of the link protocol is not known here: this server speaks version 1; upgrade the older of the two",
  });
  await expect(channel.receive()).rejects.toThrow("closed");
});

test("a caller that names a member's key without having it is not let in", async () => {
  const [a, b] = await federation(1, 1);
  const channel = await a.network.dial("x", "https://a");
  const replayed = a.network.log.filter(
    ({ from, message }) => from === "b" && ["hello", "proof"].includes(message.type),
  );
  expect(replayed[0].message.key).toBe(KEYS[1].key);
  for (const { message } of replayed) channel.send(JSON.stringify({ ...message, secret: undefined }));
  await channel.receive();
  expect(JSON.parse(await channel.receive())).toMatchObject({ type: "refusal", code: "BadProof" });
  expect(a.link(b).state).toBe("Synced");
});

test("a member's report touches neither another party's part nor the host's own jobs", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  const own = await a.fill("own", 1);
  const other = await a.host("other", [c]);
  for (const { metadata } of [own, other]) {
    rewriting(b, (question) =>
      Object.assign(question, { key: `part/${metadata.id}`, value: { ...question.value, state: "Failed" } }),
    );
    await a.host("bait", [b]);
  }
  expect(await a.states("own", "other")).toEqual(["Running", "Running"]);

  rewriting(b, ({ value }) =>
    value.tasks.push(
      { group: "c", index: 0, attempt: 1, state: "Failed", hasStarted: true },
      { group: "b", index: 7, attempt: 1, state: "Failed", hasStarted: true },
    ),
  );
  await a.host("shared", [b, c]);
  expect((await a.tasks("shared")).sort()).toEqual(["b-0#1 Bound", "c-0#1 Bound"]);
});

test("a host's order touches neither the member's own jobs nor another host's", async () => {
  const [a, b, c] = await federation(4, 4, 4);
  await b.join(c);
  const own = await b.fill("own", 1);
  const other = await c.host("other", [b]);
  for (const id of [own.metadata.id, other.metadata.id, (await b.jobs())[0].metadata.id]) {
    rewriting(a, (question) => {
      question.key = `job/${id}`;
      question.value.order.step = "cancel";
    });
    await a.host("bait", [b]);
  }
  expect(await b.states("own", "other")).toEqual(["Running", "Running"]);
});

test.each([
  [({ value }) => (value.offer.spec.queue = "vip"), 'unknown field "queue"'],
  [({ value }) => (value.offer.spec.priority = 9), 'unknown field "priority"'],
  [({ value }) => (value.offer.spec.clusters = ["local"]), 'unknown field "clusters"'],
  [({ value }) => (value.offer.spec.volumes = [{ claim: "records", mountPath: "/x" }]), 'unknown field "volumes"'],
  [({ value }) => (value.offer.spec.groups[0].party = "c"), 'unknown field "party"'],
  [({ value }) => (value.offer.spec.groups[0].replicas = 20_000), "tasks are too many"],
  [({ value }) => (value.order.leaseMs = -1), "must be at least 1"],
  [(question) => (question.key = "part/a1"), 'the kind "part" are not taken from a'],
])("an offer that is not within the allowed fields is declined (%#), and the link says why", async (spoil, message) => {
  const [a, b] = await federation(4, 4);
  rewriting(a, spoil);
  await a.host("train", [b]);
  expect(await b.jobs()).toEqual([]);
  expect(a.link(b)).toMatchObject({ state: "Synced", reason: "Declined", message: expect.stringContaining(message) });
});

test("a host that skips the approval and the hold starts nothing", async () => {
  const [a, b] = await parties(4, 4);
  await b.join(a, {});
  for (const step of ["hold", "start", "go"]) {
    rewriting(a, ({ value }) => (value.order.step = step));
    await a.host(step, [b]);
  }
  await a.clock.advance(60_000);
  expect(b.cluster.runs.size).toBe(0);
});

test("cancel --force ends a job whose member answers and never stops", async () => {
  const [a, b] = await federation(4, 4);
  await a.host("train", [b], { gracePeriod: "5s" });
  rewriting(b, ({ value }) => (value.state = "Killing"));
  await a.act("cancel", "train", true);
  expect(await a.states("train")).toEqual(["Killing"]);
  await a.clock.advance(5000 + LEASE_MS);
  expect(await a.states("train")).toEqual(["Killed"]);
});

test("a member that reports changes without end is made to wait, and is heard again later", async () => {
  const [a, b] = await federation(4, 1);
  await a.host("sweep", [b], { gang: "none", group: { replicas: 256, resources: { cpu: 0.25 } } });
  let attempt = 1;
  rewriting(b, ({ value }) => {
    const task = { group: "b", attempt: ++attempt, state: "Failed", hasStarted: true };
    value.tasks = Array.from({ length: 256 }, (_, index) => ({ ...task, index }));
  });
  for (let round = 0; round < REPORT_EVENT_RATE.most / 256 && !b.link(a).message; round++) await b.finish("sweep");
  expect(b.link(a).message).toContain("too many changes have been reported");
  rewriting(b, () => {});
  await a.clock.advance(5000);
  expect(b.link(a).message).toBeUndefined();
});

test("a grant that its sender did not sign is not kept", async () => {
  const [a, b] = await federation(4, 4);
  rewriting(b, ({ value }) => (value.grant.terms.uses = 5));
  await b.apply(
    { kind: "Dataset", metadata: { name: "x" }, spec: { location: "/x" } },
    { kind: "Grant", metadata: { name: "x" }, spec: { dataset: "x", party: "a" } },
  );
  expect(a.list("Grant")).toEqual([]);
  expect(b.link(a).message).toContain("not signed with the key of b");
});

function connection(perSecond = 1e9) {
  const [clock, mailbox, served] = [new VirtualClock(), new Mailbox(), []];
  const channel = { send() {}, receive: () => mailbox.take(), close: (cause) => mailbox.close(cause) };
  const requests = new Requests(channel, clock, new TokenBucket(clock, { perSecond, most: perSecond }));
  return { clock, mailbox, served, over: requests.run(async ({ id }) => served.push(id)) };
}

test.each([
  ["{", "not valid JSON"],
  ['{"type": "exec", "command": ["sh"]}', "type"],
  ['{"type": "request", "id": 1, "floor": 1, "question": {"ask": "exec"}}', "question.ask"],
  ['{"type": "answer", "id": 1, "value": {"__proto__": {}}}', "__proto__"],
  [`{"type": "answer", "id": 1, "value": ${"[".repeat(100)}${"]".repeat(100)}}`, "nesting may be at most 64 deep"],
  [`"${"x".repeat(2 ** 20)}"`, "too large"],
])("nonsense ends the connection (%#)", async (text, cause) => {
  const { mailbox, over } = connection();
  mailbox.put(text);
  expect(await over).toContain(cause);
});

test("messages are read no faster than the link's allowance", async () => {
  const { clock, mailbox, served } = connection(100_000);
  for (let id = 0; id < 100; id++)
    mailbox.put(JSON.stringify({ type: "request", id, floor: 0, question: { ask: "index", keys: [] } }));
  await clock.advance();
  expect(served).toHaveLength(12);
  await clock.advance(1000);
  expect(served).toHaveLength(24);
});
