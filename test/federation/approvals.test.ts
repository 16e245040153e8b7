import { expect, test } from "vitest";
import { rulesAdmit } from "../../src/federation/jobs/rules.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import { ADA } from "../control/rig.ts";
import { SimulatedCluster } from "../control/simulated-cluster.ts";
import { IMAGE, jointJob, parties, RULE } from "./parties.ts";

async function byHand(terms = {}) {
  const [a, b] = await parties(4, 4);
  await b.queue("partners");
  await b.join(a, { queue: "partners", ...terms });
  return [a, b];
}

test("by default nothing holds room until a person has approved the whole spec", async () => {
  const [a, b] = await byHand();
  const group = {
    env: { EPOCHS: "3", TOKEN: { secret: "hf", key: "token" } },
    podTemplate: { spec: { enableServiceLinks: false } },
  };
  await a.host("train", [a, b], { group, priority: 9 });
  await a.clock.advance(60_000);
  expect(await a.status("train")).toMatchObject({
    state: "New",
    reason: "AwaitingApproval",
    message: "waits for b to approve it",
  });
  expect([a.used(), b.used("partners")]).toEqual([{}, {}]);
  const [approval] = b.approvals();
  expect(approval).toMatchObject({
    metadata: { name: "train", party: "a" },
    spec: { queue: "partners", priority: 0, groups: [{ name: "b", image: IMAGE, ...group }] },
    status: { state: "Pending", runsLocally: false },
  });
  expect((await b.jobs())[0].spec).toEqual(approval.spec);

  await b.approve("a1");
  expect(b.used("partners")).toEqual({ cpu: "1" });
  expect(await a.states("train")).toEqual(["Running"]);
  expect(b.approvals()).toEqual([]);
});

test("a rejection rejects the job with its reason, and frees the others", async () => {
  const [a, b, c] = await parties(4, 4, 4);
  await b.join(a);
  await c.join(a, {});
  await a.host("train", [a, b, c]);
  await c.reject("train", "not reviewed");
  expect(await a.status("train")).toMatchObject({
    state: "Rejected",
    reason: "Refused",
    message: "train was rejected by c: not reviewed",
    tasks: { Rejected: 3 },
  });
  expect([await b.states("train"), await c.states("train")]).toEqual([["Killed"], ["Rejected"]]);
});

test("decisions stay, with who, when and why, and repeating one changes nothing", async () => {
  const [a, b] = await byHand();
  for (const name of ["good", "bad", "open"]) await a.host(name, [b]);
  const approved = await b.approve("good");
  await a.clock.advance(1000);
  const decidedAt = new Date(b.ownClock.now()).toISOString();
  const rejected = await b.reject("bad", "not reviewed");
  expect(rejected.status).toMatchObject({ decidedBy: "ada", decidedAt, message: "not reviewed", actions: [] });
  await b.restart();
  await a.clock.advance(10_000);

  expect((await b.approve(approved.metadata.id)).status).toMatchObject({ decidedAt: approved.status.decidedAt });
  for (const word of ["bad", rejected.metadata.id]) expect(await b.reject(word, "again")).toEqual(rejected);
  await expect(b.approve("bad")).rejects.toThrow("bad has been rejected");
  await expect(b.reject(approved.metadata.id)).rejects.toThrow("muster cancel");
  const summary = (query = {}) =>
    b.approvals(query).map(({ metadata, status }) => [metadata.name, status.state, ...status.actions].join(" "));
  expect(summary()).toEqual(["bad Rejected", "open Pending approve reject"]);
  expect(summary({ decided: true })).toEqual(["bad Rejected", "good Approved"]);

  await a.host("bad", [b]);
  await b.approve("bad");
  expect(await a.states("bad")).toEqual(["Running"]);
});

test("a job that is approved and waits can only be rejected, and a second approval does not prolong the first", async () => {
  const [a, b] = await byHand();
  await b.fill("own", 4);
  await a.host("train", [b]);
  const first = await b.approve("train");
  expect(first.status).toMatchObject({ state: "Approved", decidedBy: "ada", actions: ["reject"] });
  await a.clock.advance(1000);
  expect((await b.approve("train")).status).toEqual(first.status);
});

test("a party's words cannot hide or reorder those around them", async () => {
  const [a, b] = await byHand();
  await a.host("train", [b]);
  await b.reject("train", "no\u202e\u200b");
  expect((await a.status("train")).message).toBe("train was rejected by b: no\\u202e\\u200b");
});

test("a change needs a new approval, and the old one's id no longer works", async () => {
  const [a, b] = await byHand();
  await a.fill("own", 4);
  await a.host("train", [a, b]);
  const first = await b.approve("train");
  await a.apply(jointJob("train", [a, b], { replicas: 2 }));
  await a.finish("own");
  await a.clock.advance(60_000);
  expect(await a.status("train")).toMatchObject({ state: "Accepted", reason: "AwaitingApproval" });
  expect(await b.status(first.metadata.id)).toMatchObject({ state: "Killed", reason: "Superseded" });
  await expect(b.approve(first.metadata.id)).rejects.toThrow("waits to start here");
  await b.approve("train");
  expect(b.running("train")).toHaveLength(2);
});

test("work that has changed since it was shown is not approved by its name, nor by its id at the host", async () => {
  const [a, b] = await byHand();
  await a.host("train", [b]);
  b.federation.approvals.get(ADA, "train");
  await a.apply(jointJob("train", [b], { replicas: 4 }));
  for (const word of ["train", "a1"]) await expect(b.approve(word)).rejects.toThrow("a has put b2 in the place of b1");
  b.federation.approvals.get(ADA, "train");
  await b.approve("train");
  expect(b.running("train")).toHaveLength(4);
});

test("work that is named after the id of other work is not approved in its place", async () => {
  const [a, b] = await byHand();
  await a.host("train", [b]);
  await a.act("cancel", "train", false);
  await a.host("b1", [b], { group: { command: ["other"] } });
  await b.restart();
  await expect(b.approve("b1")).rejects.toThrow("in the place of b1");

  await a.clock.advance(5000);
  const template = { image: IMAGE, command: ["watch"] };
  await a.apply({ kind: "Swarm", metadata: { name: "cameras" }, spec: { template, parties: [{ party: "b" }] } });
  const { id } = b.approvals().at(-1).metadata;
  await a.settled(a.control.commands.deleteSwarm(ADA, "cameras", false));
  await a.host(id, [b]);
  await expect(b.approve(id)).rejects.toThrow(`in the place of ${id}`);
  expect(b.cluster.runs.size).toBe(0);
});

test("an approval expires, and can be given again or turned into a rejection", async () => {
  const [a, b] = await byHand({ approvalTtl: "1h" });
  await b.fill("own", 4);
  for (const name of ["one", "two"]) {
    await a.host(name, [a, b]);
    await b.approve(name);
  }
  await a.clock.advance(3_605_000);
  await b.finish("own");
  expect(b.approvals().map(({ status }) => status.state)).toEqual(["Expired", "Expired"]);
  expect((await a.status("one")).message).toBe("waits for b to hold room: its approval there has expired");
  await b.approve("one");
  await b.reject("two");
  expect(await a.states("one", "two")).toEqual(["Running", "Rejected"]);
});

test("a rule that is added approves what waits, and one that is removed approves no more", async () => {
  const [a, b] = await byHand();
  await b.fill("own", 4);
  await a.host("train", [b]);
  await b.setTerms(a, { autoApprove: [RULE] });
  expect(await b.states("train")).toEqual(["Accepted"]);
  await b.setTerms(a, {});
  await b.finish("own");
  expect(await b.status("train")).toMatchObject({ state: "Accepted", reason: "AwaitingApproval" });
});

test("only admins approve, and a host's work has no admin's powers", async () => {
  const [a, b] = await byHand({ autoApprove: [RULE] });
  await a.host("train", [b], { group: { podTemplate: { spec: { hostNetwork: true } } } });
  expect(await a.status("train")).toMatchObject({ state: "Rejected", reason: "QueuePolicy" });
  const bob = { ...ADA, isAdmin: false };
  await expect(b.federation.approvals.approve(bob, "train")).rejects.toThrow("only an admin");
  expect(() => b.federation.approvals.list(bob, { limit: 1 })).toThrow("only an admin");
});

test("a host's work reaches processes only while the link allows that", async () => {
  const [a, b] = await byHand();
  b.clusters.set("here", new SimulatedCluster(b.ownClock, [{ name: "here", capacity: { cpu: 1 } }]));
  await b.apply({ kind: "Cluster", metadata: { name: "here" }, spec: { executor: "processes" } });
  const group = { image: undefined };
  await a.host("refused", [b], { group, clusters: ["east"] });
  expect(await a.status("refused")).toMatchObject({ state: "Rejected", reason: "LocalNotAllowed" });

  await b.setTerms(a, { allowLocal: true });
  for (const name of ["allowed", "too-late"]) await a.host(name, [b], { group });
  expect((await b.approve("allowed")).status.runsLocally).toBe(true);
  expect((await b.status("allowed")).cluster).toBe("here");
  await b.setTerms(a, {});
  expect(await a.states("allowed", "too-late")).toEqual(["Running", "Rejected"]);
});

test.each([
  [true, { gpu: 4 }, [{ replicas: 2, resources: { gpu: 2, memory: "1Gi" }, env: { EPOCHS: 3 } }]],
  [true, { gpu: 4 }, [{ resources: { "gpu/h100": 4 } }]],
  [true, { "gpu/h100": 4 }, [{ resources: { "gpu/h100": 4 } }]],
  [false, { "gpu/h100": 4 }, [{ resources: { gpu: 1 } }]],
  [false, { "gpu/h100": 4 }, [{ resources: { "gpu/a100": 1 } }]],
  [false, { gpu: 8, "gpu/h100": 2 }, [{ resources: { gpu: 4 }, gpuModels: ["a100", "h100"] }]],
  [false, { gpu: 8, "gpu/h100": 2 }, [{ resources: { gpu: 4 } }]],
  [true, { gpu: 8, "gpu/h100": 2 }, [{ resources: { gpu: 4 }, gpuModels: ["a100"] }]],
  [true, { memory: "4Gi" }, [{ resources: { memory: "4Gi" } }]],
  [false, { memory: "4Gi" }, [{}]],
  [false, {}, [{ nodeSelector: { ward: "icu" } }]],
  [false, {}, [{ env: { MUSTER_INPUT_SCANS: "/data/scans" } }]],
  [false, {}, [{ env: { NVIDIA_VISIBLE_DEVICES: "all" } }]],
  [false, {}, [{ env: { https_proxy: "http://elsewhere" } }]],
  [false, {}, [{ env: { GIT_SSH_COMMAND: "sh" } }]],
  [true, {}, [{ env: { MASTER_ADDR: "a.example", SERVER_ENDPOINT: "a.example:80", PYTHONUNBUFFERED: 1 } }]],
  [false, { gpu: 4 }, [{ replicas: 5, resources: { gpu: 1 } }]],
  [false, { gpu: 4 }, [{ resources: { gpu: 3 } }, { resources: { "gpu/h100": 2 } }]],
  [false, { cpu: 4 }, [{ resources: { gpu: 1 } }]],
  [false, { cpu: 4 }, [{ resources: { "example.com/fpga": 1 } }]],
  [false, {}, [{ image: "trainer:latest" }]],
  [false, {}, [{ command: ["train", "--export"] }]],
  [false, {}, [{ command: undefined }]],
  [false, {}, [{}, { command: ["sh"] }]],
  [false, {}, [{ workingDir: "/tmp" }]],
  [false, {}, [{ podTemplate: { spec: { enableServiceLinks: false } } }]],
  [false, {}, [{ env: { TOKEN: { secret: "hf", key: "token" } } }]],
  [false, {}, [{ env: { LD_PRELOAD: "/tmp/x.so" } }]],
  [false, {}, [{ env: { PYTHONPATH: "/tmp" } }]],
])("a rule admits (%s) within %j the groups %j", (isAdmitted, max, groups) => {
  const [rule] = validateManifest({ metadata: { name: "a" }, spec: { autoApprove: [{ ...RULE, max }] } }, "Link").spec
    .autoApprove;
  const spec = { groups: groups.map((group, at) => ({ name: `g${at}`, image: IMAGE, command: ["train"], ...group })) };
  expect(rulesAdmit([rule], validateManifest({ metadata: { name: "x" }, spec }, "Job").spec.groups)).toBe(isAdmitted);
});

test("a rule must pin a digest, and can name the variables that it admits", () => {
  const terms = (rule) =>
    validateManifest({ metadata: { name: "a" }, spec: { autoApprove: [{ ...RULE, ...rule }] } }, "Link").spec;
  expect(() => terms({ image: "trainer:1" })).toThrow("pin a digest");
  const admits = (env) =>
    rulesAdmit(terms({ env: ["EPOCHS"] }).autoApprove, [{ ...RULE, name: "g", replicas: 1, resources: {}, env }]);
  expect([admits({ EPOCHS: "3" }), admits({ OUTPUT: "/x" })]).toEqual([true, false]);
});
