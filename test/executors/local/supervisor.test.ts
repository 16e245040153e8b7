import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { processTable } from "../../../src/executors/local/supervisor/processes/system-table.ts";
import { HOUR_MS, isAlive, localSite, pidsIn } from "./site.ts";

const onLinux = process.platform === "linux";
const UNTIL_GO = "until [ -e go ]; do sleep 0.01; done";

test("a task that ends while no server is there keeps its exit code and its log", async () => {
  const site = localSite();
  const first = await site.connect();
  const task = await first.start(`echo before; echo run >> runs; ${UNTIL_GO}; echo after; exit 17`);
  await first.executor.close();
  site.write("go");
  await expect.poll(() => site.supervisors()).toEqual([]);

  const second = await site.connect();
  expect(second.reports("taskEnded", task)).toMatchObject([{ exitCode: 17 }]);
  await second.executor.start(task);
  expect(await second.output(task, true)).toBe("before\nafter\n");
  expect(readFileSync(join(site.dir, "runs"), "utf8")).toBe("run\n");
});

test("tasks outlive a server whose whole process group gets SIGKILL", async () => {
  const site = localSite();
  const task = { id: "j-main-0-1", jobId: "j", command: ["sh", "-c", `${UNTIL_GO}; echo alive; exit 4`] };
  const script = `
    const { localExecutor } = await import("./src/executors/local/kind.ts");
    const [dataDir, workingDir, task] = process.argv.slice(1);
    const executor = localExecutor.create({ cluster: "local", dataDir, options: localExecutor.parseOptions({}) });
    await executor.register();
    await executor.start({ ...JSON.parse(task), workingDir, gpus: [], resources: new Map(), env: {} });
    process.kill(0, "SIGKILL");`;
  const args = ["--import=tsx", "--input-type=module", "-e", script, site.dataDir, site.dir, JSON.stringify(task)];
  const server = spawn(process.execPath, args, { detached: true, stdio: "inherit" });
  expect(await once(server, "exit")).toEqual([null, "SIGKILL"]);

  const driver = await site.connect();
  site.write("go");
  expect(await driver.ended(task)).toMatchObject({ exitCode: 4 });
  expect(await driver.output(task)).toBe("alive\n");
});

test("the grace period runs on while no server is there", async () => {
  const site = localSite();
  const first = await site.connect();
  const task = await first.start("trap '' TERM; echo ready; sleep 600");
  await first.printed(task, "ready");
  await first.executor.stop(task, 300);
  await first.executor.close();
  await expect.poll(() => site.supervisors()).toEqual([]);
  expect(await (await site.connect()).ended(task)).toMatchObject({ exitCode: 137 });
});

test("a killed supervisor's tasks are Lost, and nothing is left of them", async () => {
  const site = localSite();
  const first = await site.connect();
  const { task: finished } = await first.run("exit 6");
  const daemon = onLinux ? "(setsid sleep 600 > /dev/null 2>&1 & echo $!);" : "";
  const task = await first.start(`${daemon} env -i sleep 600 > /dev/null 2>&1 & echo $$ $! ready; wait`);
  const output = await first.printed(task, "ready");
  const following = expect(first.output(task, true)).rejects.toThrow("the connection to the supervisor was lost");
  await site.killSupervisor();
  await following;
  await expect.poll(() => first.observations.at(-1)).toMatchObject({ type: "unreachable" });
  await expect(first.executor.start(first.task("true"))).rejects.toThrow("lost");
  expect(pidsIn(output).every(isAlive)).toBe(true);

  const second = await site.connect();
  await second.executor.start(task);
  expect(await second.ended(task)).toMatchObject({ reason: "Lost", message: "its supervisor died while it ran" });
  expect(pidsIn(output).filter(isAlive)).toEqual([]);
  expect(await second.output(task, true)).toBe(output);
  expect(await second.ended(finished)).toMatchObject({ exitCode: 6 });
});

test("a stranger with an orphan's pid is left alone, also after a reboot", async () => {
  const site = localSite();
  const stranger = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void stranger.kill());
  const { pid } = stranger;
  const birth = processTable.birthOf(pid);
  const records = [
    { id: "reused", jobId: "j", traits: { mark: "a", leader: { pid, birth: birth - 5, boot: processTable.boot } } },
    { id: "rebooted", jobId: "j", traits: { mark: "b", leader: { pid, birth, boot: "earlier" } } },
  ];
  mkdirSync(site.dataDir);
  site.write("data/journal", records.map((record) => `${JSON.stringify(record)}\n`).join(""));

  const driver = await site.connect();
  expect(await driver.ended(records[0])).toMatchObject({ reason: "Lost" });
  expect(await driver.ended(records[1])).toMatchObject({ message: "the machine restarted while it ran" });
  expect(isAlive(pid)).toBe(true);
});

test("a journal that ends in half a line loses nothing else", async () => {
  const site = localSite();
  const { task: before } = await (await site.connect()).run("exit 1");
  await site.killSupervisor();
  appendFileSync(join(site.dataDir, "journal"), '{"id":"torn","jo');
  const { task: after } = await (await site.connect()).run("exit 2");
  await site.killSupervisor();
  const driver = await site.connect();
  expect([await driver.ended(before), await driver.ended(after)]).toMatchObject([{ exitCode: 1 }, { exitCode: 2 }]);
});

test("a task that cannot be recorded does not start, and can start later", async () => {
  const site = localSite();
  const driver = await site.connect();
  const task = driver.task("echo run >> runs");
  mkdirSync(join(site.dataDir, "journal.draft"));
  await expect(driver.executor.start(task)).rejects.toThrow("the supervisor cannot write its journal");
  rmSync(join(site.dataDir, "journal.draft"), { recursive: true });
  await driver.executor.start(task);
  await driver.ended(task);
  expect(readFileSync(join(site.dir, "runs"), "utf8")).toBe("run\n");
});

test("forgotten tasks are not reported again, and the journal does not grow with them", async () => {
  const site = localSite();
  const driver = await site.connect();
  const { task: kept } = await driver.run("exit 8");
  const count = 15_000;
  const tasks = Array.from({ length: count }, (_, index) => ({ id: `j-main-${index}-1`, jobId: "j" }));
  for (let at = 0; at < count; at += 100) {
    const batch = tasks.slice(at, at + 100);
    await Promise.all(batch.map((task) => driver.executor.stop(task, 0)));
    for (const { id } of batch) driver.executor.forget(id);
  }
  await driver.executor.close();
  await expect.poll(() => site.supervisors()).toEqual([]);
  expect(readFileSync(join(site.dataDir, "journal"), "utf8").split("\n").length).toBeLessThan(count);
  const { observations } = await site.connect();
  expect(observations.filter(({ type }) => type === "taskEnded")).toMatchObject([{ taskId: kept.id, exitCode: 8 }]);
});

test("servers that start at once share one supervisor, and a task runs once", async () => {
  const site = localSite();
  await site.connect();
  await site.killSupervisor();
  const drivers = await Promise.all(Array.from({ length: 5 }, () => site.connect()));
  const task = drivers[0].task("echo run >> runs");
  await Promise.all(drivers.map((driver) => driver.executor.start(task)));
  await Promise.all(drivers.map((driver) => driver.ended(task)));
  await expect.poll(() => site.supervisors()).toHaveLength(1);
  expect(readFileSync(join(site.dir, "runs"), "utf8")).toBe("run\n");
});

test("the supervisor ends its tasks and leaves when its folder is deleted", async () => {
  const site = localSite();
  const driver = await site.connect();
  const task = await driver.start("trap '' TERM; echo $$ ready; sleep 600");
  const pids = pidsIn(await driver.printed(task, "ready"));
  await driver.start(`${UNTIL_GO}; echo with nowhere to go`);
  rmSync(site.dataDir, { recursive: true });
  site.write("go");
  await expect.poll(() => site.supervisors()).toEqual([]);
  expect(pids.map(isAlive)).toEqual([false]);
  expect(existsSync(site.dataDir)).toBe(false);
});

test("SIGTERM makes the supervisor stop its tasks gracefully, as Lost", async () => {
  const site = localSite();
  const first = await site.connect();
  const task = await first.start("trap 'echo saved; exit' TERM; echo ready; sleep 600 & wait", {
    gracePeriodMs: HOUR_MS,
  });
  await first.printed(task, "ready");
  process.kill(site.supervisors()[0], "SIGTERM");
  await expect.poll(() => site.supervisors()).toEqual([]);
  const second = await site.connect();
  expect(await second.ended(task)).toMatchObject({ reason: "Lost", message: "its supervisor was stopped by SIGTERM" });
  expect(await second.output(task)).toBe("ready\nsaved\n");
});

test("a folder whose path is too long for a socket's address works", async () => {
  const site = localSite({}, join("a folder", "x".repeat(200), "data"));
  const task = await (await site.connect()).start(`${UNTIL_GO}; echo far`);
  const second = await site.connect();
  site.write("go");
  expect(await second.output(task, true)).toBe("far\n");
  expect(site.supervisors()).toHaveLength(1);
});

test("a supervisor of another protocol is named, and not replaced", async () => {
  const site = localSite();
  mkdirSync(join(site.dataDir, "sockets"), { recursive: true });
  const hello = `${JSON.stringify({ type: "hello", version: 999, pid: 1234 })}\n`;
  const future = createServer((socket) => socket.write(hello)).listen(join(site.dataDir, "sockets", "1"));
  onTestFinished(() => void future.close());
  await expect(site.connect()).rejects.toThrow(/supervisor \(pid 1234\) is from another version.*protocol 999/);
  expect(site.supervisors()).toEqual([]);
});

test("a supervisor that cannot start points to its log", async () => {
  const site = localSite();
  mkdirSync(join(site.dataDir, "journal"), { recursive: true });
  await expect(site.connect()).rejects.toThrow(/could not start \(exit code 1\); see .*supervisor\.log/);
  expect(readFileSync(join(site.dataDir, "supervisor.log"), "utf8")).toContain("EISDIR");
});

test("no variable's value reaches a file or a message, and the files are private", async () => {
  const site = localSite();
  const driver = await site.connect();
  const caller = { workingDir: site.dir, env: { PATH: process.env.PATH, TOKEN: "hunter2" } };
  const running = await driver.start("echo ready; sleep 600", { env: { KEY: "hunter2" }, caller });
  await driver.printed(running, "ready");
  const { end } = await driver.run("true", { env: { KEY: "hunter2\0" } });
  expect(end).toMatchObject({ reason: "Refused", message: expect.stringContaining("NUL") });

  const paths = readdirSync(site.dataDir, { recursive: true }).map((name) => join(site.dataDir, `${name}`));
  const files = paths.filter((path) => statSync(path).isFile());
  expect(files).toHaveLength(3);
  expect(files.map((path) => readFileSync(path, "utf8")) + JSON.stringify(driver.observations)).not.toContain(
    "hunter2",
  );
  const isOpen = (path: string) => !statSync(path).isSocket() && (statSync(path).mode & 0o077) !== 0;
  expect([site.dataDir, ...paths].filter(isOpen)).toEqual([]);
});
