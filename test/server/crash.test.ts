import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { installation } from "../harness/muster.ts";

const ARRAY = 200;
const GANG = 4;
const KILLS = 8;

/** Leaves a line for each run, prints on both sides of a pause, and exits with a code of its own. */
const WORK = `me=$MUSTER_JOB_NAME-$MUSTER_INDEX; echo ran >> "runs/$me"; echo "begin $me"; sleep 0.1; echo "end $me" >&2`;

function job(name: string, script: string, replicas: number, spec: object, workingDir: string) {
  const groups = [{ replicas, workingDir, command: ["sh", "-c", script], resources: { cpu: 0.01 } }];
  return { metadata: { name }, spec: { groups, ...spec } };
}

test("after kill -9 at random moments, every task has run exactly once, with its exit code and log whole", async () => {
  const muster = installation();
  const runs = join(muster.write("runs/.keep", ""), "..");
  const started = () => readdirSync(runs).filter((name) => name.startsWith("array")).length;
  const until = `until [ -e go ]; do sleep 0.05; done`;
  await (await muster.client()).submit([
    job("array", `${WORK}; exit $((MUSTER_INDEX % 5))`, ARRAY, { gang: "none", parallelism: 4 }, muster.dir),
    job("gang", `${WORK}; ${until}`, GANG, {}, muster.dir),
  ]);

  const moments = Array.from({ length: KILLS }, () => randomInt(ARRAY - 10)).sort((a, b) => a - b);
  const acknowledged = [];
  for (const [round, moment] of moments.entries()) {
    await vi.waitUntil(() => started() >= moment, { timeout: 60_000, interval: 1 });
    // A gang that is cut off between its acknowledgement and its start.
    acknowledged.push(`late${round}`);
    await (await muster.client()).submit([job(`late${round}`, WORK, 2, {}, muster.dir)]);
    await muster.kill("SIGKILL");
    if (round === KILLS / 2) muster.write("go", "");
    await muster.start();
  }

  const client = await muster.client();
  for (const [name, replicas] of [["array", ARRAY], ["gang", GANG], ...acknowledged.map((late) => [late, 2])]) {
    const context = `${name}, killed at ${moments}`;
    const { status } = await client.wait(name);
    expect(status.state, context).toBe(name === "array" ? "Failed" : "Completed");
    const logs = new Map<string, string>();
    for await (const { task, data } of client.logs(name)) logs.set(task, (logs.get(task) ?? "") + Buffer.from(data));
    const { items } = await client.list("tasks", { job: name });
    const found = items.map(({ metadata, status }) => ({
      runs: readFileSync(join(runs, `${name}-${metadata.index}`), "utf8"),
      exitCode: status.exitCode,
      log: logs.get(metadata.name),
    }));
    const expected = Array.from({ length: replicas }, (_, index) => ({
      runs: "ran\n",
      exitCode: name === "array" ? index % 5 : 0,
      log: `begin ${name}-${index}\nend ${name}-${index}\n`,
    }));
    expect(found, context).toEqual(expected);
  }
  expect((await client.get("queues", "default")).status.used).toEqual({});
});

test("short tasks run once each, in order and with their output, through kill -9 of the server", async () => {
  const muster = installation();
  const runs = muster.write("runs", "");
  const script = `echo $MUSTER_INDEX >> runs; echo "$MUSTER_INDEX$OWN"`;
  const flags = ["--name=short", "--array=300", "--parallelism=1", "--cpu=0.01"];
  const run = muster.spawn(["run", ...flags, "--", "sh", "-c", script], { cwd: muster.dir, env: { OWN: "!" } });
  await vi.waitUntil(() => readFileSync(runs, "utf8").includes("\n150\n"), { timeout: 60_000, interval: 5 });
  await muster.kill("SIGKILL");
  const { code, stdout } = await run.result;
  const lines = (mark: string) => Array.from({ length: 300 }, (_, index) => `${index}${mark}\n`).join("");
  expect([code, readFileSync(runs, "utf8"), stdout]).toEqual([0, lines(""), lines("!")]);
});

test("a database that is not one is named, and left as it is", async () => {
  const muster = installation();
  const path = muster.write("../home/muster.db", "these are somebody's notes, and no database at all\n".repeat(99));
  const before = readFileSync(path, "utf8");
  const { code, stderr } = await muster.run(["serve"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`cannot open ${path}: file is not a database`)]);
  expect(readFileSync(path, "utf8")).toBe(before);
});
