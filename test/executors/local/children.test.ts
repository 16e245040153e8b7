import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { ExecOptions } from "../../../src/executors/contract.ts";
import { keepProbing } from "../../../src/executors/local/swarms/probe.ts";
import { isAlive, localSite, pidsIn } from "./site.ts";

const onLinux = process.platform === "linux";
const PATH = "/usr/bin:/bin";

describe.runIf(onLinux)("a real-time signal", () => {
  test("gives a task 128 plus its number, as every other signal does", async () => {
    const driver = await localSite().connect();
    const signals = [1, 13, 32, 33, 34, 64];
    const runs = await Promise.all(signals.map((signal) => driver.run(`kill -${signal} $$; exit 0`)));
    expect(runs.map(({ end }) => end.exitCode)).toEqual(signals.map((signal) => 128 + signal));
  });

  test.each([undefined, { columns: 80, rows: 24 }])(
    "does the same for an exec, on the terminal %j",
    async (terminal) => {
      const driver = await localSite().connect();
      const task = await driver.start(["sleep", "600"]);
      const command = ["sh", "-c", "kill -34 $$; exit 0"];
      const options: ExecOptions = { command, terminal, input: [], output() {}, signal: new AbortController().signal };
      expect(await driver.executor.exec(task, options)).toBe(162);
    },
  );

  test("fails a command probe", async () => {
    const probe = {
      check: { type: "command", command: ["sh", "-c", "kill -34 $$; exit 0"] },
      periodMs: 10,
      timeoutMs: 60_000,
      failures: 1,
    } as const;
    const told = new AbortController();
    await keepProbing(probe, { workingDir: "/", env: { PATH } }, told.signal, (isReady) => told.abort({ isReady }));
    expect(told.signal.reason).toEqual({ isReady: false });
  });
});

test("tasks that end at the same moment each have their own exit code", async () => {
  const site = localSite();
  const driver = await site.connect();
  const codes = [0, 1, 2, 127, 128, 255, ...Array.from({ length: 30 }, (_, at) => 10 + at)];
  const runs = await Promise.all(codes.map((code) => driver.run(`exit ${code}`)));
  expect(runs.map(({ end }) => end.exitCode)).toEqual(codes);
});

test.runIf(onLinux)(
  "a task and an exec start with no signal ignored or blocked, and only three descriptors",
  async () => {
    const driver = await localSite().connect();
    const task = await driver.start(["sleep", "600"]);
    const outputOfExec = async (command: string[]) => {
      const pieces: Buffer[] = [];
      const output = (_, data: Uint8Array) => void pieces.push(Buffer.from(data));
      await driver.executor.exec(task, { command, input: [], output, signal: new AbortController().signal });
      return Buffer.concat(pieces).toString();
    };
    for (const outputOf of [outputOfExec, async (command: string[]) => (await driver.run(command)).output]) {
      expect(await outputOf(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])).toMatch(/^(Sig\w+:\t0+\n){2}$/);
      // The fourth is the folder that ls is reading.
      expect(await outputOf(["ls", "/proc/self/fd"])).toBe("0\n1\n2\n3\n");
    }
    expect((await driver.run(["readlink", "/proc/self/fd/0"])).output).toBe("/dev/null\n");
  },
);

test.runIf(onLinux)("a descriptor that the supervisor inherited does not reach a command", () => {
  const script = `
    const { startChild } = await import("./src/executors/local/children/start.ts");
    startChild(["ls", "/proc/self/fd"], { workingDir: "/", env: {} }, [0, 1, 2]);`;
  const args = [
    "-c",
    'exec "$@" 200</dev/null',
    "-",
    process.execPath,
    "--import=tsx",
    "--input-type=module",
    "-e",
    script,
  ];
  expect(execFileSync("bash", args, { encoding: "utf8" })).toBe("0\n1\n2\n3\n");
});

test.runIf(onLinux)("a daemon with no environment does not outlive the exec that started it", async () => {
  const site = localSite();
  const driver = await site.connect();
  const task = await driver.start(["sleep", "600"]);
  const daemon = "(env -i setsid /bin/sh -c 'echo $$ > pid; exec sleep 600' > /dev/null 2>&1 &)";
  const command = ["sh", "-c", `${daemon}; until [ -s pid ]; do sleep 0.01; done`];
  await driver.executor.exec(task, { command, input: [], output() {}, signal: new AbortController().signal });
  expect(pidsIn(readFileSync(join(site.dir, "pid"), "utf8")).map(isAlive)).toEqual([false]);
});

test("a script with no #! line is run by sh, and what cannot be run is passed over in PATH", async () => {
  const site = localSite();
  mkdirSync(join(site.dir, "first/tool"), { recursive: true });
  mkdirSync(join(site.dir, "second"));
  site.write("second/tool", "echo wrong", 0o644);
  site.write("tool", 'echo "$# $1 é"', 0o755);
  const driver = await site.connect();
  const { output } = await driver.run(["tool", "a b", ""], { env: { PATH: `absent:first:second::${PATH}` } });
  expect(output).toBe("2 a b é\n");
});

test("a command starts in its directory where the C library cannot enter one", () => {
  const site = localSite();
  const script = `
    import koffi from "koffi";
    const library = koffi.load(null);
    const func = (prototype) => library.func(prototype.replace("addchdir_np", "absent"));
    koffi.load = () => ({ func });
    const { addChdir } = await import("./src/executors/local/children/libc.ts");
    const { startChild } = await import("./src/executors/local/children/start.ts");
    const environment = { workingDir: process.argv[1], env: {} };
    const { exit } = startChild(["./a=b", "x y"], environment, [0, 1, 2]);
    const keepAlive = setInterval(() => {}, 1000);
    console.log((await exit).code, addChdir);
    clearInterval(keepAlive);`;
  site.write("a=b", '#!/bin/sh\necho "$(pwd) $1"; exit 3', 0o755);
  const args = ["--import=tsx", "--input-type=module", "-e", script, site.dir];
  expect(execFileSync(process.execPath, args, { encoding: "utf8" })).toBe(`${site.dir} x y\n3 undefined\n`);
});
