// The environment of whoever submits a job to their own machine.
import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/store/sqlite.ts";
import { shell, until } from "../cli/jobs.ts";
import { type Installation, installation } from "../harness/muster.ts";
import { databaseFiles } from "../harness/restore.ts";

const LOGIN = randomBytes(16).toString("hex");
const WITH_LOGIN = { env: { LOGIN } };

/** Those of the database's files and a new backup that hold the text. */
async function filesWith(muster: Installation, text: string) {
  await muster.ok(["backup", "--force", "one.db"]);
  return [`${muster.dir}/one.db`, ...databaseFiles(muster)].filter((file) => readFileSync(file).includes(text));
}

test("it reaches the task, is readable in no file of the database, and goes with the job", async () => {
  const muster = installation();
  const id = await muster.ok(shell(`echo $LOGIN; ${until("go")}`, "-d"), WITH_LOGIN);
  await expect.poll(() => muster.ok(["logs", id])).toBe(LOGIN);
  expect(await filesWith(muster, LOGIN)).toEqual([]);
  expect(await filesWith(muster, "encryptedEnv")).toContain(`${muster.dir}/one.db`);
  muster.write("go", "");
  await muster.ok(["wait", id]);
  await muster.ok(["delete", "job", id]);
  expect(await filesWith(muster, "encryptedEnv")).not.toContain(`${muster.dir}/one.db`);
  const inHome = async () => (await muster.spawnProgram("grep", ["-rl", LOGIN, muster.home.dir]).result).stdout;
  await expect.poll(inHome).toBe("");
});

test("in another home a job needs the old home's key, and says so", async () => {
  const [old, fresh] = [installation(), installation()];
  await (await old.client()).apply([{ kind: "Queue", metadata: { name: "held" }, spec: { maxRunningJobs: 0 } }]);
  await old.ok(shell("echo $LOGIN", "-d", "--name=train", "--queue=held"), WITH_LOGIN);
  await old.ok(["backup", "one.db"]);
  expect((await fresh.run(["restore", "--move", `${old.dir}/one.db`])).stderr).toContain(
    "cannot start (jobs and swarms: 1)",
  );
  await (await fresh.client()).apply([{ kind: "Queue", metadata: { name: "held" } }]);
  await expect.poll(() => fresh.ok(["explain", "train"])).toContain('copy the folder "keys"');
  cpSync(old.home.keys, fresh.home.keys, { recursive: true });
  await fresh.ok(["wait", "train"]);
  expect(await fresh.ok(["logs", "train"])).toBe(LOGIN);
});

test("what an earlier version stored in clear is encrypted, and leaves no trace", async () => {
  const muster = installation();
  mkdirSync(muster.home.dir);
  writeFileSync(
    muster.home.database,
    gunzipSync(readFileSync(new URL("../store/fixtures/format-7.db.gz", import.meta.url))),
  );
  const old = openSqlite(muster.home.database);
  const caller = JSON.stringify({ workingDir: muster.dir, env: { LOGIN } });
  const command = JSON.stringify(["/bin/sh", "-c", "echo $LOGIN"]);
  await sql`update job_definitions
    set body = json_set(body, '$.caller', json(${caller}), '$.spec.groups[0].command', json(${command}))
    where job in (select id from jobs where name = 'waits')`.execute(old);
  await sql`pragma wal_checkpoint(truncate)`.execute(old);
  await old.destroy();
  expect(readFileSync(muster.home.database).includes(LOGIN)).toBe(true);

  expect(await filesWith(muster, LOGIN)).toEqual([]);
  const client = await muster.client();
  await client.apply([{ kind: "Queue", metadata: { name: "held" } }]);
  const { id } = (await client.list("jobs", { name: "waits", allUsers: true })).items[0].metadata;
  await muster.ok(["wait", id]);
  expect(await muster.ok(["logs", id])).toContain(LOGIN);
});
