import { existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { reaches, shell, until } from "../cli/jobs.ts";
import { type Installation, installation } from "../harness/muster.ts";
import { databaseFiles, loseAndRestore } from "../harness/restore.ts";

const runs = ({ dir }: Installation) =>
  existsSync(`${dir}/runs`) ? readFileSync(`${dir}/runs`, "utf8").trim().split("\n").sort() : [];

const start = (muster: Installation, name: string, script: string, ...flags: string[]) =>
  muster.ok(shell(`echo ${name} >> runs; ${script}`, "-d", `--name=${name}`, ...flags));

async function answerTo(muster: Installation, headers: Record<string, string>) {
  return (await fetch(`${(await muster.start()).url}/v1/queues`, { headers })).status;
}

async function withToken(muster: Installation, user: string) {
  const { id, secret } = await (await muster.client()).createToken({ user, role: "admin" });
  return { id, headers: { authorization: `Bearer ${secret}` } };
}

test("no token or session from a backup gives access, until an admin confirms the token", async () => {
  const muster = installation();
  const [revoked, good] = [await withToken(muster, "ada"), await withToken(muster, "bo")];
  const { url: origin } = await muster.start();
  const body = JSON.stringify({ ticket: (await (await muster.client()).ticket()).url.split("#ticket=")[1] });
  const signIn = { method: "POST", headers: { origin, "content-type": "application/json" }, body };
  const answer = await fetch(`${origin}/v1/session`, signIn);
  const session = {
    cookie: answer.headers.get("set-cookie").split(";")[0],
    "muster-session-key": (await answer.json()).key,
  };
  const answers = () => Promise.all([revoked.headers, good.headers, session].map((each) => answerTo(muster, each)));
  expect(await answers()).toEqual([200, 200, 200]);
  await muster.ok(["backup", "one.db"]);
  await muster.ok(["token", "revoke", "--user=ada"]);

  expect(await loseAndRestore(muster, "one.db")).toMatch(/giving no access: 2 tokens.*muster confirm/s);
  expect(await answers()).toEqual([401, 401, 401]);
  expect(await muster.ok(["confirm"])).toMatch(new RegExp(`token +${good.id} .*bo`));
  await muster.ok(["confirm", "token", good.id]);
  await muster.restart();
  expect(await answers()).toEqual([401, 200, 401]);
});

test("work that has ended since a backup waits for a person, and work that still runs is adopted", async () => {
  const muster = installation();
  await start(muster, "ends", until("go"), "--retries=1");
  await start(muster, "lasts", until("finish"));
  await start(muster, "starts", `${until("finish")}; echo its log`, "--after=ends", "-n2");
  await start(muster, "cancelled", "true", "--after=ends");
  await start(muster, "handler", "true", "--after=ends:failed");
  await expect.poll(() => runs(muster)).toEqual(["ends", "lasts"]);
  await muster.ok(["backup", "one.db"]);
  await muster.ok(["cancel", "cancelled"]);
  muster.write("go", "");
  const unknown = await start(muster, "unknown", until("finish"));
  const once = ["ends", "lasts", "starts", "starts", "unknown"];
  await expect.poll(() => runs(muster)).toEqual(once);

  expect(await loseAndRestore(muster, "one.db")).toContain("starting nothing: 5 jobs");
  for (const name of ["lasts", "starts", unknown])
    await expect.poll(() => muster.ok(["get", "events", `--job=${name}`])).toContain("Adopted");
  muster.write("finish", "");
  await muster.ok(["wait", "lasts", "starts", unknown]);
  expect(await muster.ok(["logs", "starts"])).toBe("its log\nits log");
  for (const name of ["cancelled", "handler"]) await reaches(muster, name, "Suspended");
  expect(runs(muster)).toEqual(once);
  await muster.ok(["resume", "handler"]);
  await muster.ok(["resume", "cancelled"]);
  // Its end may have outlived the server on disk, and then it is not held.
  await muster.ok(["confirm", "jobs", "--all"]);
  await muster.ok(["wait", "ends", "cancelled"]);
  await reaches(muster, "handler", "Skipped");
});

test("a move keeps tokens working and jobs going", async () => {
  const muster = installation();
  const { headers } = await withToken(muster, "ada");
  await start(muster, "first", until("go"));
  await start(muster, "second", "true", "--after=first");
  await reaches(muster, "first", "Running");
  expect((await muster.run(["backup", "--offline", "last.db"])).stderr).toContain("another server");
  await muster.ok(["stop"]);
  await muster.ok(["backup", "--offline", "last.db"]);
  for (const file of databaseFiles(muster)) rmSync(file);
  await muster.ok(["restore", "--move", "last.db"]);
  muster.write("go", "");
  await muster.ok(["wait", "first", "second"]);
  expect([runs(muster), await answerTo(muster, headers)]).toEqual([["first", "second"], 200]);
});

test("a task that was being cancelled neither completes its job nor is tried again", async () => {
  const muster = installation();
  const script = `trap 'touch told; ${until("go")}; exit 0' TERM; touch started; ${until("never")}`;
  await start(muster, "train", script, "--retries=2", "--grace-period=5m");
  await expect.poll(() => existsSync(`${muster.dir}/started`)).toBe(true);
  await muster.ok(["backup", "one.db"]);
  await muster.ok(["cancel", "train"]);
  await expect.poll(() => existsSync(`${muster.dir}/told`)).toBe(true);
  await loseAndRestore(muster, "one.db");
  muster.write("go", "");
  await reaches(muster, "train", "Suspended");
  const { id } = (await muster.json(["get", "job", "train"])).metadata;
  await muster.ok(["confirm", "job", id, "--completed"]);
  await muster.ok(["wait", id]);
  expect(runs(muster)).toEqual(["train"]);
});

test("volumes are neither shared with a second retry, nor replaced by empty ones", async () => {
  const muster = installation();
  const volume = "--volume=out:1Gi:/out";
  await muster.run(["wait", await start(muster, "train", `test -e mended && ${until("never")}`, volume)]);
  await start(muster, "sweep", `[ $MUSTER_INDEX = 0 ] || ${until("go")}`, volume, "--array=2", "--ttl=0s");
  await expect.poll(async () => (await muster.json(["get", "job", "sweep"])).status.tasks.Completed).toBe(1);
  await muster.ok(["backup", "one.db"]);
  muster.write("mended", "");
  const retry = await muster.ok(["retry", "train"]);
  muster.write("go", "");
  await expect.poll(() => muster.ok(["get", "events", "--job=sweep"])).toContain("VolumesRemoved");
  await reaches(muster, retry, "Running");

  await loseAndRestore(muster, "one.db");
  await reaches(muster, retry, "Running");
  expect(await muster.ok(["retry", "train"])).toBe(retry);
  await muster.ok(["resume", "sweep"]);
  await reaches(muster, "sweep", "Failed");
  expect(await muster.ok(["describe", "job", "sweep"])).toMatch(/the volume out of job \w+ is gone/);
});

test("no server starts on an empty database where one has been lost", async () => {
  const muster = installation();
  await start(muster, "train", until("go"));
  await reaches(muster, "train", "Running");
  await muster.ok(["backup", "one.db"]);
  await muster.ok(["stop"]);
  for (const file of databaseFiles(muster)) rmSync(file);
  expect((await muster.run(["restore", muster.write("empty.db", "")])).code).toBe(1);
  for (const command of [["get", "jobs"], ["serve"]])
    expect((await muster.run(command)).stderr).toContain("muster restore FILE");
  await muster.ok(["restore", "one.db"]);
  muster.write("go", "");
  await muster.ok(["wait", "train"]);
});
