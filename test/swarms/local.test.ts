// Swarms of real processes, through the built command.
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { freePort } from "../harness/kube/ports.ts";
import { Installation } from "../harness/muster.ts";
import { ordeal, overlaps, PATIENTLY } from "./ordeal.ts";

const WORKER = fileURLToPath(new URL("worker.mjs", import.meta.url));
const EXAMPLES = fileURLToPath(new URL("../../examples", import.meta.url));
const resources = { cpu: 0.01 };

const muster = new Installation();
afterAll(() => muster.cleanup());
afterEach(async () => {
  const client = await muster.client();
  for (const { metadata } of (await client.list("swarms")).items) await client.delete("swarms", metadata.name);
});

async function apply(name: string, { template, ...spec }) {
  const manifest = { kind: "Swarm", metadata: { name }, spec: { ...spec, template: { resources, ...template } } };
  await (await muster.client()).apply([manifest], {
    caller: { workingDir: muster.dir, env: { PATH: process.env.PATH } },
  });
}

const statusOf = async (name: string) => (await (await muster.client()).get("swarms", name)).status;
const reaches = (name: string, status: object) => expect.poll(() => statusOf(name), PATIENTLY).toMatchObject(status);

test("the check on workers' logs finds an overlap", () => {
  const line = (worker: string, version: number) => ({ worker, version, items: ["a"] });
  expect(overlaps([line("0#1", 5), line("1#1", 7), line("0#1", 9)])).toEqual([]);
  expect(overlaps([line("0#1", 5), line("1#1", 7), line("0#1", 5)])).toHaveLength(1);
});

test("3 to 5 to 2, with a member and the server killed: no item has two holders, and all are held", async () => {
  const pathOf = (log: string) => join(muster.dir, log);
  await ordeal({
    muster,
    pathOf,
    template: (log) => ({
      command: ["sh", "-c", 'echo $$ > "$LOG.member-$MUSTER_INDEX"; exec "$@"', "-", process.execPath, WORKER],
      env: { LOG: pathOf(log) },
      resources,
    }),
    crash: async (swarm, task) => {
      // An empty file would give pid 0, which is the test's own process group.
      const pid = await vi.waitUntil(() => Number(readFileSync(pathOf(`${swarm}.${task}`), "utf8")), PATIENTLY);
      process.kill(pid, "SIGKILL");
    },
    // In the background, and so on another port.
    startServer: () => muster.start(),
  });
}, 240_000);

test("a service leads to the ready members alone, at addresses that outlast them and the server", async () => {
  const port = await freePort();
  const script = `require("http").createServer((request, response) => {
    response.statusCode = request.url === "/ready" && require("fs").existsSync("sick-" + process.env.MUSTER_INDEX) ? 503 : 200;
    response.setHeader("connection", "close").end(process.env.MUSTER_INDEX);
  }).listen(process.env.MUSTER_PORT_WEB, "127.0.0.1")`;
  const ready = { http: { path: "/ready" }, period: "100ms", timeout: "30s", failures: 2 };
  const squatter = createServer().listen(port, "127.0.0.1");
  await once(squatter, "listening");
  const template = { command: [process.execPath, "-e", script], ports: [{ name: "web", port }], ready };
  await apply("web", { replicas: 2, template });
  await reaches("web", {
    reason: "NoService",
    readyReplicas: 2,
    message: expect.stringContaining("something else listens"),
  });
  squatter.close();
  await reaches("web", { state: "Ready", service: "127.0.0.1" });

  const ask = async (address: string) => (await fetch(`http://${address}`)).text();
  const answers = async () => [await ask(`127.0.0.1:${port}`), await ask(`127.0.0.1:${port}`)].sort();
  const addresses = (await statusOf("web")).members.map(({ address }) => address);
  expect(await answers()).toEqual(["0", "1"]);
  const sick = muster.write("sick-0", "");
  await reaches("web", { reason: "NotReady", readyReplicas: 1 });
  expect(await answers()).toEqual(["1", "1"]);

  await muster.restart();
  rmSync(sick);
  await muster.ok(["kill", "web", "--task", "member-1"]);
  await reaches("web", { state: "Ready", members: [{ restarts: 0 }, { restarts: 1 }] });
  expect(await Promise.all(addresses.map(ask))).toEqual(["0", "1"]);
  expect(await answers()).toEqual(["0", "1"]);

  await muster.ok(["delete", "swarm", "web"]);
  await expect.poll(() => readdirSync(join(muster.home.clusters, "local/swarms")), PATIENTLY).toEqual([]);
  await expect(answers()).rejects.toThrow();
});

test("command and TCP probes decide who is ready, and a program that is missing halts a rollout", async () => {
  const command = ["sleep", "600"];
  const ready = { command: ["sh", "-c", "test -e up-$MUSTER_INDEX"], period: "100ms" };
  await apply("files", { replicas: 2, template: { command, ready } });
  const port = await freePort();
  await apply("socket", { template: { command, ready: { tcp: { port }, period: "100ms" } } });
  muster.write("up-1", "");
  await reaches("files", { members: [{ ready: false, reason: "NotReady" }, { ready: true }] });
  await reaches("socket", { reason: "NotReady" });
  const listener = createServer((socket) => socket.on("error", () => {})).listen(port, "127.0.0.1");
  await reaches("socket", { state: "Ready" });
  listener.close();

  await apply("files", { replicas: 2, template: { command: ["slepe"], ready } });
  await reaches("files", { state: "Halted", message: expect.stringContaining('"slepe" was not found') });
  expect((await statusOf("files")).members[1]).toMatchObject({ ready: true, restarts: 0, upToDate: false });
});

test("the example, through every command; and a member's token opens nothing else", async () => {
  expect(await muster.ok(["apply", "swarm.yaml"], { cwd: EXAMPLES })).toBe("swarm cameras created");
  expect(await muster.ok(["run", "--cpu", "0.01", "--after", "cameras", "echo", "go"])).toBe("go");
  expect(await muster.run(["wait", "cameras"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("never ends"),
  });
  expect(await muster.ok(["get", "swarms"])).toMatch(/cameras +default +Ready +3\/3 +8\/8/);
  expect(await muster.ok(["scale", "swarm", "cameras", "1"])).toBe("swarm cameras scaled to 1 member");
  await reaches("cameras", { state: "Ready", members: [{ itemCount: 8, restarts: 0 }] });
  expect(await muster.ok(["describe", "swarm", "cameras"])).toMatch(
    /member-0 +Running +yes.* and 4 more.*from 3 to 1/s,
  );
  expect(await muster.ok(["logs", "cameras", "--task", "member-2"])).toMatch(/^took (cam-\d) .*gave up \1/s);

  const inMember = (script: string) => muster.ok(["exec", "cameras", "--task", "member-0", "--", "sh", "-c", script]);
  const [path, memberToken] = (await inMember("echo $MUSTER_ASSIGNMENT $MUSTER_MEMBER_TOKEN")).split(" ");
  expect(existsSync(path)).toBe(true);
  const { url, token } = muster.server();
  const statusWith = async (bearer: string, route: string) =>
    (await fetch(`${url}/v1/${route}`, { headers: { authorization: `Bearer ${bearer}` } })).status;
  expect([await statusWith(memberToken, "assignment"), await statusWith(memberToken, "swarms")]).toEqual([200, 401]);
  expect([await statusWith(token, "assignment"), await statusWith(`${memberToken}x`, "assignment")]).toEqual([
    401, 401,
  ]);

  // The member waits for its next assignment, which must not hold the server up.
  const stoppedAtMs = Date.now();
  await muster.ok(["stop"]);
  expect(Date.now() - stoppedAtMs).toBeLessThan(9000);
  await muster.start();
});

test("a file of 100,000 items reaches one member whole, and a repeated one is named by its line", async () => {
  const items = Array.from({ length: 100_000 }, (_, at) => `  - stream-${at}\n`).join("");
  const head = `kind: Swarm\nmetadata: {name: many}\nspec:\n  template: {command: [sh, -c, 'cp $MUSTER_ASSIGNMENT a; mv a got; sleep 600']}\n  items:\n`;
  const refused = await muster.run(["apply", muster.write("twice.yaml", `${head}  - a\n  - a\n`)]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/twice.yaml:7:5: .*"a" is given twice/) });
  await muster.ok(["apply", muster.write("many.yaml", head + items)]);
  await expect.poll(() => existsSync(join(muster.dir, "got")), PATIENTLY).toBe(true);
  expect(JSON.parse(readFileSync(join(muster.dir, "got"), "utf8")).items).toHaveLength(100_000);
});
