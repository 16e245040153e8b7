import { execFileSync, spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { checkWrapper, WRAPPER_CASES } from "../wrapper-cases.ts";
import { HOUR_MS, isAlive, localSite, pidsIn } from "./site.ts";

const onLinux = process.platform === "linux";
/** Tells its pid only once it is where the test wants it. */
const CHILD = "/bin/sh -c 'echo $$ > pid; exec sleep 600'";
const REPORT = "until [ -s pid ]; do sleep 0.01; done; cat pid; echo ready";

const CHILDREN = {
  "in the task's group": `${CHILD} &`,
  "that ignores SIGTERM": `(trap '' TERM; exec ${CHILD}) &`,
  ...(onLinux && {
    "in a group of its own, with no environment": `bash -c 'set -m; env -i "$@" > /dev/null 2>&1 &' - ${CHILD};`,
    "in a session of its own": `setsid ${CHILD} &`,
    "that became a daemon": `(setsid ${CHILD} > /dev/null 2>&1 &);`,
    "in a session of its own, with no environment": `(env -i setsid ${CHILD} &);`,
    "that became a daemon with no environment": `(env -i setsid ${CHILD} > /dev/null 2>&1 &);`,
  }),
};

describe.each(Object.entries(CHILDREN))("a child %s", (_, child) => {
  test("is gone when the task has exited by itself", async () => {
    const driver = await localSite().connect();
    const { end, output } = await driver.run(`${child} ${REPORT}`);
    expect(end.exitCode).toBe(0);
    expect(pidsIn(output).map(isAlive)).toEqual([false]);
  });

  test("is gone when the task has been stopped", async () => {
    const driver = await localSite().connect();
    const task = await driver.start(`${child} ${REPORT}; sleep 600`);
    const pids = pidsIn(await driver.printed(task, "ready"));
    expect(pids.map(isAlive)).toEqual([true]);
    await driver.executor.stop(task, 100);
    await driver.ended(task);
    expect(pids.map(isAlive)).toEqual([false]);
  });
});

test.runIf(onLinux)("a child that only its parent gives away is gone after a stop", async () => {
  const driver = await localSite().connect();
  const task = await driver.start(`env -i setsid ${CHILD} > /dev/null 2>&1 & ${REPORT}; wait`);
  const pids = pidsIn(await driver.printed(task, "ready"));
  await driver.executor.stop(task, HOUR_MS);
  await driver.ended(task);
  expect(pids.map(isAlive)).toEqual([false]);
});

test.runIf(onLinux)("daemons that are still starting when their tasks exit are found", async () => {
  const driver = await localSite().connect();
  const runs = await Promise.all(
    Array.from({ length: 20 }, () => driver.run("setsid env sleep 600 > /dev/null 2>&1 & echo $!")),
  );
  expect(runs.flatMap(({ output }) => pidsIn(output)).map(isAlive)).toEqual(Array(20).fill(false));
});

test("the end of a task touches neither another task nor a stranger", async () => {
  const driver = await localSite().connect();
  const doomed = await driver.start("sleep 600 & echo ready; wait");
  const other = await driver.start("sleep 600 & echo $$ $! ready; wait");
  const stranger = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void stranger.kill());
  const pids = pidsIn(await driver.printed(other, "ready"));
  await driver.executor.stop(doomed, 0);
  await driver.ended(doomed);
  expect([...pids, stranger.pid].map(isAlive)).toEqual([true, true, true]);
});

test("each task leads a process group of its own", async () => {
  const driver = await localSite().connect();
  const script = "echo $$; cut -d ' ' -f 5 /proc/$$/stat 2>/dev/null || ps -o pgid= -p $$";
  const [pid, group] = pidsIn((await driver.run(script)).output);
  expect(group).toBe(pid);
});

test("a task that a signal ends has 128 plus its number", async () => {
  const driver = await localSite().connect();
  const task = await driver.start(["sleep", "600"]);
  await driver.executor.stop(task, HOUR_MS);
  expect(await driver.ended(task)).toMatchObject({ exitCode: 143 });
});

test("a second stop sends no second SIGTERM, and a trap keeps its own background jobs", async () => {
  const site = localSite();
  const driver = await site.connect();
  // Until it has exec'd, a shell's child looks like a shell with a trap. So none is being started when the stop comes.
  const task = await driver.start("trap 'echo term' TERM; mkfifo go; cat go & echo $! ready; until wait; do :; done");
  const [child] = pidsIn(await driver.printed(task, "ready"));
  await expect.poll(() => `${execFileSync("ps", ["-o", "comm=", "-p", `${child}`])}`).toContain("cat");
  await driver.executor.stop(task, HOUR_MS);
  await driver.printed(task, "term");
  await driver.executor.stop(task, HOUR_MS / 2);
  expect(isAlive(child)).toBe(true);
  site.write("go");
  expect(await driver.output(task, true)).toBe(`${child} ready\nterm\n`);
});

test("a program under a shell that dies of SIGTERM still gets its grace period", async () => {
  const site = localSite();
  site.write("train.sh", "trap 'sleep 0.5; echo saved; exit' TERM; echo ready; while :; do sleep 1 & wait; done");
  const driver = await site.connect();
  const task = await driver.start("sh train.sh; echo unreachable");
  await driver.printed(task, "ready");
  await driver.executor.stop(task, HOUR_MS);
  expect(await driver.output(task, true)).toBe("ready\nsaved\n");
});

describe.runIf(onLinux)("a program gets SIGTERM once, and saves with its worker alive, under", () => {
  test.each(Object.entries(WRAPPER_CASES))("%s", async (_, wrapping) => {
    await checkWrapper(await localSite().connect(), wrapping);
  });
});

test("what a program leaves behind gets SIGTERM when it has ended, and the rest of the grace period", async () => {
  const site = localSite();
  site.write(
    "helper.sh",
    "trap 'sleep 0.3; echo helper ended; exit' TERM; echo ready; while :; do sleep 1 & wait; done",
  );
  const program = `require("child_process").spawn("sh", ["helper.sh"], { stdio: "inherit" });
    process.on("SIGTERM", () => setTimeout(() => { console.log("saved"); process.exit(); }, 500));`;
  const driver = await site.connect();
  const task = await driver.start([process.execPath, "-e", program]);
  await driver.printed(task, "ready");
  await driver.executor.stop(task, HOUR_MS);
  expect(await driver.output(task, true)).toBe("ready\nsaved\nhelper ended\n");
});

test("a second stop can bring the end forward, and cannot put it off", async () => {
  const driver = await localSite().connect();
  for (const gracePeriodsMs of [
    [100 * 24 * HOUR_MS, 0],
    [300, HOUR_MS],
  ]) {
    const task = await driver.start("trap '' TERM; echo ready; sleep 600");
    await driver.printed(task, "ready");
    for (const gracePeriodMs of gracePeriodsMs) await driver.executor.stop(task, gracePeriodMs);
    expect(await driver.ended(task)).toMatchObject({ exitCode: 137 });
  }
});

test("purging a job ends what still runs of it", async () => {
  const driver = await localSite().connect();
  const task = await driver.start("trap '' TERM; echo $$ ready; while :; do echo; sleep 0.01; done");
  const pids = pidsIn(await driver.printed(task, "ready"));
  await driver.executor.purge(task.jobId);
  expect(pids.map(isAlive)).toEqual([false]);
  expect(await driver.output(task)).toBe("");
});
