import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Ports } from "../../../src/executors/local/supervisor/ports.ts";
import { localSite } from "./site.ts";

afterEach(() => void vi.unstubAllEnvs());

const PATH = "/usr/bin:/bin";

function variablesIn(output: string) {
  return Object.fromEntries([...output.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
}

test("a task has its caller's environment, without the caller's own place in a gang", async () => {
  vi.stubEnv("SERVER_SECRET", "s");
  const site = localSite();
  const driver = await site.connect();
  const stale = { RANK: "3", LOCAL_RANK: "1", WORLD_SIZE: "8", MASTER_PORT: "1", PET_NNODES: "8", MUSTER_PEERS: "a" };
  const env = { PATH, ...stale, MINE: "caller", BOTH: "caller", PWD: "/old", CUDA_VISIBLE_DEVICES: "0" };
  const { output } = await driver.run(["env"], {
    caller: { workingDir: site.dir, env },
    env: { BOTH: "group", MUSTER_INDEX: "0" },
  });
  expect(variablesIn(output)).toEqual({
    PATH,
    MINE: "caller",
    BOTH: "group",
    MUSTER_INDEX: "0",
    PWD: site.dir,
    CUDA_VISIBLE_DEVICES: "",
    MUSTER_TASK_MARK: expect.any(String),
  });
});

test("a task with no caller has only the basics, and runs in the home directory", async () => {
  vi.stubEnv("SERVER_SECRET", "s");
  vi.stubEnv("TZ", "Asia/Tokyo");
  const driver = await localSite().connect();
  const variables = variablesIn((await driver.run(["env"], { workingDir: undefined })).output);
  expect(variables).toMatchObject({ PATH: process.env.PATH, TZ: "Asia/Tokyo", PWD: homedir() });
  expect(variables).not.toHaveProperty("SERVER_SECRET");
});

test("directory and program are looked up from the caller's directory and PATH", async () => {
  const site = localSite();
  mkdirSync(join(site.dir, "sub/bin"), { recursive: true });
  site.write("sub/bin/tool", "#!/bin/sh\npwd\n", 0o755);
  const driver = await site.connect();
  const caller = { workingDir: site.dir, env: { PATH: `bin:${PATH}` } };
  for (const program of ["tool", "./bin/tool"]) {
    expect((await driver.run([program], { caller, workingDir: "sub" })).output).toBe(`${site.dir}/sub\n`);
  }
});

test.each([
  [["absent"], {}, 127, 'the program "absent" was not found in PATH'],
  [["./absent"], {}, 127, 'the program "DIR/absent" does not exist'],
  [["good.sh"], {}, 127, 'the program "good.sh" was not found in PATH; try "./good.sh"'],
  [["ls -l"], {}, 127, 'the program "ls -l" was not found in PATH; give each argument separately, or use sh -c'],
  [[], {}, 127, "there is no command to run"],
  [["./plain.txt"], {}, 126, '"DIR/plain.txt" is not executable; try chmod +x'],
  [["./data"], {}, 126, '"DIR/data" is a directory, not a program'],
  [["./crlf.sh"], {}, 126, 'the script "DIR/crlf.sh" has Windows line endings; convert it with dos2unix'],
  [["./alien.sh"], {}, 126, 'the script "DIR/alien.sh" needs the interpreter "/no/shell", which does not exist'],
  [["true"], { workingDir: "/no/where" }, 126, 'the working directory "/no/where" does not exist'],
  [
    ["true"],
    { workingDir: "/dev/null" },
    126,
    `the working directory "/dev/null" is not a directory that the server's user may enter`,
  ],
])("%j %j is refused by prepare and by start", async (command, fields, exitCode, text) => {
  const site = localSite();
  site.write("good.sh", "#!/bin/sh\n", 0o755);
  site.write("crlf.sh", "#!/bin/sh\r\necho\r\n", 0o755);
  site.write("alien.sh", "#!/no/shell -x\n", 0o755);
  site.write("plain.txt");
  const driver = await site.connect();
  const task = driver.task(command, { ...fields, group: "second" });
  const message = text.replace("DIR", site.dir);
  const preparation = await driver.executor.prepare([driver.task("true"), task]);
  expect(preparation).toEqual({ type: "refused", taskId: task.id, exitCode, message });
  await driver.executor.start(task);
  expect(await driver.ended(task)).toMatchObject({ reason: "Refused", exitCode, message });
  expect(driver.reports("taskStarted", task)).toEqual([]);
});

test("arguments that the system finds too long are refused", async () => {
  const driver = await localSite().connect();
  const { end } = await driver.run(["true", ...Array(80).fill("x".repeat(100_000))]);
  expect(end).toMatchObject({ reason: "Refused", exitCode: 126, message: expect.stringContaining("too long") });
});

test("each gang gets a port of its own", async () => {
  const driver = await localSite().connect();
  const gangs = await Promise.all(Array.from({ length: 50 }, () => driver.executor.prepare([driver.task("true")])));
  expect(new Set(gangs.map(({ rendezvous }) => rendezvous.port)).size).toBe(50);
  expect(gangs[0].rendezvous.host).toBe("127.0.0.1");
});

test("a port is not handed out while a task holds it or a program listens on it", async () => {
  const ports = new Ports();
  const [held, busy, free] = [await ports.pick(), await ports.pick(), await ports.pick()];
  const server = createServer().listen(busy, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  for (let port = 20_000; port < 29_000; port++) if (![held, busy, free].includes(port)) ports.markInUse(port);
  const [releaseOne, releaseOther] = [ports.markInUse(held), ports.markInUse(held)];
  releaseOne();
  expect([await ports.pick(), await ports.pick()]).toEqual([free, free]);
  ports.markInUse(free);
  await expect(ports.pick()).rejects.toThrow("no port from 20000 to 28999 is free");
  releaseOther();
  expect(await ports.pick()).toBe(held);
});
