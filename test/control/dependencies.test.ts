import { expect, test } from "vitest";
import { ADA, job, rig } from "./rig.ts";

const after = (name: string, condition: string) => ({ after: [{ job: name, condition }] });

test.each([
  [0, ["Running", "Skipped", "Running", "Skipped"]],
  [1, ["Skipped", "Running", "Running", "New"]],
])("each condition is met or not when its job exits %i", async (exitCode, states) => {
  const muster = await rig(8);
  await muster.submitAll([
    job("next", { after: ["first"] }),
    job("handler", after("first", "failed")),
    job("always", after("first", "finished")),
    job("second-handler", after("handler", "failed")),
    job("first"),
  ]);
  expect((await muster.status("next")).message).toBe("waits for first to succeed");
  await muster.restart();
  await muster.finish("first", { exitCode });
  expect(await muster.states("next", "handler", "always", "second-handler")).toEqual(states);
});

test("a job that has ended already decides at once", async () => {
  const muster = await rig(8);
  await muster.submit("first");
  await muster.finish("first");
  await muster.submitAll([job("next", { after: ["first"] }), job("handler", after("first", "failed"))]);
  expect(await muster.states("next", "handler")).toEqual(["Running", "Skipped"]);
});

test("a name means the job of the same call before an older one", async () => {
  const muster = await rig(8);
  await muster.submit("first");
  const [first, next] = await muster.submitAll([job("first"), job("next", { after: ["first"] })]);
  expect(next.spec.after).toEqual([{ job: first.metadata.id, condition: "succeeded" }]);
});

test("suspending and resuming passes no dependency", async () => {
  const muster = await rig(8);
  await muster.submitAll([job("first"), job("next", { after: ["first"] })]);
  await muster.act("suspend", "next");
  expect((await muster.act("resume", "next")).status).toMatchObject({ state: "New", reason: "Dependency" });
});

test("deleting a job that waits skips those that wait for it", async () => {
  const muster = await rig(1);
  await muster.submitAll([job("blocker"), job("first"), job("next", { after: ["first"] })]);
  expect(await muster.act("deleteJob", "first", false)).toMatchObject({ deleted: true });
  expect(await muster.states("next")).toEqual(["Skipped"]);
});

test("retry makes the skipped jobs again, whichever failure is retried first", async () => {
  const muster = await rig(8);
  await muster.submitAll([job("a"), job("b"), job("c", { after: ["a", "b"] }), job("d", { after: ["c"] })]);
  await muster.finish("a", { exitCode: 1 });
  await muster.finish("b", { exitCode: 1 });
  await muster.act("retry", "b");
  expect((await muster.act("retry", "a")).map(({ metadata }) => metadata.name)).toEqual(["a", "c", "d"]);
  for (const name of ["a", "b", "c"]) await muster.finish(name);
  expect(await muster.states("c", "d")).toEqual(["Completed", "Running"]);
});

test("a chain of thousands is checked and skipped without recursion", async () => {
  const muster = await rig(1);
  const chain = Array.from({ length: 4000 }, (_, at) => job(`s${at}`, at > 0 ? { after: [`s${at - 1}`] } : {}));
  await muster.submitAll(chain.reverse());
  await muster.finish("s0", { exitCode: 1 });
  expect(await muster.states("s3999")).toEqual(["Skipped"]);
});

test.each([
  [[job("a", { after: ["b"] }), job("b", { after: ["a"] })], "these jobs wait for each other: a after b after a"],
  [[job("a", { after: ["a"] })], "these jobs wait for each other: a after a"],
  [[job("a", { after: ["nobody"] })], 'cannot wait for "nobody"'],
  [[job("a"), job("a"), job("b", { after: ["a"] })], "several jobs of this call have that name"],
  [[job("a", { queue: "defualt" })], 'unknown queue "defualt"; did you mean "default"?'],
  [[job("a", { clusters: ["eats"] })], 'unknown cluster "eats"; did you mean "east"?'],
  [[job("a", { gracePeriod: "11m" })], "gracePeriod 11m is more than queue default allows (10m)"],
  [[job("a", { volumes: [{ claim: "data", mountPath: "/d" }] })], "east cannot mount claims"],
])("a call with a fault makes nothing: %#", async (jobs, message) => {
  const muster = await rig(8);
  await expect(muster.submitAll([job("fine"), ...jobs])).rejects.toThrow(message);
  expect((await muster.control.reads.jobs(ADA, { limit: 10 })).items).toEqual([]);
});
