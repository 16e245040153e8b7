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
  expect([versions(b), b.approvals()]).toEqual([[], []]);
});

async function withProcesses(terms: object) {
  const [a, b] = await federation(8, 8);
  b.clusters.set("here", new Workers(b.ownClock, [{ name: "here", capacity: { cpu: 8 } }]));
  await b.apply({ kind: "Cluster", metadata: { name: "here" }, spec: { executor: "processes" } });
  await b.setTerms(a, { allowLocal: true, ...terms });
  return [a, b];
}

test("a copy that runs as processes grows when the host asks", async () => {
  const [a, b] = await withProcesses({ autoApprove: [{ command: ["train"], max: { cpu: 8 } }] });
  for (const replicas of [2, 3]) {
    await a.apply(cameras({ replicas, template: { command: ["train"] } }));
    expect((await statusAt(a)).parties).toMatchObject([{ state: "Ready", readyReplicas: replicas }]);
  }
  expect((await b.control.reads.swarm(ADA, "cameras-a")).status.cluster).toBe("here");
});

test("a copy is changed only by its host, and the member's admins can read all of it", async () => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras({ template: { ...TEMPLATE, env: { V: "2" } } }));
  const { commands, reads } = b.control;
  const copy = await reads.swarm(ADA, "cameras-a");
  const [{ metadata, spec, status }] = b.approvals();
  expect(copy).toMatchObject({
    spec: { template: { env: { V: "2" } } },
    status: { copyOf: { host: "a", approval: metadata.id } },
  });
  expect([spec.readyTimeout, status.swarm]).toEqual(["1m", "cameras-a"]);
  const others = await reads.swarm({ ...ADA, isAdmin: false }, "cameras-a");
  expect(others.spec.template).toMatchObject({ command: ["(hidden)"], env: { V: "(hidden)" } });

  expect(commands.allowedOnSwarm(ADA, "cameras-a")).toMatchObject({ actions: ["logs", "kill", "stop"], scalable: [] });
  await expect(commands.scaleSwarm(ADA, "cameras-a", 5)).rejects.toThrow("which alone can change it");
  await expect(b.apply({ ...copy, spec: { template: TEMPLATE } })).rejects.toThrow("which alone can change it");
});

test("a copy that a member stops stays stopped, whatever its host and its rules say, and the host is told why", async () => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras());
  a.network.cutOff("b");
  await b.restart();
  await b.settled(b.control.commands.deleteSwarm(ADA, "cameras-a", false, "it floods our network"));
  await b.restart();
  a.network.restore("b");
  expect(await statusAt(a)).toMatchObject({ state: "Halted", message: "rejected by b: it floods our network" });
  expect(b.approvals()).toMatchObject([{ status: { state: "Rejected", decidedBy: "ada", actions: [] } }]);

  const message = "at b: an earlier version was rejected (it floods our network), and this one awaits approval";
  await a.apply(cameras({ replicas: 1 }));
  expect(await statusAt(a)).toMatchObject({ state: "Halted", message });
  await a.settled(a.control.commands.deleteSwarm(ADA, "cameras", false));
  await a.apply(cameras());
  expect(await statusAt(a)).toMatchObject({ state: "Halted", message });
  expect(versions(b)).toEqual([]);

  await b.approve("cameras");
  await a.apply(cameras({ replicas: 3 }));
  expect((await statusAt(a)).parties).toMatchObject([{ state: "Ready", readyReplicas: 3 }]);
});

test("a rollout that halts at a member says why at the host, ahead of a party that only waits", async () => {
  const [a, b, c] = await federation(8, 8, 8);
  await b.setTerms(a, {});
  const at = (V: string) => [{ party: "b" }, { party: "c", replicas: 2, template: { ...TEMPLATE, env: { V } } }];
  await a.apply(cameras({}, { parties: at("1") }));
  await statusAt(a);
  await a.apply(cameras({}, { parties: at("2") }));
  const rolled = (c.cluster as Workers).members.find(({ task }) => task.env.V === "2");
  c.cluster.end(rolled.task.id, { exitCode: 1 });
  await a.clock.advance(100);
  expect((await a.control.reads.swarm(ADA, "cameras")).status).toMatchObject({
    state: "Halted",
    reason: "RolloutHalted",
    message: expect.stringMatching(/^at c: a member with the new template failed/),
  });
});

test("a swarm that may no longer run as processes is not left waiting for approval", async () => {
  const [a, b] = await withProcesses({});
  await a.apply(cameras({ template: { command: ["train"] } }));
  expect(b.approvals()).toHaveLength(1);
  await b.setTerms(a, {});
  expect((await statusAt(a)).reason).toBe("LocalNotAllowed");
  expect(b.approvals()).toEqual([]);
});

test("each change but a smaller size needs approval, the old version runs meanwhile, and a member can stop it", async () => {
  const [a, b] = await parties(8, 8);
  await b.join(a, { approvalTtl: "1s" });
  await a.apply(cameras({ replicas: 3 }));
  expect(await statusAt(a)).toMatchObject({ state: "Waiting", reason: "AwaitingApproval" });
  await b.approve("cameras");
  await a.apply(cameras());
  expect((await statusAt(a)).state).toBe("Ready");

  await a.apply(cameras({ template: { ...TEMPLATE, env: { V: "2" } } }));
  const [running, update] = b.approvals();
  expect([update.status.state, update.spec.groups[0].env, running.status.state]).toEqual([
    "Pending",
    { V: "2" },
    "Approved",
  ]);
  await b.reject(update.metadata.id, "not here");
  expect(await statusAt(a)).toMatchObject({ state: "Halted", reason: "Refused", message: "rejected by b: not here" });
  expect(versions(b)).toEqual(["1", "1"]);
  await b.reject(running.metadata.id, "nor this");
  expect((await statusAt(a)).message).toBe("rejected by b: nor this");
  expect(versions(b)).toEqual([]);
});

test("no rule admits a probe that runs a command, which the person who approves is shown", async () => {
  const [a, b] = await federation(8, 8);
  await a.apply(cameras({ template: { ...TEMPLATE, ready: { command: ["sh", "-c", "true"] } } }));
  expect(b.approvals()).toMatchObject([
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
