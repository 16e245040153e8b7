import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { writeServerFile } from "../../src/home/server-file.ts";
import { installation } from "../harness/muster.ts";
import { reaches, shell, until } from "./jobs.ts";

describe("the background server", () => {
  test("is one, however many first commands race", async () => {
    const muster = installation();
    const ids = await Promise.all([1, 2, 3, 4].map(() => muster.ok(shell("true", "-d"))));
    const { items } = await muster.json(["get", "jobs"]);
    expect(items.map(({ metadata }) => metadata.id).sort()).toEqual(ids.sort());
    expect(muster.server()).toMatchObject({ background: true, url: expect.stringContaining("//127.0.0.1:") });
  });

  test("stops and leaves work running", async () => {
    const muster = installation();
    const id = await muster.ok(shell(`${until("go")}; echo survived`, "-d"));
    await reaches(muster, id, "Running");
    const { pid } = muster.server();
    await muster.ok(["stop"]);
    expect(muster.processes()).not.toContain(pid);
    expect(await muster.run(["stop"])).toMatchObject({ code: 0, stderr: "no server is running\n" });
    muster.write("go", "");
    expect(await muster.ok(["logs", "--follow", id])).toBe("survived");
  });

  test("replaces a stale file, and never signals the process that has its pid now", async () => {
    const muster = installation();
    const old = await muster.start();
    await muster.kill();
    const stranger = muster.spawnProgram("sleep", ["600"]).child;
    writeServerFile(muster.home, { ...old, pid: stranger.pid, version: "0.0.1" });
    await muster.ok(["stop"]);
    await muster.ok(["get", "jobs"]);
    expect(muster.server().pid).not.toBe(stranger.pid);
    expect(muster.processes()).toContain(stranger.pid);
  });

  test("is restarted if it is of another version, unless it was started by hand", async () => {
    const muster = installation();
    const old = await muster.start();
    writeServerFile(muster.home, { ...old, version: "0.0.1", background: false });
    await muster.ok(["get", "jobs"]);
    expect(muster.server().pid).toBe(old.pid);
    writeServerFile(muster.home, { ...old, version: "0.0.1" });
    await Promise.all([muster.ok(["get", "jobs"]), muster.ok(["get", "jobs"])]);
    expect(muster.server().version).toBe(old.version);
    expect(muster.processes()).not.toContain(old.pid);
  });

  test("tells the command why it cannot start", async () => {
    const muster = installation();
    mkdirSync(muster.home.dir);
    writeFileSync(muster.home.config, "listen: nowhere\n");
    const { code, stderr } = await muster.run(["get", "jobs"]);
    expect(stderr).toContain(`could not start:\n${muster.home.config}:1:1: cannot listen on "nowhere"`);
    expect(code).toBe(1);
  });
});

describe("serve", () => {
  test("declares what its configuration lists, keeps the home to itself, and ends on SIGTERM", async () => {
    const muster = installation();
    muster.write(
      "etc/muster.yaml",
      `listen: 127.0.0.1:0
queues: [{metadata: {name: lab}, spec: {max: {cpu: 3}}}]
clusters: [{metadata: {name: local}, spec: {executor: local, options: {capacity: {cpu: 64}}}}]`,
    );
    const server = await muster.serve(["--config", "etc/muster.yaml"]);
    expect((await muster.json(["get", "queue", "lab"])).spec.max).toEqual({ cpu: "3" });
    await expect.poll(async () => (await muster.json(["get", "cluster", "local"])).status.capacity.cpu).toBe("64");
    expect((await muster.run(["serve"])).code).toBe(1);
    server.child.kill("SIGTERM");
    expect((await server.result).code).toBe(0);
    expect(existsSync(muster.home.serverFile)).toBe(false);
  });

  test("is waited for, not replaced, by a run that it left behind", async () => {
    const muster = installation();
    await muster.serve();
    const run = muster.spawn(shell(`echo before; ${until("go")}; echo after; exit 5`));
    await expect.poll(() => run.stdout).toBe("before\n");
    await muster.kill();
    muster.write("go", "");
    await expect.poll(() => run.stderr).toContain("the server has stopped; still trying");
    await muster.serve();
    expect(await run.result).toMatchObject({ code: 5, stdout: "before\nafter\n" });
  });

  test("finds a configuration's modules beside it, and a flag's in the working directory", async () => {
    const muster = installation();
    muster.write("etc/muster.yaml", "executorModules: [mine.mjs]");
    expect((await muster.run(["serve", "--config", "etc/muster.yaml"])).stderr).toContain(`${muster.dir}/etc/mine.mjs`);
    expect((await muster.run(["serve", "--executor-module", "mine.mjs"])).stderr).toContain(`${muster.dir}/mine.mjs`);
  });

  test("shows the line of a declaration that the server refuses", async () => {
    const muster = installation();
    muster.write("muster.yaml", "clusters:\n  - metadata: {name: far}\n    spec: {executor: locl}\n");
    const { code, stderr } = await muster.run(["serve", "--config", "muster.yaml"]);
    expect(stderr).toMatch(/^muster.yaml:3:\d+: .*did you mean "local"/m);
    expect(code).toBe(1);
  });
});

describe("another server", () => {
  test("is not given the caller's directory or environment", async () => {
    const [far, near] = [installation(), installation()];
    const { url, token } = await far.start();
    const env = { MUSTER_URL: url, MUSTER_TOKEN: token, PRIVATE: "secret" };
    const output = await near.ok(shell('echo "[$PRIVATE] $PWD"', "--cluster=local"), { env });
    expect(output).toMatch(/^\[\] \//);
    expect(output).not.toContain(near.dir);
    expect(existsSync(near.home.dir)).toBe(false);
  });

  test("is used from login until logout", async () => {
    const [far, near] = [installation(), installation()];
    const id = await far.ok(shell("true", "-d"));
    const { url, token } = far.server();
    expect((await near.run(["login", url], { input: "wrong" })).code).toBe(1);
    expect(existsSync(near.home.login)).toBe(false);
    await near.ok(["login", `${url}/`], { input: `${token}\r\n` });
    expect(JSON.parse(readFileSync(near.home.login, "utf8"))).toEqual({ url, token });
    expect(statSync(near.home.login).mode & 0o777).toBe(0o600);
    expect(await near.ok(["get", "jobs"])).toContain(id);

    await far.ok(["stop"]);
    expect(await near.run(["get", "jobs"])).toMatchObject({ code: 1, stderr: expect.stringContaining(`reach ${url}`) });
    expect(near.server()).toBeUndefined();
    await near.ok(["logout"]);
    expect(await near.json(["get", "jobs"])).toEqual({ items: [] });
  });
});
