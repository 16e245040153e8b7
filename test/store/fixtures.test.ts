// Databases that earlier versions wrote. scripts/make-fixture.mjs makes one; none is ever changed or removed.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { FORMAT_VERSION } from "../../src/store/migrations.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { type Installation, installation } from "../harness/muster.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { sharedPostgres } from "../harness/replicas.ts";

const FOLDER = new URL("fixtures/", import.meta.url);
const NAMES = readdirSync(FOLDER).flatMap((file) => /(.*)\.db\.gz$/.exec(file)?.[1] ?? []);
const unpack = (file: string) => gunzipSync(readFileSync(new URL(`${file}.gz`, FOLDER)));

const hasBlobs = (name: string) => existsSync(new URL(`${name}.blobs.tar.gz`, FOLDER));

function restoreBlobs(muster: Installation, name: string) {
  if (hasBlobs(name)) execFileSync("tar", ["xo", "-C", muster.home.dir], { input: unpack(`${name}.blobs.tar`) });
}

async function expectWhole(muster: Installation, name: string) {
  const { url, token } = await muster.start();
  const { answers, viewerToken } = JSON.parse(`${unpack(`${name}.json`)}`);
  for (const [path, items] of Object.entries(answers)) {
    const response = await fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
    expect((await response.json()).items, path).toMatchObject(items);
  }
  if (viewerToken) {
    const response = await fetch(`${url}/v1/queues`, { headers: { authorization: `Bearer ${viewerToken}` } });
    expect(response.status).toBe(200);
  }
  const client = await muster.client();
  const idOf = (job: string) =>
    answers["/v1/jobs?allUsers=true"].find(({ metadata }) => metadata.name === job).metadata.id;
  if (answers["/v1/swarms"]) await client.delete("swarms", "cameras", { force: true });
  await client.apply([{ kind: "Queue", metadata: { name: "held" } }]);
  await muster.ok(["resume", idOf("suspended")]);
  await muster.ok(["wait", ...["waits", "depends", "suspended"].map(idOf)]);
  if (!hasBlobs(name)) return;
  await muster.ok(["wait", idOf("takes")]);
  expect(await muster.ok(["logs", idOf("takes")])).toBe("file 30\nfile 12\nfile 31\nfile 12");
}

test("the newest format has a fixture", () => {
  expect(NAMES).toContain(`format-${FORMAT_VERSION}`);
});

test.each(NAMES)("a database of %s opens whole, and its waiting jobs run", async (name) => {
  const muster = installation();
  mkdirSync(muster.home.dir);
  writeFileSync(muster.home.database, unpack(`${name}.db`));
  restoreBlobs(muster, name);
  await expectWhole(muster, name);
});

describeUnless(whyNoPostgres(), "restored into PostgreSQL", () => {
  const postgres = sharedPostgres();

  test.each(NAMES)("a database of %s is migrated there, and opens whole", async (name) => {
    const muster = installation();
    const flags = ["--database", await postgres().create()];
    await muster.ok(["restore", "--move", muster.write("old.db", unpack(`${name}.db`)), ...flags]);
    mkdirSync(muster.home.dir, { recursive: true });
    restoreBlobs(muster, name);
    await muster.serve(flags);
    await expectWhole(muster, name);
  });
});
