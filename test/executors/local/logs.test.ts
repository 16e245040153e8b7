import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { localSite } from "./site.ts";

const numbers = (count: number) => Array.from({ length: count }, (_, at) => `${at + 1}\n`).join("");

function bytesUnder(folder: string) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, `${name}`)));
  return entries.filter((entry) => entry.isFile()).reduce((total, { size }) => total + size, 0);
}

test("a log of exactly the cap is whole", async () => {
  const driver = await localSite({ maxLogSize: "4Ki" }).connect();
  expect((await driver.run("seq 9999 | head -c 4096")).output).toBe(numbers(9999).slice(0, 4096));
});

test("past the cap a log keeps its beginning and its end, and the task runs on", async () => {
  const site = localSite({ maxLogSize: "4Ki" });
  const driver = await site.connect();
  const { task, end } = await driver.run("seq 20000");
  const whole = numbers(20_000);
  const pieces = await driver.pieces(task);
  const lastSegment = whole.length - (whole.length % 1024);
  expect(end.exitCode).toBe(0);
  expect(pieces.splice(1, 1)).toMatchObject([{ offset: lastSegment - 2048, gap: "sizeCap" }]);
  expect(pieces.map(({ offset }) => offset)).toEqual([0, lastSegment - 2048, lastSegment - 1024, lastSegment]);
  for (const { offset, data } of pieces) expect(`${data}`).toBe(whole.slice(offset, offset + 1024));
  expect(bytesUnder(join(site.dataDir, "logs"))).toBeLessThanOrEqual(4096);
  await driver.executor.purgeTask(task);
  expect(readdirSync(join(site.dataDir, "logs", task.jobId))).toEqual([]);
});

test("a follower that is outrun gets true bytes at rising offsets, up to the last", async () => {
  const driver = await localSite({ maxLogSize: "16Ki" }).connect();
  const whole = numbers(300_000);
  const task = driver.task("seq 300000");
  const [pieces] = await Promise.all([driver.pieces(task, true), driver.executor.start(task)]);
  let reached = 0;
  for (const { offset, data } of pieces) {
    expect(offset).toBeGreaterThanOrEqual(reached);
    reached = offset + data.length;
    expect(`${Buffer.from(data)}`).toBe(whole.slice(offset, reached));
  }
  expect(reached).toBe(whole.length);
});

test("both streams keep their order, and bytes that are not text are kept", async () => {
  const driver = await localSite().connect();
  const { task } = await driver.run("printf a; printf '\\377\\000' > /dev/stderr; printf b > /dev/stdout");
  expect([...Buffer.concat((await driver.pieces(task)).map(({ data }) => data))]).toEqual([97, 255, 0, 98]);
});

test("tasks that use the same pipes in turn never see each other's output", async () => {
  const driver = await localSite().connect();
  const lanes = Array.from({ length: 20 }, async (_, lane) => {
    for (let turn = 0; turn < 5; turn++) {
      expect((await driver.run(`echo ${lane} ${turn}; exec >&- 2>&-`)).output).toBe(`${lane} ${turn}\n`);
    }
  });
  await Promise.all(lanes);
});

test("a silent task makes no file", async () => {
  const site = localSite();
  await (await site.connect()).run("true");
  expect(existsSync(join(site.dataDir, "logs"))).toBe(false);
});

test("a log that cannot be written costs output, and the task's end says so", async () => {
  const site = localSite();
  const driver = await site.connect();
  site.write("data/logs");
  const end = await driver.ended(await driver.start("echo gone"));
  expect(end).toMatchObject({ exitCode: 0, message: expect.stringMatching(/^5 bytes of output could not be saved/) });
});

test("tasks still start after the pipes were cleared away", async () => {
  const site = localSite();
  const driver = await site.connect();
  await driver.run("true");
  rmSync(join(site.dataDir, "pipes"), { recursive: true });
  expect((await driver.run("echo again")).output).toBe("again\n");
});

test("purge takes only an id, never a path", async () => {
  const site = localSite();
  const driver = await site.connect();
  mkdirSync(join(site.dataDir, "logs/kept"), { recursive: true });
  for (const jobId of ["", ".", "kept/.."]) await expect(driver.executor.purge(jobId)).rejects.toThrow("is not an id");
  expect(readdirSync(join(site.dataDir, "logs"))).toEqual(["kept"]);
});
