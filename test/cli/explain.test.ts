import { expect, test, vi } from "vitest";
import { installation } from "../harness/muster.ts";
import { reaches, shell, until } from "./jobs.ts";

/** One cpu, which a job holds until the file `go` exists. */
async function busy(...flags: string[]) {
  const muster = installation();
  const spec = { executor: "local", options: { capacity: { cpu: 1 } } };
  await muster.ok(["apply", "-"], { input: JSON.stringify({ kind: "Cluster", metadata: { name: "local" }, spec }) });
  await muster.ok(shell(until("go"), "-d", "--name=busy", "--cpu=1", ...flags));
  await reaches(muster, "busy", "Running");
  return muster;
}

test("a waiting job's start is told by explain, a dry run, get, describe and run", async () => {
  const muster = await busy("--time-limit=2h");
  const first = await muster.ok(shell("true", "-d", "--name=first", "--cpu=1", "--time-limit=1h"));
  const second = muster.spawn(shell("true", "--name=second", "--cpu=1", "--time-limit=1h"));
  await vi.waitFor(
    () => expect(second.stderr).toMatch(/second is waiting: needs 1 cpu.*should start in [23]h/),
    60_000,
  );

  const text = await muster.ok(["explain", "second"]);
  expect(text).toMatch(/^Reason: .*needs 1 cpu/m);
  expect(text).toMatch(new RegExp(`^Ahead: +1 job: first \\(${first}, `, "m"));
  expect(text).toMatch(/^In the way: +1 running job: busy \(.*its time is up in [12]h/m);
  expect(text).toMatch(/^Start: .*\(in [23]h/m);
  expect(await muster.json(["explain", "second"])).toMatchObject({ state: "Accepted", ahead: { count: 1 } });
  expect(await muster.ok(["get", "jobs"])).toMatch(/first .*should start in [12]h/);
  expect(await muster.ok(["describe", "job", "first"])).toMatch(/^Estimated start: .*\(in [12]h/m);
  const input = "{metadata: {name: third}, spec: {groups: [{command: [x]}]}}";
  expect(await muster.ok(["submit", "--dry-run", "-"], { input })).toMatch(/Ahead: +2 jobs.*\nStart: .*\(in [34]h/);
});

test("explain says so when it cannot know", async () => {
  const muster = await busy();
  await muster.ok(shell("true", "-d", "--name=next", "--cpu=1"));
  const text = await muster.ok(["explain", "next"]);
  expect(text).toMatch(/^Estimate: .*time limit/m);
  expect(text).not.toContain("Start:");
  expect(await muster.run(["explain", "nxet"])).toMatchObject({ code: 1, stderr: expect.stringContaining("nxet") });
});

test("describe shows a queue's policy", async () => {
  const muster = installation();
  const spec = { order: "responsive", maxRunningJobs: 0, perUser: { max: { gpu: 2 } }, minRuntime: "5m" };
  await muster.ok(["apply", "-"], { input: JSON.stringify({ kind: "Queue", metadata: { name: "lab" }, spec }) });
  expect(await muster.ok(["describe", "queue", "lab"])).toMatch(
    /Order: +responsive\nMax running jobs: +0\nMax per user: +gpu=2\nMin runtime: +5m/,
  );
});
