import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { spawn } from "@lydell/node-pty";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isAlive, pidsIn } from "../executors/local/site.ts";
import { CLI, Installation } from "../harness/muster.ts";
import { Person } from "../harness/terminal.ts";
import { reaches, shell, until } from "./jobs.ts";
import { runShell, useShell } from "./terminal-cases.ts";

/** Prints the pids of a child, of one that ignores SIGHUP, and of one that has left its session and lost its parent. */
const BREED = `sleep 600 & echo $!; (trap '' HUP; exec sleep 600) & echo $!; (setsid sleep 600 >/dev/null 2>&1 & echo $!); echo bred`;

const muster = new Installation();
afterAll(() => muster.cleanup());
beforeAll(async () => {
  const options = { capacity: { cpu: 4, gpu: 2 } };
  const client = await muster.client();
  await client.apply([{ kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", options } }]);
  await muster.ok(shell("sleep 600", "-d", "--name=train", "-n2", "--gpu=1"), { env: { MINE: "kept" } });
});

async function breed(job: string, then = "wait") {
  const running = muster.spawn(["exec", job, "--", "sh", "-c", `${BREED}; ${then}`]);
  await expect.poll(() => running.stdout).toContain("bred");
  expect(pidsIn(running.stdout)).toHaveLength(3);
  return { running, survivors: () => pidsIn(running.stdout).filter(isAlive) };
}

test("exec gives a shell on a real terminal", () => useShell(muster, ["exec", "train"], "train"));

test("run -it gives a shell, and ends with it", () => runShell(muster));

test("a command has its task's directory, environment and GPU, and is an event", async () => {
  const script = 'echo "$PWD $MINE $RANK $CUDA_VISIBLE_DEVICES"';
  const said = await muster.ok(["exec", "train", "--task=main-1", "--", "sh", "-c", script], { cwd: "/" });
  const client = await muster.client();
  const { items } = await client.list("tasks", { job: "train" });
  expect(said).toBe(`${muster.dir} kept 1 ${items[1].status.gpus[0]}`);
  expect((await client.list("events", { job: "train", limit: 1 })).items).toMatchObject([
    { name: "main-1", event: "Exec", message: `${(await client.server()).user} ran: sh -c ${JSON.stringify(script)}` },
  ]);
});

test("a piped command passes every byte", async () => {
  const bytes = randomBytes(5_000_000);
  muster.write("in", bytes);
  const line = `"$@" exec train -- sh -c 'cat /dev/stdin; echo done >/dev/stderr; exit 3' <in >out`;
  const { result } = muster.spawnProgram("sh", ["-c", line, "-", process.execPath, CLI]);
  expect(await result).toEqual({ code: 3, stdout: "", stderr: "done\n" });
  expect(readFileSync(join(muster.dir, "out")).equals(bytes)).toBe(true);
});

test.each([
  ["train --task=main-2", 1, 'job train has no running task "main-2"; did you mean'],
  ["train --container=main", 1, "tasks on local have no containers"],
  ["train -- no-such-program", 127, 'the program "no-such-program" was not found'],
  ["train --attach", 1, "is not interactive"],
])("exec %s says what is wrong", async (line, code, message) => {
  const result = await muster.run(["exec", ...line.split(" ")]);
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
});

test("nothing outlives its command, or its client", async () => {
  const [brief, left] = await Promise.all([breed("train", "exit"), breed("train")]);
  expect((await brief.running.result).code).toBe(0);
  expect([brief.survivors(), left.survivors().length]).toEqual([[], 3]);
  left.running.child.kill("SIGKILL");
  await expect.poll(left.survivors).toEqual([]);
});

test("nothing outlives its task, nor holds up its end", async () => {
  const client = await muster.client();
  const groups = [{ command: ["sleep", "600"], resources: { cpu: 0.01 } }];
  await client.submit([{ metadata: { name: "brief" }, spec: { gracePeriod: "10m", groups } }]);
  const { running, survivors } = await breed("brief", "trap '' TERM; sleep 600");
  await client.cancel("brief");
  await client.wait("brief");
  expect(survivors()).toEqual([]);
  expect(await running.result).toMatchObject({ code: 1, stderr: "the task ended while the command ran\n" });
});

test("a command's memory counts towards its task's limit", async () => {
  const client = await muster.client();
  const groups = [{ command: ["sleep", "600"], resources: { cpu: 0.01, memory: "50Mi" } }];
  await client.submit([{ metadata: { name: "small" }, spec: { groups } }]);
  const command = [process.execPath, "-e", "const kept = Buffer.alloc(1e8, 1); setInterval(() => kept, 1000)"];
  const [{ status }] = await Promise.all([client.wait("small"), client.exec("small", { command }).catch(() => {})]);
  expect(status).toMatchObject({ state: "Failed", reason: "OOMKilled" });
});

test("run -it says why it waits, and a command that succeeds completes the job", async () => {
  const person = new Person(muster, ["run", "-it", "--name=patient", "--cpu=4", "--", "sh", "-c", "tty"]);
  await person.sees("patient is waiting: ");
  person.type("\x03");
  expect(await person.outcome()).toEqual({ code: 130, isRestored: true });
  await reaches(muster, "patient", "Killed");

  const piped = await muster.run(["run", "-i", "--cpu=0.01", "--", "tr", "a", "b"], { input: "aha" });
  expect(piped).toEqual({ code: 0, stdout: "bhb", stderr: "" });
  await reaches(muster, "tr", "Completed");
});

test("a signal restores the terminal, and run -it gives up its room with its client", async () => {
  const person = new Person(muster, ["run", "-it", "--name=gone", "--cpu=0.01"]);
  await person.seesPrompt();
  person.signal("SIGHUP");
  expect(await person.outcome()).toEqual({ code: 129, isRestored: true });
  const { status } = await (await muster.client()).wait("gone");
  expect(status).toMatchObject({ state: "Killed", reason: "Unattended", message: "its client left" });
});

test("when its terminal is closed, exec ends as a hang-up and does not abort", async () => {
  const pty = spawn(process.execPath, [CLI, "exec", "train", "--", "sh", "-c", "echo up; sleep 600"], {
    env: muster.env,
  });
  await new Promise((resolve) => pty.onData(resolve));
  pty.destroy();
  expect(await new Promise((resolve) => pty.onExit(resolve))).toMatchObject({ signal: constants.signals.SIGHUP });
});

test("when the server is killed, the terminal is restored and nothing is left", async () => {
  const person = new Person(muster, ["exec", "train", "--", "sh", "-c", `${BREED}; ${until("never")}`]);
  await person.sees("bred");
  const pids = pidsIn(person.screen.replace(/.*pid \d+\./s, ""));
  expect(pids.filter(isAlive)).toHaveLength(3);
  await muster.kill();
  expect(await person.outcome()).toEqual({ code: 1, isRestored: true });
  expect(person.screen).toContain("the command was cut off: the connection was lost");
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});
