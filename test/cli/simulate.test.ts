import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { installation } from "../harness/muster.ts";
import { hasTerminal, onTerminal } from "../harness/terminal.ts";
import { lines, nodeList, swf } from "../simulator/traces.ts";

const LOG = swf(4, [0, 100, 4], [10, 100, 4]);

test("a log is replayed with no server, and what is malformed is named", async () => {
  const muster = installation();
  muster.write("log.gz", gzipSync(`${LOG}3 20 oops\n`));
  const { code, stdout, stderr } = await muster.run(["simulate", "log.gz", "--report", "out.html", "-o", "json"]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    0,
    { jobs: 2, meanWaitSeconds: 45, maxWaitSeconds: 90, meanBoundedSlowdown: 1.45, utilization: 1, malformedRows: 1 },
  ]);
  expect(stderr).toBe("1 malformed row left out:\n  log.gz:4: it has 3 fields, and SWF has 18\nwrote out.html\n");
  expect(readFileSync(join(muster.dir, "out.html"), "utf8")).toContain("<h1>log.gz</h1>");
  expect(await muster.ok(["simulate", "-"], { input: LOG })).toMatch(/^Longest wait: +1m30s$/m);
  expect(existsSync(muster.home.dir)).toBe(false);
});

test("a list with no times is for --fill, and needs its nodes", async () => {
  const muster = installation();
  muster.write("pods.csv", lines("name,cpu_milli,memory_mib,num_gpu,gpu_milli", "a,1000,1,2,1000"));
  muster.write("nodes.csv", nodeList("a,9000,9,5,T4"));
  const complaint = async (...args) => (await muster.run(["simulate", "pods.csv", ...args])).stderr;
  expect(await complaint("--nodes=nodes.csv")).toContain("use --fill");
  expect(await complaint("--fill=1.3")).toContain("--nodes");
  expect(await complaint("--report=./pods.csv")).toContain("would overwrite");
  expect(await complaint("--report=no/out.html")).toContain("its folder does not exist");
  expect(await muster.json(["simulate", "pods.csv", "--nodes=nodes.csv", "--fill=1.3", "--seed=3"])).toMatchObject({
    jobs: 3,
    gpuAllocation: 0.8,
  });
});

test("a server's own history is replayed on its own nodes and queues", async () => {
  const muster = installation();
  await muster.ok(["apply", "-"], { input: "{kind: Queue, metadata: {name: lab.a}, spec: {max: {cpu: 1}}}" });
  await muster.ok(["run", "--queue=lab.a", "--name=first", "--array=3", "--cpu=0.1", "true"]);
  await muster.ok(["run", "-n2", "--cpu=0.1", "--after=first", "--time-limit=1h", "true"]);
  const get = (...args) => muster.ok(["get", ...args, "-o", "json"]);
  muster.write("history.json", (await get("jobs", "--all-users")) + (await get("tasks")));
  muster.write("nodes.json", await get("nodes"));
  muster.write("queues.json", await get("queues"));
  const result = await muster.run(["simulate", "history.json", "--nodes=nodes.json", "--queues=queues.json", "-ojson"]);
  expect(result.stderr).toBe("");
  expect(JSON.parse(result.stdout)).toMatchObject({ jobs: 2, queues: { default: { jobs: 1 }, "lab.a": { jobs: 1 } } });
});

test.skipIf(!hasTerminal)("a terminal has a progress bar", async () => {
  const muster = installation();
  const { stdout } = await onTerminal(muster, ["simulate", muster.write("log", LOG)]).result;
  expect(stdout).toMatch(/░ 0\/2 jobs.*Mean wait/s);
});

test("a history's sub-groups keep to the levels that --topology declares", async () => {
  const muster = installation();
  await muster.ok(["run", "-n", "2", "--cpu", "0.1", "--sub-groups", "2:node", "--", "true"]);
  const history = await muster.ok(["get", "jobs", "-o", "json"]);
  muster.write("history.json", history.replace(/"key": ?"node"/, '"key": "rack"'));
  const [node] = (await muster.json(["get", "nodes"])).items;
  const small = (name) => ({
    ...node,
    metadata: { ...node.metadata, name, labels: { zone: "one", "example.com/rack": name } },
    status: { ...node.status, capacity: { cpu: "0.1" } },
  });
  muster.write("nodes.json", JSON.stringify({ items: [small("a"), small("b")] }));
  const simulate = (label) =>
    muster.run(["simulate", "history.json", "--nodes=nodes.json", `--topology=rack=${label}`, "-ojson"]);
  expect(JSON.parse((await simulate("zone")).stdout)).toMatchObject({ jobs: 1 });
  expect((await simulate("example.com/rack")).stderr).toContain("it needs room for 2 tasks at once");
});
