// The server is killed in the middle of each kind of transfer. To stop one there, a blob is swapped for a named pipe, or
// the server is killed as soon as the first blobs of many are seen.
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Desk } from "./day-cases.ts";
import { blobSizes } from "./folders.ts";

const CHUNK = 8 * 2 ** 20;
const CHUNKS = 16;
const QUICKLY = { interval: 2, timeout: 100_000 };

const md5 = (data: Uint8Array) => createHash("md5").update(data).digest("hex");

export function killCases(open: () => Promise<Desk>) {
  test("kill -9 during an upload, a task's start and the saving of outputs loses nothing", async () => {
    const { user, server, restart, flags } = await open();
    const chunkCount = () => blobSizes(server).filter((size) => size === CHUNK).length;
    const killPast = async (count: number) => {
      await expect.poll(chunkCount, QUICKLY).toBeGreaterThan(count);
      await server.kill();
      expect(chunkCount()).toBeLessThan(count + CHUNKS);
      await restart();
    };
    const data = randomBytes(CHUNKS * CHUNK);
    user.write("data", data);
    await (await server.client()).apply([{ kind: "Queue", metadata: { name: "later" }, spec: { maxRunningJobs: 0 } }]);
    const script = `md5sum data; head -c ${CHUNKS * CHUNK} /dev/urandom > model; md5sum model`;
    const run = [
      "run",
      "-d",
      "--cpu=0.05",
      "--queue=later",
      ...flags,
      "--files=.",
      "--outputs=model",
      "--",
      "sh",
      "-c",
      script,
    ];
    const submitting = user.ok(run);
    await killPast(0);
    const id = await submitting;

    // Reading the pipe never ends, so the task gets only the chunks before it.
    const blobs = readdirSync(server.home.blobs, { recursive: true }).map((path) => join(server.home.blobs, path));
    const copies = blobs.filter(
      (path) => statSync(path).size === CHUNK && readFileSync(path).equals(data.subarray(-CHUNK)),
    );
    for (const path of copies) {
      renameSync(path, `${path}.aside`);
      execFileSync("mkfifo", [path]);
    }
    await user.ok(["update", id, "--queue=default"]);
    const isReading = () =>
      readdirSync(`/proc/${server.server().pid}/task`).some((thread) => waitsIn(server.server().pid, thread));
    await expect.poll(isReading, { timeout: 100_000 }).toBe(true);
    expect((await (await server.client()).list("tasks", { job: id })).items[0].status.startedAt).toBeUndefined();
    await server.kill();
    for (const path of copies) {
      rmSync(path);
      renameSync(`${path}.aside`, path);
    }
    const stored = chunkCount();
    await restart();

    await killPast(stored);
    expect(await user.run(["wait", id])).toMatchObject({ code: 0, stderr: "" });
    await user.ok(["cp", `${id}:model`, "."]);
    const model = readFileSync(join(user.dir, "model"));
    expect(await user.ok(["logs", id, "--all-attempts"])).toBe(`${md5(data)}  data\n${md5(model)}  model`);
  });
}

function waitsIn(pid: number, thread: string): boolean {
  return /wait_for_partner|fifo_open/.test(readFileSync(`/proc/${pid}/task/${thread}/wchan`, "utf8"));
}
