import { afterAll, expect, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { reaches, shell, until } from "./jobs.ts";

const muster = new Installation();
afterAll(() => muster.cleanup());

async function running(name, ...flags) {
  const id = await muster.ok(shell(`echo $MUSTER_ATTEMPT; ${until(name)}`, "-d", `--name=${name}`, ...flags));
  await expect.poll(() => muster.ok(["logs", id])).toContain("1");
  return id;
}

test("wait times out, then succeeds once the job has completed", async () => {
  const id = await running("slow");
  expect(await muster.run(["wait", "slow", "--timeout", "50ms"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`timed out after 50ms: slow (${id}) is still Running`),
  });
  const wait = muster.spawn(["wait", "slow"]);
  const logs = muster.spawn(["logs", "-f", "slow"]);
  muster.write("slow", "");
  expect(await wait.result).toMatchObject({ code: 0, stdout: `job slow (${id}) is Completed\n` });
  expect(await logs.result).toMatchObject({ code: 0, stdout: "1\n" });
});

test("suspend and resume run the job again", async () => {
  await running("paused");
  expect((await muster.json(["suspend", "paused"])).status.state).toBe("Suspended");
  await muster.ok(["resume", "--state", "Suspended"]);
  await expect.poll(() => muster.ok(["logs", "paused"])).toBe("2");
  expect(await muster.ok(["logs", "paused", "--attempt", "1"])).toBe("1");
  expect(await muster.ok(["logs", "paused", "--all-attempts"])).toBe("1\n2");
});

test("cancel goes on past a job that it cannot find, and wait then fails", async () => {
  await running("doomed");
  const { code, stdout, stderr } = await muster.run(["cancel", "nobody", "doomed"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/^job doomed \S+ is Kill/) });
  expect(stderr).toContain("nobody");
  expect(await muster.run(["wait", "doomed"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/cancelled/) });
});

test("cancel with a filter touches only the live jobs that match", async () => {
  await muster.ok(shell("true", "-l", "sweep=1"));
  const [matching, other] = [await running("in", "-l", "sweep=1"), await running("out", "-l", "sweep=2")];
  const { items } = await muster.json(["cancel", "-l", "sweep=1"]);
  expect(items.map(({ metadata }) => metadata.id)).toEqual([matching]);
  expect((await muster.json(["get", "job", other])).status.state).toBe("Running");
});

test("retry with a filter makes a failed job and its skipped follower again, once each", async () => {
  await muster.run(shell("test -e fixed", "--name=head", "-l", "chain=1"));
  await muster.run(shell("true", "--name=tail", "--after=head", "-l", "chain=1"));
  await reaches(muster, "tail", "Skipped");
  muster.write("fixed", "");
  const ids = (await muster.ok(["retry", "-l", "chain=1"])).split("\n");
  const { items } = await muster.json(["wait", ...ids]);
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["head", "tail"]);
});

test("kill stops one task, which then has a retry", async () => {
  await running("victim", "--retries=1");
  await muster.ok(["kill", "victim", "--task", "main-0"]);
  await expect.poll(() => muster.ok(["logs", "victim"])).toBe("2");
});

test("delete refuses a running job, unless forced", async () => {
  const id = await running("busy");
  expect((await muster.run(["delete", "job", "busy"])).code).toBe(1);
  expect(await muster.ok(["delete", "job", "busy", "--force"])).toContain(`job busy (${id})`);
  await expect.poll(async () => (await muster.run(["get", "job", id])).code).toBe(1);
});

test("many jobs are held, waited for and cancelled together, and each is told of once", async () => {
  const first = await running("before-many");
  const spec = { after: [{ job: first }], groups: [{ command: ["true"] }] };
  const manifestOf = (at) => ({ kind: "Job", metadata: { name: `many-${at}`, labels: { set: "many" } }, spec });
  muster.write("many.yaml", Array.from({ length: 70 }, (_, at) => JSON.stringify(manifestOf(at))).join("\n---\n"));
  const ids = (await muster.ok(["submit", "many.yaml"])).split("\n");
  const told = (text: string) =>
    [...text.matchAll(/^job \S+ \((\w+)\) is (\w+)/gm)].map(([, id, state]) => `${id} ${state}`);
  const each = (state: string, some = ids) => some.map((id) => `${id} ${state}`);

  expect(told(await muster.ok(["hold", "-l", "set=many"])).sort()).toEqual(each("New").sort());
  const early = await muster.run(["wait", ...ids, "many-0", "--timeout", "50ms"]);
  expect([early.code, told(early.stdout)]).toEqual([1, each("New", [...ids, ids[0]])]);
  const wait = muster.spawn(["wait", ...ids]);
  expect(told(await muster.ok(["cancel", "-l", "set=many"])).sort()).toEqual(each("Killed").sort());
  expect(told((await wait.result).stdout)).toEqual(each("Killed"));
  await muster.ok(["cancel", first]);
});
