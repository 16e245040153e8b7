import { expect, test } from "vitest";
import { createLog } from "../../src/server/log.ts";
import { installation } from "../harness/muster.ts";

const entriesIn = (text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

const NOISY_MODULE = `
console.log("loaded\\nwith postgres://muster:sesame@db/muster");
process.emitWarning("this is old");
process.on("SIGUSR2", () => { throw new Error("a bug"); });
export default { name: "noisy", capabilities: [], parseOptions: (options) => options, create() {} };
`;

test("all that a server prints is JSON, a module's noise and a crash too, and none of it is a secret", async () => {
  const muster = installation();
  const server = await muster.serve(["--log-level", "debug", "--executor-module", muster.write("a.mjs", NOISY_MODULE)]);
  const { token } = muster.server();
  await muster.ok(["run", "--env", "KEY=sesame", "--", "true"]);
  const spec = { executor: "kubernetes", options: { kubeconfigData: "users:\n- user: {token: sesame}\n  : [" } };
  await (await muster.client()).apply([{ kind: "Cluster", metadata: { name: "east" }, spec }]);
  await expect.poll(() => server.stderr).toContain("no contact with a cluster");

  const second = await muster.run(["serve"]);
  expect([second.code, entriesIn(second.stderr)]).toMatchObject([
    1,
    [{ level: "error", cause: expect.stringContaining("another server") }],
  ]);

  server.child.kill("SIGUSR2");
  const { code, stdout, stderr } = await server.result;
  expect([code, stdout]).toEqual([1, ""]);
  expect(entriesIn(stderr).map(({ level, msg }) => `${level} ${msg}`)).toEqual(
    expect.arrayContaining([
      "info loaded\nwith postgres://muster:…@db/muster",
      "warn this is old",
      "info ready",
      "error the server has crashed; tasks go on running",
    ]),
  );
  expect(["sesame", token].filter((secret) => stderr.includes(secret))).toEqual([]);
});

test("the level in the file keeps the rest back", async () => {
  const muster = installation();
  const server = await muster.serve(["--config", muster.write("config.yaml", "logLevel: warn")]);
  server.child.kill("SIGTERM");
  expect(await server.result).toEqual({ code: 0, stdout: "", stderr: "" });
});

test.each([
  [`the token muster_${"a".repeat(43)} is old`, "the token muster_… is old"],
  ['"https://ada:p@ss@proxy:3128/" refused', '"https://ada:…@proxy:3128/" refused'],
  ["Authorization: Bearer abcdefghijklmnop.q\nand more", "Authorization: Bearer …\nand more"],
  ["postgres://db/muster?password=sesame&sslmode=require", "postgres://db/muster?password=…&sslmode=require"],
  ["bad token eyJhbGciOiJSUzI1.eyJzdWIiOiJhZGEi.c2ln", "bad token …"],
  ["https://db:5432/ is down for ada@example.org", "https://db:5432/ is down for ada@example.org"],
])("%j is logged as %j", (cause, logged) => {
  const lines = [];
  createLog("info", { write: (line) => lines.push(JSON.parse(line)) }).warn({ cause }, "it failed");
  expect(lines).toEqual([{ level: "warn", time: expect.any(String), cause: logged, msg: "it failed" }]);
});
