import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { readManifests } from "../src/formats/manifests.ts";
import { validateManifest } from "../src/model/schemas/manifest.ts";
import { reaches } from "./cli/jobs.ts";
import { BUSYBOX_IMAGE, ControlPlane, RealNode } from "./harness/kube/index.ts";
import { describeOnRealNode } from "./harness/kube/suites.ts";
import { installation } from "./harness/muster.ts";

const example = (name: string) => fileURLToPath(new URL(`../examples/${name}`, import.meta.url));
const sorted = (text: string) => text.trim().split("\n").sort();

test("gang.yaml: the workers reach the leader", async () => {
  const muster = installation();
  await muster.ok(["submit", "--wait", example("gang.yaml")]);
  expect(await muster.ok(["logs", "gang"])).toBe("heard from ranks 1, 2, 3");
});

test("array.yaml: three at a time, and only the failed task runs again", async () => {
  const muster = installation();
  await muster.ok(["submit", "--wait", example("array.yaml")]);
  expect(sorted(await muster.ok(["logs", "array"]))).toEqual(
    Array.from({ length: 10 }, (_, index) => `part ${index} done on attempt ${index === 4 ? 2 : 1}`),
  );
  const { items } = await muster.json(["get", "events", "--job", "array"]);
  const changes = { Allocated: 1, Completed: -1, Failed: -1 };
  const held = [0];
  for (const { kind, state } of items.toReversed()) if (kind === "Task") held.push(held.at(-1) + (changes[state] ?? 0));
  expect(Math.max(...held)).toBe(3);
});

test("pipeline.yaml: each job runs after the one before, and the alert is skipped", async () => {
  const muster = installation();
  await muster.ok(["submit", example("pipeline.yaml")]);
  await muster.ok(["wait", "prepare", "count", "tidy"]);
  expect(await muster.ok(["logs", "count"])).toBe("19");
  await reaches(muster, "alert", "Skipped");
  expect(existsSync(join(muster.dir, "numbers.txt"))).toBe(false);
});

test("queues.yaml: children inherit time limits, and keep to their max", async () => {
  const muster = installation();
  await muster.ok(["apply", example("queues.yaml")]);
  expect((await muster.json(["run", "--queue=research.vision", "true"])).spec.timeLimit).toBe("4h");
  const refused = await muster.run(["run", "--queue=research.speech", "--gpu=9", "true"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/can never start.*research\.speech.*8/) });
});

test("client.mjs runs against the built package", async () => {
  const muster = installation();
  await muster.start();
  const { stdout, stderr } = await muster.spawnProgram(process.execPath, [example("client.mjs")]).result;
  expect(stderr).toBe("");
  expect(sorted(stdout)).toEqual(["main-0: 0", "main-1: 1", "main-2: 4", "main-3: 9", "squares is Completed"]);
});

test("timer-executor.mjs: its cluster is added, outlives a crash, and is removed", async () => {
  const muster = installation();
  const serve = () => muster.serve(["--executor-module", example("timer-executor.mjs")]);
  const timer = (name: string, seconds: string) => {
    const groups = [{ command: ["sleep", seconds], resources: { cpu: 0, timers: 1 } }];
    return { input: JSON.stringify({ metadata: { name }, spec: { clusters: ["clock"], groups } }) };
  };
  const tasksOf = async (job: string) => (await muster.json(["get", "tasks", "--job", job])).items;
  await serve();
  await muster.ok(["apply", example("timers.yaml")]);
  await muster.ok(["wait", "naps"]);
  expect(
    (await tasksOf("naps")).map(({ status }) => [
      status.node,
      new Date(status.finishedAt) - new Date(status.startedAt),
    ]),
  ).toEqual(Array(4).fill(["clock", 200]));
  expect((await muster.run(["submit", "--wait", "-"], timer("odd", "soon"))).stderr).toContain("[sleep, SECONDS]");

  await muster.ok(["submit", "-"], timer("long", "3600"));
  await expect.poll(async () => (await tasksOf("long"))[0]?.status.startedAt).toBeDefined();
  await muster.kill();
  await serve();
  await reaches(muster, "long", "Running");
  await muster.ok(["cancel", "long"]);
  await reaches(muster, "long", "Killed");
  expect(await tasksOf("long")).toMatchObject([{ status: { state: "Killed", exitCode: 143 } }]);

  await muster.ok(["delete", "cluster", "clock"]);
  expect((await muster.json(["get", "nodes"])).items.map(({ metadata }) => metadata.name)).toEqual(["local"]);
});

test.each(["kubernetes/gang.yaml", "kubernetes/training.yaml"])("%s is a valid job", (name) => {
  const manifests = readManifests([{ name, bytes: readFileSync(example(name)) }]);
  expect(manifests.map(({ value }) => validateManifest(value).kind)).toEqual(["Job"]);
});

describeOnRealNode("the examples on a real kubelet", () => {
  test("kubernetes/gang.yaml: the workers reach the leader", async () => {
    const plane = await ControlPlane.start();
    onTestFinished(() => plane.stop());
    await RealNode.start(plane);
    const muster = installation();
    await muster.ok(["cluster", "add", "east", "--kubeconfig", plane.kubeconfig]);
    const input = readFileSync(example("kubernetes/gang.yaml"), "utf8").replaceAll("busybox:1.37", BUSYBOX_IMAGE);
    await muster.ok(["submit", "--wait", "-"], { input });
    expect(await muster.ok(["logs", "pod-gang"])).toBe("hello from rank 0\nhello from rank 0");
  });
});
