import { expect, test } from "vitest";
import { ADA } from "../control/rig.ts";
import { Workers } from "../control/swarms/workers.ts";
import { federation, IMAGE, type Party, parties } from "./parties.ts";

const TEMPLATE = { image: IMAGE, command: ["train"] };

function cameras(entry: object = {}, spec: object = {}) {
  return {
    kind: "Swarm",
    metadata: { name: "cameras" },
    spec: { template: TEMPLATE, parties: [{ party: "b", replicas: 2, ...entry }], ...spec },
  };
}

async function statusAt(host: Party) {
  await host.clock.advance(30_000);
  return (await host.control.reads.swarm(ADA, "cameras")).status;
}

const versions = (party: Party) => (party.cluster as Workers).members.map(({ task }) => task.env.V ?? "1");

test("is deployed, scaled, updated and removed at the member, which sends back a summary", async () => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras());
  expect(await statusAt(a)).toMatchObject({
    state: "Ready",
    message: "1 of 1 member ready; 2 ready at b",
    parties: [{ party: "b", link: "Synced", state: "Ready", readyReplicas: 2, updatedReplicas: 2 }],
  });
  expect((await b.control.reads.swarm(ADA, "cameras-a")).metadata.owner).toBe("party:a");

  await a.apply(cameras({ replicas: 3, template: { ...TEMPLATE, env: { V: "2" } } }));
  expect((await statusAt(a)).parties[0]).toMatchObject({ state: "Ready", updatedReplicas: 3 });
  expect([versions(a), versions(b)]).toEqual([["1"], ["2", "2", "2"]]);
  const others = await a.control.reads.swarm({ ...ADA, user: "bob" }, "cameras");
  expect(others.spec.parties[0].template.env).toEqual({ V: "(hidden)" });

  await a.apply(cameras({}, { parties: undefined }));
  expect(versions(b)).toEqual([]);
  await a.apply(cameras({}, { replicas: 0 }));
  expect(await statusAt(a)).toMatchObject({ state: "Ready", message: "2 ready at b" });
  await a.settled(a.control.commands.deleteSwarm(ADA, "cameras", false));
  expect([versions(b), b.federation.approvals.all(ADA)]).toEqual([[], []]);
});

test("a copy that runs as processes grows when the host asks, and when it has been made smaller", async () => {
  const [a, b] = await federation(8, 8);
  b.clusters.set("here", new Workers(b.ownClock, [{ name: "here", capacity: { cpu: 8 } }]));
  await b.apply({ kind: "Cluster", metadata: { name: "here" }, spec: { executor: "processes" } });
  await b.setTerms(a, { allowLocal: true, autoApprove: [{ command: ["train"], max: { cpu: 8 } }] });
  for (const replicas of [2, 3]) {
    await a.apply(cameras({ replicas, template: { command: ["train"] } }));
    expect((await statusAt(a)).parties).toMatchObject([{ state: "Ready", readyReplicas: replicas }]);
  }
  await b.settled(b.control.commands.scaleSwarm(ADA, "cameras-a", 1));
  expect((await statusAt(a)).parties).toMatchObject([{ state: "Ready", readyReplicas: 3 }]);
  expect((await b.control.reads.swarm(ADA, "cameras-a")).status.cluster).toBe("here");
});

test.each<[string, (member: Party) => Promise<unknown>]>([
  ["scaled", (b) => b.control.commands.scaleSwarm(ADA, "cameras-a", 5)],
  [
    "changed",
    (b) =>
      b.apply({
        kind: "Swarm",
        metadata: { name: "cameras-a" },
        spec: { replicas: 2, template: { ...TEMPLATE, env: { V: "9" } } },
      }),
  ],
  ["deleted", (b) => b.control.commands.deleteSwarm(ADA, "cameras-a", false)],
])("a copy that is %s at the member is put right, also with the link down and after a restart", async (_, drift) => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras());
  a.network.cutOff("b");
  await b.restart();
  await drift(b);
  expect(await statusAt(a)).toMatchObject({ state: "Unknown", reason: "PartyUnreachable" });
  expect(versions(b)).toEqual(["1", "1"]);
  a.network.restore("b");
  expect((await statusAt(a)).state).toBe("Ready");
});

test("each change but a smaller size needs approval, the old version runs meanwhile, and a member can stop it", async () => {
  const [a, b] = await parties(8, 8);
  await b.join(a, { approvalTtl: "1s" });
  const reject = (id: string) => b.settled(b.federation.approvals.reject(ADA, id, "not here"));
  await a.apply(cameras({ replicas: 3 }));
  expect(await statusAt(a)).toMatchObject({ state: "Waiting", reason: "AwaitingApproval" });
  await b.approve("cameras");
  await a.apply(cameras());
  expect((await statusAt(a)).state).toBe("Ready");

  await a.apply(cameras({ template: { ...TEMPLATE, env: { V: "2" } } }));
  const [update, running] = b.federation.approvals.all(ADA);
  expect([update.status.state, update.spec.groups[0].env, running.status.state]).toEqual([
    "Pending",
    { V: "2" },
    "Approved",
  ]);
  await reject(update.metadata.id);
  expect(await statusAt(a)).toMatchObject({ state: "Halted", reason: "Refused", message: "at b: not here" });
  expect(versions(b)).toEqual(["1", "1"]);
  await reject(running.metadata.id);
  expect(versions(b)).toEqual([]);
});

test("no rule admits a probe that runs a command, which the person who approves is shown", async () => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras({ template: { ...TEMPLATE, ready: { command: ["sh", "-c", "true"] } } }));
  expect(b.federation.approvals.all(ADA)).toMatchObject([
    { status: { state: "Pending" }, spec: { groups: [{ ready: { command: ["sh", "-c", "true"] } }] } },
  ]);
});

test("leaves a member's own swarm of that name alone, and goes with the link or while it is down", async () => {
  const [a, b, c] = await federation(8, 8, 8);
  await b.apply({
    kind: "Swarm",
    metadata: { name: "cameras-a" },
    spec: { template: { ...TEMPLATE, env: { V: "own" } } },
  });
  await a.apply(cameras({}, { parties: [{ party: "b" }, { party: "c" }] }));
  expect(versions(b)).toEqual(["own", "1"]);
  await b.leave(a);
  expect(await statusAt(a)).toMatchObject({ state: "Halted", reason: "LinkRemoved" });
  expect(versions(b)).toEqual(["own"]);

  a.network.cutOff("c");
  await a.settled(a.control.commands.deleteSwarm(ADA, "cameras", false));
  await a.restart();
  expect(versions(c)).toEqual(["1"]);
  a.network.restore("c");
  await a.clock.advance(10_000);
  expect(versions(c)).toEqual([]);
});

test.each([
  [[{ party: "x" }], 'no party "x" has joined'],
  [[{ party: "a" }], "is this installation"],
  [[{ party: "b" }, { party: "b" }], "b is given twice"],
  [[{ party: "b", template: {} }], 'needs a "command"'],
])("refuses the parties %j", async (parties, message) => {
  const [a] = await federation(1, 1);
  await expect(a.apply(cameras({}, { parties }))).rejects.toThrow(message);
});
