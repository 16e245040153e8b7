import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { newJobId } from "../harness.ts";
import { localSite } from "./site.ts";

const volumes = [{ name: "my-data", size: "1Gi", mountPath: "/data" }];
/** As the server sends it. */
const env = { MUSTER_VOLUME_MY_DATA: "/data" };

test("a job's tasks and attempts share a folder, across restarts, that no other job sees", async () => {
  const site = localSite();
  const job = { jobId: newJobId(), volumes, env };
  const first = await site.connect();
  await first.run('echo one >"$MUSTER_VOLUME_MY_DATA/note"', job);
  await first.executor.close();

  const driver = await site.connect();
  const read = 'cd "$MUSTER_VOLUME_MY_DATA" && ls';
  expect((await driver.run(read, { ...job, index: 1 })).output).toBe("note\n");
  expect((await driver.run(read, { ...job, attempt: 2 })).output).toBe("note\n");
  expect(await driver.run(read, { volumes, env })).toMatchObject({ output: "", end: { exitCode: 0 } });
});

test.each(["collect", "purge"])("%s removes a job's folders, and nothing else", async (action) => {
  const site = localSite();
  const driver = await site.connect();
  const outside = site.write("kept");
  const fill = `cd "$MUSTER_VOLUME_MY_DATA"; mkdir locked; ln -s ${site.dir} locked/link; chmod 0 locked; printf %s "$PWD"`;
  const [doomed, other] = [await driver.run(fill, { volumes, env }), await driver.run(fill, { volumes, env })];
  await driver.executor[action](doomed.task.jobId);
  await driver.executor[action](doomed.task.jobId);
  expect([doomed.output, other.output, outside].map((path) => existsSync(path))).toEqual([false, true, true]);
  expect(await driver.output(doomed.task)).toBe(action === "collect" ? doomed.output : "");
  await driver.executor.purge(other.task.jobId);
});

test("a task does not inherit its caller's volumes", async () => {
  const site = localSite();
  const caller = { workingDir: site.dir, env: { PATH: process.env.PATH, MUSTER_VOLUME_THEIRS: "/theirs" } };
  expect((await (await site.connect()).run('echo "[$MUSTER_VOLUME_THEIRS]"', { caller })).output).toBe("[]\n");
});
