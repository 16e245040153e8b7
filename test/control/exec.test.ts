import { expect, test } from "vitest";
import { ADA, job, type Rig, rig } from "./rig.ts";

const BOB = { user: "bob", isAdmin: false, onOwnMachine: true };
const EVE = { ...BOB, user: "eve" };

/** Starts a command, which runs until the test ends it. */
async function exec(muster: Rig, name: string, query = {}, actor = ADA) {
  const start = await muster.control.commands.exec(actor, name, query);
  const result = start(undefined, { input: [], output() {}, signal: new AbortController().signal }).catch(
    (error) => error.message,
  );
  await muster.clock.advance();
  return { result, command: muster.cluster.commands.at(-1) };
}

test("only the owner and admins may, and each use is stored before it starts", async () => {
  const muster = await rig(2);
  const [{ metadata }] = await muster.submitAll([job("train")], BOB);
  await expect(exec(muster, metadata.id, {}, EVE)).rejects.toMatchObject({ code: "Forbidden" });
  await exec(muster, metadata.id, {}, BOB);

  const start = await muster.control.commands.exec(ADA, metadata.id, {});
  void start(["ls", "a b"], { input: [], output() {}, signal: new AbortController().signal });
  await muster.clock.advance();
  expect(muster.cluster.commands).toHaveLength(2);
  await muster.restart();
  const { items } = await muster.control.reads.events(ADA, { job: metadata.id, kind: "Task", limit: 100 });
  expect(items.filter(({ event }) => event === "Exec").map(({ message }) => message)).toEqual([
    'ada ran: ls "a b"',
    "bob ran: a shell",
  ]);
});

test("nothing runs that cannot be recorded", async () => {
  const muster = await rig(2);
  await muster.submit("train");
  await muster.database.schema.alterTable("events").renameTo("away").execute();
  const { result } = await exec(muster, "train");
  expect([await result, muster.cluster.commands]).toEqual([expect.stringContaining("cannot write"), []]);
});

test("a job that waits, has ended or cannot be reached says so", async () => {
  const muster = await rig(1);
  await muster.submit("first");
  await muster.submit("second");
  await expect(exec(muster, "second")).rejects.toThrow("job second has no running task; it is Accepted");
  await muster.finish("first");
  await expect(exec(muster, "first")).rejects.toThrow("job first has no running task; it is Completed");
  muster.cluster.setReachable(false);
  await muster.clock.advance();
  await expect(exec(muster, "second")).rejects.toThrow("the task is on east, which cannot be reached");
});

test("an interactive job lasts as long as its command, and takes one client", async () => {
  const muster = await rig(1);
  await muster.submit("visit", { interactive: true });
  const { command, result } = await exec(muster, "visit", { attach: true });
  expect(command.options.command).toEqual(["work"]);
  await expect(exec(muster, "visit", { attach: true })).rejects.toThrow("has been attached to already");
  await muster.clock.advance(3_600_000);
  expect(await muster.states("visit")).toEqual(["Running"]);

  muster.cluster.lingers = true;
  command.exit(5);
  expect(await muster.settled(result)).toBe(5);
  muster.cluster.lingers = false;
  await muster.restart();
  expect(await muster.status("visit")).toMatchObject({ state: "Failed", exitCode: 5 });
});

test("an interactive job that nobody attaches to is cancelled a minute after its start, not while it waits", async () => {
  const muster = await rig(1);
  await muster.submit("first");
  await muster.submit("visit", { interactive: true });
  await muster.clock.advance(3_600_000);
  await muster.finish("first");
  await muster.clock.advance(59_000);
  expect(await muster.states("visit")).toEqual(["Running"]);
  await muster.clock.advance(2_000);
  expect(await muster.status("visit")).toMatchObject({ state: "Killed", reason: "Unattended" });
  expect(muster.running("visit")).toEqual([]);
});

test("an interactive job does not keep its room after a crash of the server", async () => {
  const muster = await rig(1);
  await muster.submit("visit", { interactive: true });
  await exec(muster, "visit", { attach: true });
  await muster.restart();
  await muster.clock.advance(61_000);
  expect(await muster.status("visit")).toMatchObject({ state: "Killed", reason: "Unattended" });
});

test.each([
  [{ reason: "Evicted" }, { state: "Killed", reason: "Unattended" }],
  [
    { reason: "OOMKilled", exitCode: 137 },
    { state: "Failed", reason: "OOMKilled" },
  ],
])("an interactive job whose task ends with %j is not run again", async (end, status) => {
  const muster = await rig(1);
  await muster.submit("visit", { interactive: true });
  const { command } = await exec(muster, "visit", { attach: true });
  command.fail(new Error("the task ended"));
  await muster.clock.advance(100);
  await muster.finish("visit", end);
  await muster.clock.advance(5_000);
  expect(await muster.status("visit")).toMatchObject(status);
});

test("an interactive job that is stopped under its client says why, and does not come back", async () => {
  const muster = await rig(1);
  await muster.submit("visit", { interactive: true });
  const { command } = await exec(muster, "visit", { attach: true });
  await muster.submit("urgent", { priority: 1, preemptOwn: true });
  command.exit(143);
  await muster.clock.advance();
  expect(await muster.status("visit")).toMatchObject({ state: "Killed", message: expect.stringContaining("urgent") });
});

test.each([
  [{ replicas: 2 }, "is for a job of one task"],
  [{ retries: 1 }, "is not retried"],
])("an interactive job with %j is refused", async (fields, message) => {
  await expect((await rig(2)).submit("visit", { interactive: true, ...fields })).rejects.toThrow(message);
});
