import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MusterClient } from "../../src/client/client.ts";
import { localJob } from "../access/team.ts";
import { shell } from "../cli/jobs.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { type Installation, installation } from "../harness/muster.ts";
import { SmallDisk, whyNoSmallDisk } from "../harness/small-disk.ts";
import { TcpRelay } from "../harness/tcp-relay.ts";
import { hasTerminal, onTerminal } from "../harness/terminal.ts";
import { blobSizes, contentsOf, writeAll } from "./folders.ts";
import { teamServer } from "./team-server.ts";

const MIB = 2 ** 20;
const run = (script: string, ...flags: string[]) => shell(script, "--cluster=local", ...flags);
const clientOf = ({ env }: Installation) => new MusterClient({ url: env.MUSTER_URL, token: env.MUSTER_TOKEN });
const stored = (server: Installation) => blobSizes(server).reduce((sum, size) => sum + size, 0);

test("content is stored once, a second submission sends only what changed, and what nothing refers to goes", async () => {
  const { user, server, port } = await teamServer();
  const relay = await TcpRelay.start(port);
  user.env.MUSTER_URL = `http://127.0.0.1:${relay.port}`;
  const [shared, own] = [randomBytes(10 * MIB), randomBytes(2 * MIB)];
  writeAll(user, { shared, "same/again": shared, own, "train.py": "first" });
  await user.ok(run("cp shared copy", "--name=first", "--files=.", "--outputs=copy"));
  expect([relay.bytesSent, stored(server)].map((bytes) => Math.floor(bytes / MIB))).toEqual([12, 12]);

  relay.bytesSent = 0;
  rmSync(join(user.dir, "own"));
  user.write("train.py", "later");
  expect(await user.ok(run("cat train.py", "--name=second", "--files=."))).toBe("later");
  expect(relay.bytesSent).toBeLessThan(20_000);

  await user.ok(["delete", "job", "first"]);
  await expect.poll(() => Math.floor(stored(server) / MIB)).toBe(10);
  await user.ok(["cp", "--snapshot", "second:", "../back"]);
  expect(Object.keys(contentsOf(join(user.dir, "../back"))).sort()).toEqual(["same/again", "shared", "train.py"]);
  await user.ok(["delete", "job", "second"]);
  await expect.poll(() => blobSizes(server)).toEqual([]);
  expect((await clientOf(user).files.storage()).used).toBe(0);
});

test("outputs stay for a job that takes them as input, and for a retry that goes on from them", async () => {
  const { user, server } = await teamServer();
  await user.ok(run("echo made > out", "--name=maker", "--outputs=out"));
  await (await server.client()).apply([{ kind: "Queue", metadata: { name: "later" }, spec: { maxRunningJobs: 0 } }]);
  await user.ok(run("cat out", "-d", "--name=taker", "--queue=later", "--input=maker"));
  const array = await user.ok(
    run(`echo $MUSTER_INDEX > n; [ $MUSTER_INDEX = 0 ] || [ -e ${user.dir}/mended ]`, "-d", "--array=2", "--outputs=n"),
  );
  await user.run(["wait", array]);
  user.write("mended", "");
  const retry = await user.ok(["retry", array]);
  await user.ok(run("echo other > out", "--name=witness", "--outputs=out"));
  const before = blobSizes(server).length;
  for (const job of ["maker", array, "witness"]) await user.ok(["delete", "job", job]);
  await expect.poll(() => blobSizes(server).length).toBeLessThan(before);

  await user.ok(["update", "taker", "--queue=default"]);
  await user.ok(["wait", "taker", retry]);
  expect(await user.ok(["logs", "taker"])).toBe("made");
  await user.ok(["cp", `${retry}:n`, "all"]);
  expect(contentsOf(join(user.dir, "all"))).toEqual({ "main-0/n": "0\n", "main-1/n": "1\n" });
});

test("only those who may read a job's logs read its files, and knowing a hash or an id gives nothing", async () => {
  const { user, person } = await teamServer();
  user.write("secret.txt", "secret");
  const id = await user.ok(run("cp secret.txt out", "-d", "--files=.", "--outputs=out"));
  await user.ok(["wait", id]);
  const { files } = (await clientOf(user).get("jobs", id)).spec;
  const eve = await person("eve");
  for (const args of [["cp", `${id}:`, "x"], ["cp", "--snapshot", `${id}:`, "x"], run("cat out", `--input=${id}`)]) {
    expect(await eve.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining("may read its files") });
  }
  const lacking = await user.ok(run("true", "-d", "--outputs=secret-name"));
  await user.ok(["wait", lacking]);
  for (const args of [
    ["get", "tasks"],
    ["describe", "job", lacking],
  ]) {
    expect(await user.ok([...args, "-o", "json"])).toContain("secret-name");
    expect(await eve.ok([...args, "-o", "json"])).not.toContain("secret");
  }
  const client = clientOf(eve);
  expect((await client.get("jobs", id)).spec.files).toBeUndefined();
  await expect(client.submit([localJob("thief", ["cat", "secret.txt"], { files })])).rejects.toThrow(
    "you have no such snapshot",
  );
  await expect(client.submit([localJob("thief", ["ls"], { files: "/etc" })])).rejects.toThrow(
    "cannot read a folder of yours",
  );
  const chunks = [createHash("sha256").update("secret").digest("hex")];
  const listing = [{ type: "file", path: "x", mode: 0o644, size: 6, chunks }];
  expect(await client.files.snapshot(listing)).toEqual({ missing: chunks });
  expect((await clientOf(user).files.snapshot(listing)).missing).toEqual([]);
  expect(existsSync(join(eve.dir, "x"))).toBe(false);
});

test("a program makes a snapshot of a plain tar, and one that would lead out of its folder is refused", async () => {
  const { user } = await teamServer();
  const client = clientOf(user);
  writeAll(user, { "code/hello.txt": "hello", "other/x": "" });
  const tar =
    (...args: string[]) =>
    () => [execFileSync("tar", ["-cP", ...args], { cwd: join(user.dir, "code") })];
  const { snapshot } = await client.files.snapshot(tar("."));
  const [job] = await client.submit([localJob("cat", ["cat", "hello.txt"], { files: { snapshot } })]);
  expect(await user.ok(["logs", "--follow", job.metadata.id])).toBe("hello");

  symlinkSync("../other", join(user.dir, "code/link"));
  await expect(client.files.snapshot(tar("../other"))).rejects.toThrow('has ".."');
  await expect(client.files.snapshot(tar("link", "link/x"))).rejects.toThrow("lies under a link");
  await expect(client.files.snapshot(tar("-z", "."))).rejects.toThrow("not a whole tar archive");
  const link = { type: "link", path: "l", target: "/" };
  await expect(client.files.snapshot([link, { type: "folder", path: "l/etc" }])).rejects.toThrow("lies under a link");
  await expect(client.files.snapshot([{ type: "folder", path: "a/../../b" }])).rejects.toThrow('has ".."');
});

test("cp leaves out links that lead out of the copy, and never writes through one that is there", async () => {
  const { user } = await teamServer();
  await user.ok(
    run(
      "mkdir -p out/sub; echo 1 > out/sub/a; ln -s /etc out/abs; ln -s ../../x out/up; ln -s sub/a out/near",
      "--name=job",
      "--outputs=out",
    ),
  );
  expect((await user.run(["cp", "job:out", "got"])).stderr).toContain(
    'left out: "out/abs" (to "/etc") and "out/up" (to "../../x")',
  );
  expect(contentsOf(join(user.dir, "got"))).toEqual({ "sub/a": "1\n", near: "-> sub/a" });
  for (const folder of ["trap/out", "elsewhere"]) mkdirSync(join(user.dir, folder), { recursive: true });
  symlinkSync("../../elsewhere", join(user.dir, "trap/out/sub"));
  expect(await user.run(["cp", "job:out", "trap"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is a link, and is in the way"),
  });
  expect(readdirSync(join(user.dir, "elsewhere"))).toEqual([]);
});

test("past a limit the largest files are named, and of outputs all that fits is saved", async () => {
  const { user, server } = await teamServer({ fileLimits: { snapshot: "3Mi", outputs: "1Mi", user: "4Mi" } });
  const refusal = async () => (await user.run(run("true", "--files=."))).stderr;
  writeAll(user, { "data/big.bin": randomBytes(3 * MIB), small: "x" });
  expect(await refusal()).toContain(
    'a snapshot may be at most 3Mi; the largest are "data/big.bin" (3Mi) and "small" (1 byte)',
  );
  expect(blobSizes(server)).toEqual([]);

  const { stderr } = await user.run(
    run(`mkdir out; head -c ${2 * MIB} /dev/zero > out/a; echo kept > out/b`, "--name=large", "--outputs=out"),
  );
  expect(stderr).toContain('outputs may be at most 1Mi, so 1 file could not be saved; the largest are "out/a" (2Mi)');
  await user.ok(["cp", "large:out", "../got"]);
  expect(contentsOf(join(user.dir, "../got"))).toEqual({ b: "kept\n" });

  user.write("data/big.bin", randomBytes(2.5 * MIB));
  await user.ok(run("true", "--name=first", "--files=."));
  user.write("data/big.bin", randomBytes(2.5 * MIB));
  expect(await refusal()).toMatch(
    /ada has 2.5Mi stored and may have 4Mi.* the largest are "data\/big.bin" \(2.5Mi\); deleting jobs frees it/,
  );
  await user.ok(["delete", "job", "first"]);
  await expect.poll(refusal, { interval: 500 }).toBe("");
});

test("tasks that end together do not pass their user's limit", async () => {
  const { user } = await teamServer({ fileLimits: { user: "4Mi" } });
  const script = `head -c ${1.5 * MIB} /dev/urandom > out`;
  const { stderr } = await user.run(run(script, "--array=8", "--outputs=out"));
  expect(stderr).toContain('ada has no more room, so 1 file could not be saved; the largest are "out" (1.5Mi)');
  expect((await clientOf(user).files.storage()).used).toBe(3 * MIB);
});

test("after a restore, lost blobs are named and are uploaded again, and old strays are removed", async () => {
  const { user, server, restart } = await teamServer();
  user.write("code.py", "print");
  await user.ok(run("cat code.py", "--name=before", "--files=."));
  await server.kill();
  const chunks = join(server.home.blobs, readdirSync(server.home.blobs)[0], "chunks");
  rmSync(chunks, { recursive: true });
  mkdirSync(chunks);
  for (const name of ["old", "new"]) writeFileSync(join(chunks, name), "stray");
  utimesSync(join(chunks, "old"), 0, 0);
  await restart();
  await expect.poll(() => readdirSync(chunks)).toEqual(["new"]);
  expect((await user.run(["cp", "--snapshot", "before:", "../x"])).stderr).toContain("the blob store has lost");
  expect(await user.ok(run("cat code.py", "--files=."))).toBe("print");
  await user.ok(["cp", "--snapshot", "before:", "../x"]);
});

test.runIf(hasTerminal)("an upload shows its progress on a terminal", async () => {
  const { user } = await teamServer();
  user.write("data", randomBytes(MIB));
  const { stdout } = await onTerminal(user, run("true", "-d", "--files=.")).result;
  expect(stdout).toMatch(/sending files [█░]{20} \S+ of 1Mi/);
});

describeUnless(whyNoSmallDisk(), "on a disk that fills", () => {
  test("outputs wait for room, say so, and are saved once a job is deleted", async () => {
    const disk = new SmallDisk(8);
    onTestFinished(() => disk.remove());
    const { user } = await teamServer({ blobStore: { folder: disk.path } }, installation());
    const writing = (name: string) =>
      user.ok(run(`head -c ${5 * MIB} /dev/urandom > out`, "-d", `--name=${name}`, "--outputs=out"));
    await user.ok(["wait", await writing("first")]);
    await writing("second");
    await expect
      .poll(() => user.ok(["get", "job", "second"]), { interval: 300 })
      .toMatch(/Running.*no space left on device/);
    await user.ok(["delete", "job", "first"]);
    await user.ok(["wait", "second"]);
    expect((await user.run(["cp", "second:out", "."])).stderr).toContain("copied 1 file (5Mi)");
  });
});
