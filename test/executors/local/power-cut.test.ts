import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { HOUR_MS, type LocalSite, localSite } from "./site.ts";

/**
 * Keeps in ../disk what a power cut would leave of the journal: what it held when the last finished sync began. A sync
 * does not finish while ../slow exists, and fails while ../broken does.
 */
const WATCH_SYNCS = `
  const fs = require("node:fs");
  const { fdatasync } = fs;
  fs.fdatasync = (file, done) => {
    const held = fs.readFileSync("journal");
    fs.appendFileSync("../syncs", ".");
    const finish = () => {
      if (fs.existsSync("../slow")) return setTimeout(finish, 5);
      if (fs.existsSync("../broken")) return done(new Error("EIO"));
      fs.writeFileSync("../disk", held);
      done(null);
    };
    fdatasync(file, finish);
  };`;

async function watchedSite() {
  const site = localSite();
  mkdirSync(site.dataDir);
  const args = ["--require", site.write("watch.cjs", WATCH_SYNCS), resolve("dist/supervisor.js"), site.dataDir];
  spawn(process.execPath, args, { cwd: site.dataDir, stdio: "ignore" });
  await expect.poll(() => existsSync(join(site.dataDir, "sockets/1"))).toBe(true);
  const driver = await site.connect();
  await driver.run("true");
  return { site, driver };
}

const UNTIL_OVER = "while [ -e runs ]; do sleep 0.1; done";

const read = (site: LocalSite, name: string) => readFileSync(join(site.dir, name), "utf8");

test("tasks that started just before a power cut do not start again, and they shared their syncs", async () => {
  const { site, driver } = await watchedSite();
  const tasks = Array.from({ length: 40 }, (_, at) => driver.task(`echo ${at} >> runs`));
  await Promise.all(tasks.map((task) => driver.executor.start(task)));
  const disk = read(site, "disk");
  expect(read(site, "syncs").length).toBeLessThan(tasks.length / 2);
  await Promise.all(tasks.map((task) => driver.ended(task)));
  await site.killSupervisor();
  renameSync(site.write("disk", disk), join(site.dataDir, "journal"));

  const next = await site.connect();
  await Promise.all(tasks.map((task) => next.executor.start(task)));
  await Promise.all(tasks.map((task) => next.ended(task)));
  expect(read(site, "runs").trim().split("\n")).toHaveLength(tasks.length);
});

test("of the standbys at a power cut, none starts twice, and only a few are in doubt", async () => {
  const { site, driver } = await watchedSite();
  const [first, ...standbys] = driver.array(100, (at) => `echo ${at} >> runs; ${at === 20 ? UNTIL_OVER : ""}`);
  await driver.executor.standbys.add(standbys);
  await driver.startAsServer(first, standbys.slice(0, 20));
  await expect.poll(() => read(site, "runs")).toContain("20\n");
  await site.killSupervisor();
  const disk = read(site, "disk").replaceAll(/"standbyIn":"/g, "$&an earlier boot than ");
  renameSync(site.write("disk", disk), join(site.dataDir, "journal"));

  const next = await site.connect();
  await Promise.all(standbys.map((task) => next.executor.start(task)));
  const ends = await Promise.all(standbys.map((task) => next.ended(task)));
  const runs = read(site, "runs").trim().split("\n");
  const neverRan = ends.filter((_, at) => !runs.includes(`${at + 1}`));
  expect(new Set(runs).size).toBe(runs.length);
  expect(new Set(neverRan.map(({ reason }) => reason))).toEqual(new Set(["Lost"]));
  expect(neverRan.length).toBeLessThan(32);
});

test("a standby whose record is not on the disk does not start", async () => {
  const { site, driver } = await watchedSite();
  const [first, standby] = driver.array(2, () => "until [ -e go ]; do sleep 0.02; done");
  await driver.executor.start(first);
  site.write("slow");
  await driver.executor.standbys.add([standby]);
  site.write("go");
  await driver.ended(first);
  expect(driver.reports("taskStarted", standby)).toEqual([]);
});

test("a task waits for the disk, and a stop that comes meanwhile is not lost", async () => {
  const { site, driver } = await watchedSite();
  const slow = site.write("slow");
  const task = driver.task(["sleep", "600"]);
  const starting = driver.executor.start(task);
  await expect.poll(() => read(site, "data/journal")).toContain(task.id);
  const stopping = driver.executor.stop(task, HOUR_MS);
  // Requests are taken in order, so the supervisor has the stop once it has answered this.
  await driver.executor.prepare([task]);
  expect(driver.reports("taskStarted", task)).toEqual([]);
  rmSync(slow);
  await Promise.all([starting, stopping]);
  expect(await driver.ended(task)).toMatchObject({ exitCode: 143 });
});

test("a task whose record cannot be synced does not start, and can start later", async () => {
  const { site, driver } = await watchedSite();
  const broken = site.write("broken");
  const task = driver.task("echo run >> runs");
  await expect(driver.executor.start(task)).rejects.toThrow("the supervisor cannot write its journal: EIO");
  rmSync(broken);
  await driver.executor.start(task);
  await driver.ended(task);
  expect(read(site, "runs")).toBe("run\n");
});
