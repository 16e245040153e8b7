// Makes a database with the built command, and keeps it beside what the API said of it, for later versions to open.
// The key and the token in it are made for it alone.
// usage: node scripts/make-fixture.mjs format-N dist/muster.js --party clinic
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import Libsql from "libsql";

const [name, cli, ...flags] = process.argv.slice(2);
const home = mkdtempSync(join(tmpdir(), "muster-fixture-"));
const env = { PATH: process.env.PATH, MUSTER_HOME: home };
const server = spawn(process.execPath, [cli, "serve", ...flags], { env, stdio: "inherit" });
while (!existsSync(join(home, "server.json"))) await sleep(50);
const { url, token } = JSON.parse(readFileSync(join(home, "server.json"), "utf8"));

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) };
  const response = await fetch(`${url}${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return response.json();
}

const apply = (kind, name, spec) => call("POST", "/v1/apply", { items: [{ kind, metadata: { name }, spec }] });
const job = (name, spec, group) => ({
  metadata: { name, labels: { note: "é🙂" } },
  spec: { queue: "research.vision", groups: [{ command: ["true"], resources: { cpu: "100m" }, ...group }], ...spec },
});

/** A sweep that has saved outputs, and a job that waits with them and with a snapshot whose listing needs a blob. */
async function addFiles() {
  const folder = join(home, "code");
  mkdirSync(folder);
  for (let at = 0; at < 40; at++) writeFileSync(join(folder, `${at}`), `file ${at}\n`);
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/x-tar" };
  const body = execFileSync("tar", ["c", "-C", folder, "."]);
  const { snapshot } = await (await fetch(`${url}/v1/snapshots`, { method: "POST", headers, body })).json();
  const files = { snapshot };
  const sweep = { files, outputs: ["copy"], eachRow: [{ n: "7" }, { n: "12" }] };
  const taker = { queue: "held", files, inputs: [{ job: "sweep", to: "in" }], matrix: { n: ["30..31"] } };
  const items = [
    job("sweep", sweep, { command: ["cp", "{n}", "copy"] }),
    job("takes", taker, { command: ["cat", "{n}", "in/main-1/copy"] }),
  ];
  await call("POST", "/v1/jobs", { items });
  while ((await call("GET", "/v1/jobs/takes")).status.state !== "Accepted") await sleep(50);
}

try {
  const { paths } = await call("GET", "/openapi.json");
  await apply("Queue", "research.vision", { min: { cpu: 1 }, max: { cpu: 2, memory: "4Gi" }, defaultTimeLimit: "1h" });
  await apply("Queue", "held", { maxRunningJobs: 0 });
  const items = [
    job("gang", {}, { replicas: 2, env: { EPOCHS: "3", LONG_ENOUGH_TO_SHARE: "é".repeat(2000) } }),
    job("array", { gang: "none", parallelism: 2 }, { replicas: 3 }),
    job("fails", { retries: 1 }, { command: ["false"] }),
    job("skipped", { after: ["fails"] }),
    job("rejected", {}, { resources: { cpu: 100 } }),
    job("waits", { queue: "held", priority: 5 }),
    job("depends", { after: ["waits"] }),
    job("suspended", { queue: "held" }),
  ];
  await call("POST", "/v1/jobs", { items });
  await call("POST", "/v1/jobs/suspended/suspend");
  while ((await call("GET", "/v1/jobs?state=finished")).items.length < 5) await sleep(50);
  if (paths["/v1/snapshots"]) await addFiles();
  const answers = {};
  let viewerToken;
  const keep = async (path, pick = (item) => item) => {
    answers[path] = (await call("GET", path)).items.map(pick);
  };
  const declared = ({ metadata, spec }) => ({ metadata, spec });
  if (paths["/v1/tokens"]) {
    await apply("Swarm", "cameras", {
      queue: "held",
      replicas: 2,
      items: ["a", "b"],
      template: { command: ["sleep", "600"] },
    });
    await apply("Dataset", "scans", {
      location: "s3://bucket/scans",
      type: "table",
      columns: [{ name: "age", type: "int" }],
    });
    await call("POST", "/v1/links/lab/invite", {});
    await apply("Grant", "for-lab", { dataset: "scans", party: "lab", expiresAt: "2999-01-01T00:00:00Z", uses: 3 });
    viewerToken = (await call("POST", "/v1/tokens", { user: "ada", role: "viewer" })).secret;
    for (const kind of ["swarms", "datasets", "links", "grants"]) await keep(`/v1/${kind}`, declared);
    await keep("/v1/tokens", ({ expiresAt, ...rest }) => rest);
    await keep("/v1/audit");
  }
  for (const kind of ["queues", "clusters"]) await keep(`/v1/${kind}`, declared);
  await keep(
    "/v1/jobs?allUsers=true",
    ({ status: { message, estimatedStartAt, likelyStartAt, ...status }, ...rest }) => ({
      ...rest,
      status,
    }),
  );
  for (const path of ["/v1/tasks", "/v1/events?kind=Task"]) await keep(path);
  server.kill();
  await once(server, "exit");
  const db = new Libsql(join(home, "muster.db"));
  // No token may last as long as a fixture must.
  if (viewerToken) db.exec("update shelves set body = json_set(body, '$.expiresAtMs', 32e12) where kind = 'token'");
  db.exec(`vacuum into '${join(home, "whole.db")}'`);
  writeFileSync(`test/store/fixtures/${name}.db.gz`, gzipSync(readFileSync(join(home, "whole.db"))));
  writeFileSync(`test/store/fixtures/${name}.json.gz`, gzipSync(JSON.stringify({ answers, viewerToken })));
  if (paths["/v1/snapshots"])
    execFileSync("tar", ["czf", `test/store/fixtures/${name}.blobs.tar.gz`, "--numeric-owner", "-C", home, "blobs"]);
} finally {
  server.kill();
  rmSync(home, { recursive: true, force: true });
}
