import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { CLI, Installation } from "../harness/muster.ts";
import { hasTerminal, onTerminal } from "../harness/terminal.ts";
import { reaches, shell, until } from "./jobs.ts";

const muster = new Installation();
afterAll(() => muster.cleanup());

const sorted = (text) => text.trimEnd().split(/\r?\n/).sort();

test("runs a gang, and prints nothing but its output", async () => {
  const { code, stdout } = await muster.run(shell('echo "rank $RANK of $WORLD_SIZE"', "-n", "4"));
  expect(sorted(stdout)).toEqual([0, 1, 2, 3].map((rank) => `rank ${rank} of 4`));
  expect(code).toBe(0);
});

test("runs in the caller's directory and environment, and gives the program its own flags", async () => {
  const cwd = join(muster.write("deep er/file", ""), "..");
  const args = ["run", "--cpu=0.01", "-e", "B=x=y", "sh", "-c", 'echo "$PWD|$A|$B|$1"', "sh", "--help $(id)"];
  expect(await muster.ok(args, { cwd, env: { A: "1 2" } })).toBe(`${cwd}|1 2|x=y|--help $(id)`);
});

test("passes one task's bytes as they are", async () => {
  const script = `"$0" "$1" run --cpu=0.01 -- printf '\\377\\0a\\rb' | od -An -tx1`;
  const { stdout } = await muster.spawnProgram("sh", ["-c", script, process.execPath, CLI]).result;
  expect(stdout.trim()).toBe("ff 00 61 0d 62");
});

test("never mixes the lines of two tasks", async () => {
  const script = `printf "start$RANK "; touch half$RANK; ${until("half0")}; ${until("half1")}; printf "end$RANK\\nlast"`;
  expect(sorted(await muster.ok(shell(script, "-n", "2", "--prefix")))).toEqual([
    "[main-0] last",
    "[main-0] start0 end0",
    "[main-1] last",
    "[main-1] start1 end1",
  ]);
});

test("breaks a line that would fill its memory, and loses none of it", async () => {
  const script = "[ $RANK = 1 ] || head -c 20000000 /dev/zero";
  const lengths = (await muster.ok(shell(script, "-n", "2"))).split("\n").map((line) => line.length);
  expect(lengths).toHaveLength(2);
  expect(lengths[0] + lengths[1]).toBe(20_000_000);
});

test("exits with the failed task's code, after the output of every attempt", async () => {
  const { code, stdout, stderr } = await muster.run(shell("echo try $MUSTER_ATTEMPT; exit 7", "--retries=1"));
  expect({ code, stdout }).toEqual({ code: 7, stdout: "try 1\ntry 2\n" });
  expect(stderr).toMatch(/sh \(\S+\) failed: /);
});

test("names a program that does not exist", async () => {
  const { code, stderr } = await muster.run(["run", "--cpu=0.01", "--", "no-such-program"]);
  expect(stderr).toMatch(/failed: .*no-such-program/);
  expect(code).not.toBe(0);
});

test("gives advice for a job that can never fit", async () => {
  const { code, stdout, stderr } = await muster.run(["run", "--cpu", "100000", "--", "true"]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^true can never start: it needs 100000 cpu .* Try --cpu [\d.]+\.\n$/);
});

test("with --detach prints the id alone, and a later job says that it waits for it", async () => {
  const first = await muster.run(shell(until("go"), "--detach", "--name=first"));
  expect(first.stdout).toBe(`${(await muster.json(["get", "job", "first"])).metadata.id}\n`);
  const second = muster.spawn(shell("echo done", "--after", "first:finished"));
  await expect.poll(() => second.stderr).toMatch(/sh is waiting: .*first/);
  muster.write("go", "");
  expect(await second.result).toMatchObject({ code: 0, stdout: "done\n" });
});

test("with -o json keeps standard output for the job", async () => {
  const { stdout, stderr } = await muster.run(shell("echo hello", "-o", "json", "-l", "a=b", "--priority=-3"));
  expect(JSON.parse(stdout)).toMatchObject({
    metadata: { labels: { a: "b" } },
    spec: { priority: -3 },
    status: { state: "Completed" },
  });
  expect(stderr).toContain("hello\n");
});

test.each([
  [["--memory", "16000"], 2, /^--memory: "16000" has no unit/],
  [["--time-limit", "90"], 2, /^--time-limit: "90" has no unit/],
  [["--name", "a b"], 2, /^--name: "a b" is not valid/],
  [["-n", "20000"], 2, /^-n: 20000 tasks are too many/],
  [["--array", "2000000"], 2, /^--array: must be at most/],
  [["--after", "a:done"], 2, /^--after: unknown value "done"/],
  [["--queue", "defualt"], 1, /^--queue: .*did you mean "default"/],
  [["--image", "python:3.13"], 1, /^--image: no cluster can run it/],
  [["--after", "nobody"], 1, /^--after: .*nobody/],
])("shows a fault in %j at its flag", async (flags, code, message) => {
  const result = await muster.run(shell("true", "-l", "refused=yes", ...flags));
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) });
  expect((await (await muster.client()).list("jobs", { label: "refused" })).items).toEqual([]);
});

describe("an interruption", () => {
  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ])("by %s cancels the job, and shows its last words", async (signal, code) => {
    const run = muster.spawn(shell(`trap 'echo bye; exit' TERM; echo up; ${until("never")}`, `--name=${signal}`));
    await expect.poll(() => run.stdout).toBe("up\n");
    run.child.kill(signal);
    expect(await run.result).toMatchObject({ code, stdout: expect.stringMatching(/bye\n$/) });
    expect((await muster.json(["get", "job", signal])).status.state).toBe("Killed");
  });

  test("a second time leaves without waiting", async () => {
    const run = muster.spawn(shell(`trap '' TERM; echo up; ${until("never")}`, "--name=deaf", "--grace-period=5m"));
    await expect.poll(() => run.stdout).toBe("up\n");
    run.child.kill("SIGINT");
    await expect.poll(() => run.stderr).toContain("Ctrl-C again");
    run.child.kill("SIGINT");
    expect((await run.result).code).toBe(130);
    expect((await muster.json(["get", "job", "deaf"])).status.state).toBe("Killing");
  });

  test("by a reader that leaves cancels the job quietly", async () => {
    const run = muster.spawn(shell("while echo more; do sleep 0.02; done", "--name=endless"));
    await expect.poll(() => run.stdout).toContain("more");
    run.child.stdout.destroy();
    const { code, stderr } = await run.result;
    expect(code).toBe(141);
    expect(stderr).not.toMatch(/EPIPE|cancel/);
    await reaches(muster, "endless", "Killed");
  });
});

test.each(["SIGKILL", "SIGTERM"])("prints each line once across a %s of the server", async (signal) => {
  const steps = `seq 1 3000; printf 30; ${until(`${signal}-down`)}; echo 01; seq 3002 6000; touch ${signal}-$RANK`;
  const run = muster.spawn(shell(`${steps}; ${until(`${signal}-end`)}`, "--prefix"));
  await expect.poll(() => run.stdout).toContain(" 3000\n");
  await muster.kill(signal);
  muster.write(`${signal}-down`, "");
  await expect.poll(() => existsSync(join(muster.dir, `${signal}-0`))).toBe(true);
  muster.write(`${signal}-end`, "");
  const expected = Array.from({ length: 6000 }, (_, at) => `[main-0] ${at + 1}\n`).join("");
  expect(await run.result).toMatchObject({ code: 0, stdout: expected });
});

describe.skipIf(!hasTerminal)("on a terminal", () => {
  test("an array has a progress bar, and its lines have coloured prefixes", async () => {
    const run = onTerminal(muster, shell(`echo hi; [ $MUSTER_INDEX = 0 ] || ${until("rest")}`, "--array=4"));
    await expect.poll(() => run.stdout).toMatch(/█{5}░{15} 1\/4 {2}3 running/);
    muster.write("rest", "");
    const { code, stdout } = await run.result;
    expect(stdout).toContain("\x1b[36m[main-0]\x1b[0m hi\r\n");
    expect(stdout.split("\r\x1b[K").at(-1)).not.toContain("░");
    expect(code).toBe(0);
  });

  test("NO_COLOR leaves the prefixes plain", async () => {
    const { stdout } = await onTerminal(muster, shell("echo hi", "-n", "2"), { env: { NO_COLOR: "1" } }).result;
    expect(stdout).toContain("[main-1] hi\r\n");
    expect(stdout).not.toContain("\x1b[0m");
  });
});
