import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { usageCsv } from "../../src/formats/usage-csv.ts";
import { usageQuery } from "../../src/model/schemas/usage.ts";
import { ADA, job, rig } from "../control/rig.ts";
import { SimulatedCluster } from "../control/simulated-cluster.ts";
import { installation } from "../harness/muster.ts";

const HOUR_MS = 3_600_000;
const BOB = { ...ADA, user: "bob" };

/** Over four hours: ada trains for the first two, and bob's second job starts at the third and still runs. */
async function fourHours() {
  const muster = await rig();
  const node = (name: string, model?: string) => ({
    name,
    capacity: { cpu: 16, memory: "64Gi" },
    gpus: ["0", "1", "2", "3"].map((id) => ({ id, model })),
  });
  const nodes = [node("h", "NVIDIA-H100-80GB-HBM3"), node("a", "NVIDIA-A100-SXM4-40GB")];
  muster.clusters.set("west", new SimulatedCluster(muster.clock, nodes));
  await muster.addCluster("west", []);
  await muster.queue("lab.vision");
  await muster.queue("lab.speech");
  const startMs = muster.clock.now();
  const submit = (who, name: string, queue: string, replicas: number, resources: object) =>
    muster.submitAll([job(name, { queue, replicas, group: { resources } })], who);
  await submit(ADA, "train", "lab.vision", 2, { cpu: 2, memory: "8Gi", "gpu/h100": 2 });
  await submit(BOB, "share", "lab.vision", 1, { cpu: 0.5, "gpu/a100": 1 });
  await submit(BOB, "never", "default", 1, { cpu: 1, "gpu/h100": 4 });
  await muster.clock.advance(HOUR_MS);
  await muster.finish("share", { exitCode: 1 });
  await muster.settled(muster.control.commands.cancel(BOB, "never"));
  await muster.clock.advance(HOUR_MS);
  await muster.finish("train");
  await muster.clock.advance(HOUR_MS);
  await submit(BOB, "late", "lab.speech", 1, { cpu: 1, "gpu/a100": 4 });
  await muster.clock.advance(HOUR_MS);
  return {
    muster,
    at: (hours: number) => new Date(startMs + hours * HOUR_MS).toISOString(),
    report: (query = {}) => muster.control.insights.usage(ADA, usageQuery.parse(query)),
  };
}

const hours = (gpuHoursByModel: object, cpuHours: number, memoryGibHours = 0) => {
  const gpuHours = Object.values(gpuHoursByModel).reduce((sum, each) => sum + each, 0);
  return { gpuHours, gpuHoursByModel, measuredGpuHours: 0, cpuHours, memoryGibHours };
};

test("counts what tasks held, ended or not, and forgets none of it with a deleted job or a crash", async () => {
  const { muster, report, at } = await fourHours();
  const expected = {
    until: at(4),
    items: [
      { queue: "lab.speech", user: "bob", ...hours({ a100: 4 }, 1) },
      { queue: "lab.vision", user: "ada", ...hours({ h100: 8 }, 8, 32) },
      { queue: "lab.vision", user: "bob", ...hours({ a100: 1 }, 0.5) },
    ],
    total: hours({ a100: 5, h100: 8 }, 9.5, 32),
  };
  expect(await report()).toMatchObject(expected);
  await muster.act("deleteJob", "train");
  await muster.restart();
  expect(await report()).toMatchObject(expected);
});

test("cuts tasks at the ends of the range, and filters and groups", async () => {
  const { report, at } = await fourHours();
  expect((await report({ since: at(0.5), until: at(3.25), by: "user" })).items).toEqual([
    { user: "ada", ...hours({ h100: 6 }, 6, 24) },
    { user: "bob", ...hours({ a100: 1.5 }, 0.5) },
  ]);
  expect(await report({ since: "30m", until: at(9) })).toMatchObject({ until: at(4), total: hours({ a100: 2 }, 0.5) });
  expect((await report({ since: at(2), until: at(3) })).items).toEqual([]);
  expect((await report({ queue: "lab", user: "bob", by: "queue" })).items.map(({ queue }) => queue)).toEqual([
    "lab.speech",
    "lab.vision",
  ]);
  expect((await report({ queue: "la" })).items).toEqual([]);
  await expect(report({ since: "1h", until: "2h" })).rejects.toThrow("since (1h) must be before until (2h)");
  await expect(report({ since: at(5) })).rejects.toThrow("must be before now");
});

test("a task that ends while the report is made is counted once", async () => {
  const { muster, report } = await fourHours();
  const before = report();
  muster.clusters.get("west").end(muster.running("late")[0].id);
  const after = report();
  await muster.clock.advance();
  expect([(await before).total.gpuHours, (await after).total.gpuHours]).toEqual([13, 13]);
});

test("in the CSV no name can become a formula, another cell or another row", () => {
  const users = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "a;=x", 'a,"=x"', "a\r\n=x", "ada@example.org"];
  const items = users.map((user) => ({ queue: "q", user, ...hours({}, 1) }));
  const rows = parse(usageCsv({ since: "", until: "", items, total: hours({ constructor: 1 }, 0) }));
  expect(rows[0]).toEqual([
    "queue",
    "user",
    "gpu_hours",
    "cpu_hours",
    "memory_gib_hours",
    "gpu_hours_constructor",
    "measured_gpu_hours",
    "idle_gpu_hours",
  ]);
  expect(rows.slice(1)).toEqual(
    ["'=1+1", "'+x", "'-x", "'@x", "' =x", "' =x", "a;'=x", `a,'"=x"`, "a  =x", "ada@example.org"].map((user) => [
      ...["q", user],
      ...["0", "1", "0", "0", "0", ""],
    ]),
  );
});

test("the command and the route report a real task", async () => {
  const muster = installation();
  expect(await muster.run(["usage"])).toMatchObject({ stdout: "", stderr: expect.stringMatching(/^nothing was used/) });
  await muster.ok(["run", "--cpu", "0.5", "--", "sleep", "0.2"]);
  const { items, total } = await muster.json(["usage"]);
  const [task] = (await (await muster.client()).list("tasks", { state: "finished" })).items;
  const heldMs = (total.cpuHours / 0.5) * HOUR_MS;
  expect(heldMs).toBeGreaterThan(190);
  expect(heldMs).toBeLessThan(Date.parse(task.status.finishedAt) - Date.parse(task.metadata.createdAt) + 10);
  expect(await muster.ok(["usage", "--by", "queue"])).toMatch(/^QUEUE +GPU-HOURS.*\ndefault +0.00 .*\nTOTAL /);

  const head = "queue,user,gpu_hours,cpu_hours,memory_gib_hours,measured_gpu_hours,idle_gpu_hours";
  const csv = `${head}\r\ndefault,${items[0].user},0,${total.cpuHours},0,0,\r\n`;
  expect((await muster.run(["usage", "-o", "csv"])).stdout).toBe(csv);
  const { url, token } = muster.server();
  const answer = await fetch(`${url}/v1/usage?format=csv`, { headers: { authorization: `Bearer ${token}` } });
  expect([answer.headers.get("content-type"), await answer.text()]).toEqual(["text/csv; charset=utf-8", csv]);
  expect(await muster.run(["usage", "--since", "soon"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("soon"),
  });
});
