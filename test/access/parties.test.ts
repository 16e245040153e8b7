import { expect, test } from "vitest";
import { ADA, job } from "../control/rig.ts";
import { federation } from "../federation/parties.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: false };

test("a user's tasks are told a dataset's location only where the queue allows that", async () => {
  const [a] = await federation(4);
  await a.apply({ kind: "Dataset", metadata: { name: "scans" }, spec: { location: "s3://key:secret@scans" } });
  const reader = job("read", { group: { image: "reader", inputs: ["scans"] } });
  await expect(a.submitAll([reader], BOB)).rejects.toThrow('inputs needs an admin, or "datasets" in the allow list');
  await a.queue("default", { allow: ["datasets"] });
  await a.submitAll([reader], BOB);
  expect(a.running("read")[0].env.MUSTER_INPUT_SCANS).toBe("s3://key:secret@scans");
});

test("a link's queue takes its host's work whoever else may submit, and the approval is audited", async () => {
  const [a, b] = await federation(4, 4);
  await b.queue("partners", { access: { submit: [] }, maxPriority: -1 });
  await b.apply({ kind: "Link", metadata: { name: "a" }, spec: { queue: "partners" } });
  await a.host("train", [b]);
  const { metadata } = await b.settled(b.federation.approvals.approve({ ...ADA, via: { action: "approve" } }, "train"));
  expect(b.running("train")).toHaveLength(1);
  expect((await b.control.audit.read(ADA, { limit: 9 })).items).toMatchObject([
    { user: "ada", action: "approve", objects: [`Approval/${metadata.id}`], detail: "train of a" },
  ]);
});
