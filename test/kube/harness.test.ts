import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { NODES, namespacedKind, PODS } from "../../src/kube/index.ts";
import { ControlPlane, FakeKubelet, podDraft } from "../harness/kube/index.ts";
import { describeOnControlPlane, describeOnRealNode } from "../harness/kube/suites.ts";

describeOnControlPlane("fake nodes", () => {
  let plane: ControlPlane;
  let kubelet: FakeKubelet;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    kubelet = await FakeKubelet.start(plane);
    await kubelet.addNode("n1", { resources: { "nvidia.com/gpu": "1" } });
  });
  afterAll(() => plane?.stop());

  const create = async (name) => (await plane.client.create(PODS, podDraft({ name }, { nodeName: "n1" }))).metadata;
  const statusOf = async (pod) => (await plane.client.find(PODS, pod))?.status;

  it("run a bound pod, end it on demand and finish its deletion", async () => {
    const [a, b] = [await create("a"), await create("b")];
    await expect.poll(() => statusOf(a)).toMatchObject({ phase: "Running" });
    await kubelet.fail(a, { exitCode: 137, reason: "OOMKilled" });
    expect((await statusOf(a)).containerStatuses[0].state).toEqual({
      terminated: expect.objectContaining({ exitCode: 137, reason: "OOMKilled" }),
    });

    kubelet.holdDeletions(true);
    await plane.client.delete(PODS, b);
    const later = await create("later");
    await expect.poll(() => statusOf(later)).toMatchObject({ phase: "Running" });
    expect(await statusOf(b)).toMatchObject({ phase: "Running" });
    kubelet.holdDeletions(false);
    await expect.poll(() => statusOf(b)).toBeUndefined();
    expect(kubelet.bound.has(b.uid)).toBe(true);
  });

  it("leave a pod to the test when told to wait", async () => {
    kubelet.onBind = "wait";
    const pod = await create("c");
    const { status } = await kubelet.stall(pod, "ImagePullBackOff", "no such image");
    expect(status).toMatchObject({ containerStatuses: [{ state: { waiting: { reason: "ImagePullBackOff" } } }] });
    expect((await kubelet.run(pod)).status.phase).toBe("Running");
    expect((await kubelet.succeed(pod)).status.phase).toBe("Succeeded");
    await kubelet.addNode("n2");
    await kubelet.setNodeReady("n2", false);
    expect((await plane.client.get(NODES, { name: "n2" })).status.conditions).toMatchObject([{ status: "False" }]);
  });

  it("complete a Job, with the real controllers and scheduler", async () => {
    kubelet.onBind = "succeed";
    plane.startScheduler();
    await plane.startControllers();
    const jobs = namespacedKind("batch/v1", "Job", "jobs");
    const template = { spec: podDraft({}, {}, { resources: { limits: { "nvidia.com/gpu": "1" } } }).spec };
    const spec = { completions: 2, parallelism: 2, template };
    const { metadata } = await plane.client.create(jobs, { metadata: { name: "j", namespace: "default" }, spec });
    await expect.poll(async () => (await plane.client.get(jobs, metadata)).status.succeeded).toBe(2);
  });
});

describeOnRealNode("a program that uses the harness", () => {
  const program = `
    import { ControlPlane, podDraft, RealNode } from "./test/harness/kube/index.ts";
    import { PODS } from "./src/kube/index.ts";
    const plane = await ControlPlane.start();
    const node = await RealNode.start(plane);
    const { metadata } = await plane.client.create(PODS, podDraft({ name: "a" }, { nodeName: node.name }));
    while ((await plane.client.get(PODS, metadata)).status.phase !== "Running") await new Promise((go) => setTimeout(go, 100));
    console.log(JSON.stringify([plane.folder, node.folder]));
    process.stdin.on("end", () => plane.stop()).resume();`;

  /** Containers count too: a node's init adopts them. */
  function descendants(pid) {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
    );
    return children.flatMap((child) => [child, ...(attempt(() => descendants(child)) ?? [])]);
  }

  function attempt(work) {
    try {
      return work();
    } catch {
      return undefined;
    }
  }

  it.each(["stops it", "is killed"])("leaves no process or mount behind when it %s", async (ending) => {
    const args = ["--import", "tsx", "--input-type=module", "--eval", program];
    const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const folders = JSON.parse((await once(createInterface(child.stdout), "line"))[0]);
    onTestFinished(() => {
      for (const folder of folders) rmSync(folder, { recursive: true, force: true });
    });
    const started = descendants(child.pid);
    // A process that has ended has no program, even before it is reaped.
    const programs = () => started.flatMap((pid) => attempt(() => readlinkSync(`/proc/${pid}/exe`)) ?? []);
    expect(programs().join(" ")).toMatch(/etcd.*kube-apiserver.*busybox/);

    if (ending === "is killed") child.kill("SIGKILL");
    else child.stdin.end();
    const [code] = await once(child, "exit");
    await expect.poll(programs).toEqual([]);
    expect(readFileSync("/proc/mounts", "utf8")).not.toMatch(/kubelet|containerd|muster-node/);
    if (ending === "stops it") expect([code, folders.filter(existsSync)]).toEqual([0, []]);
  });
});
