import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import type { Driver } from "../harness.ts";
import { HOUR_MS, LocalSite } from "./site.ts";

const site = new LocalSite();
afterAll(() => site.destroy());

/** An array whose first task runs until `go`, and whose others stand by, with their records on the disk. */
async function lineUp(driver: Driver, scripts: string[]) {
  const tasks = driver.array(scripts.length, (at) => scripts[at]);
  const [first, ...standbys] = tasks;
  await driver.executor.standbys.add(standbys);
  // The standbys are synced no later than this task.
  const wait = `trap 'exit 0' TERM; echo ready; until [ -e ${first.id} ]; do sleep 0.02; done; ${scripts[0]}`;
  await driver.executor.start({ ...first, command: ["sh", "-c", wait] });
  await driver.printed(first, "ready");
  return { tasks, first, standbys, go: () => site.write(first.id) };
}

const startsOf = (driver: Driver, tasks) => tasks.map((task) => driver.reports("taskStarted", task).length);

test("standbys take over one by one, each as it was given, and are reported before the end that lets them", async () => {
  const driver = await site.connect();
  const { tasks, standbys, go } = await lineUp(driver, ["true", "echo one $HOME", "echo two", "exit 3", "true"]);
  const before = driver.observations.length;
  go();
  expect(await driver.ended(tasks[3])).toMatchObject({ exitCode: 3, usage: { cpuSeconds: expect.any(Number) } });
  const news = driver.observations.slice(before).map(({ type, taskId }) => `${type} ${taskId.split("-")[2]}`);
  expect(news.join().replaceAll("task", "")).toBe("Started 1,Ended 0,Started 2,Ended 1,Started 3,Ended 2,Ended 3");
  expect([await driver.output(standbys[0]), await driver.output(standbys[1])]).toEqual([
    `one ${process.env.HOME}\n`,
    "two\n",
  ]);
});

test.each<[string, (driver: Driver, line) => Promise<unknown>]>([
  ["the line is recalled", (driver, { first, go }) => driver.executor.standbys.recall(first.jobId).then(go)],
  ["the task is stopped, though it exits with 0", (driver, { first }) => driver.executor.stop(first, HOUR_MS)],
  ["another server connects", (_, { go }) => site.connect().then(go)],
])("no standby starts once %s, until it is asked for", async (_, happen) => {
  const driver = await site.connect();
  const line = await lineUp(driver, ["true", "echo ran"]);
  await happen(driver, line);
  expect([(await driver.ended(line.first)).exitCode, startsOf(driver, line.standbys)]).toEqual([0, [0]]);
  await driver.executor.start(line.standbys[0]);
  expect(await driver.output(line.standbys[0], true)).toBe("ran\n");
});

test("a standby that is started or stopped leaves the line, and one that cannot start is left to the server", async () => {
  const driver = await site.connect();
  const { first, standbys, go } = await lineUp(driver, ["true", "sleep 600", "true", "echo \0"]);
  await driver.executor.start(standbys[0]);
  await driver.executor.stop(standbys[1], 0);
  go();
  await driver.ended(first);
  expect(startsOf(driver, standbys)).toEqual([1, 0, 0]);
  await driver.executor.start(standbys[2]);
  expect(await driver.ended(standbys[2])).toMatchObject({ reason: "Refused" });
});

test("when the supervisor is killed, the standby that runs is lost, and those behind it can still run", async () => {
  const driver = await site.connect();
  const scripts = ["", "", "sleep 600", "", ""].map((then, at) => `echo ${at} >> runs; ${then}`);
  const { standbys, go } = await lineUp(driver, scripts);
  const runs = () => readFileSync(join(site.dir, "runs"), "utf8").split("\n").join("");
  go();
  await driver.started(standbys[1]);
  await expect.poll(runs).toBe("012");
  await site.killSupervisor();
  const next = await site.connect();
  const reasons = [];
  for (const task of standbys) reasons.push(await next.executor.start(task).then(() => next.ended(task)));
  expect([reasons.map(({ reason }) => reason), runs()]).toEqual([[undefined, "Lost", undefined, undefined], "01234"]);
});
