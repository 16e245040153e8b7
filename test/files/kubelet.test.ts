import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { BARE_IMAGE, GNU_IMAGE, writeFileImages } from "../harness/kube/file-images.ts";
import { BUSYBOX_IMAGE, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode, describeUnless } from "../harness/kube/suites.ts";
import { PYTORCH_BIN, whyNoPyTorch } from "../harness/pytorch.ts";
import { Site, sharedPlane } from "../kubernetes/site.ts";
import { killCases } from "./crash-cases.ts";
import { dayCases } from "./day-cases.ts";
import { blobSizes, contentsOf, writeAll } from "./folders.ts";
import { teamServer } from "./team-server.ts";

// The node's pods have no route to the server.
describeOnRealNode("files on a real kubelet", () => {
  const plane = sharedPlane();
  beforeAll(async () => {
    const { name } = await RealNode.start(plane(), {}, writeFileImages);
    const gpus = JSON.stringify({ status: { capacity: { "nvidia.com/gpu": "2" } } });
    await plane().kubectl("patch", "node", name, "--subresource=status", "--patch", gpus);
    await plane().kubectl(
      "wait",
      "node",
      name,
      "--for=jsonpath={.status.allocatable.nvidia\\.com/gpu}=2",
      "--timeout=100s",
    );
  });

  const open = async (image = BUSYBOX_IMAGE, config = {}, env = {}) => {
    const east = new Site(plane(), await plane().namespace());
    Object.assign(east.muster.env, env);
    const team = await teamServer(config, east.muster);
    await east.connect({ sidecarImage: BUSYBOX_IMAGE });
    const statusOf = async (job: string) => (await east.pods(job))[0].status;
    return {
      ...team,
      east,
      flags: [`--image=${image}`],
      serve: (port: number) => `httpd -f -p 127.0.0.1:${port}`,
      nudge: async (job: string) =>
        void (await plane()
          .kubectl("exec", "-n", east.namespace, `${job}-main-0-1`, "-c", "main", "--", "touch", "go")
          .catch(() => {})),
      hasExited: async (job: string) => (await statusOf(job)).containerStatuses[0].state.terminated !== undefined,
    };
  };

  dayCases(() => open(GNU_IMAGE));
  killCases(open);

  test("outputs whose copy breaks off in the middle of a file are copied again", async () => {
    const { user, server, east, flags } = await open();
    const script = "head -c 134217728 /dev/urandom > model; md5sum model";
    const id = await user.ok(["run", "-d", "--cpu=0.05", ...flags, "--outputs=model", "--", "sh", "-c", script]);
    await expect.poll(() => blobSizes(server), { interval: 2 }).toContain(8 * 2 ** 20);
    const { pid } = server.server();
    process.kill(pid, "SIGSTOP");
    await plane()
      .kubectl("exec", "-n", east.namespace, `${id}-main-0-1`, "-c", "muster-files", "--", "killall", "-9", "tar")
      .finally(() => process.kill(pid, "SIGCONT"));
    await user.ok(["wait", id]);
    await user.ok(["cp", `${id}:model`, "."]);
    expect((await user.spawnProgram("md5sum", ["model"]).result).stdout.trim()).toBe(await user.ok(["logs", id]));
  });

  test("an image with no shell gets its files and gives its outputs, to a job on another cluster too", async () => {
    const { user, east } = await open();
    writeAll(user, { "input.txt": "hello", "data/.gitkeep": "" });
    const bare = ["run", "--cpu=0.05", `--image=${BARE_IMAGE}`, "--files=."];
    await user.ok([...bare, "--name=bare", "--outputs=data", "--", "/cp", "input.txt", "data/copy.txt"]);
    expect(
      await user.ok(["run", "--cpu=0.05", "--cluster=local", "--input=bare:data", "--", "cat", "data/copy.txt"]),
    ).toBe("hello");
    await expect.poll(async () => (await east.pods()).map(({ status }) => status.phase)).toEqual(["Succeeded"]);

    const id = await user.ok([...bare, "-d", "--", "/sleep", "600"]);
    await expect.poll(async () => (await east.tasks(id))[0]?.startedAt).toBeDefined();
    await user.ok(["cp", "input.txt", `${id}:more/`]);
    await user.ok(["cp", `${id}:more`, "back"]);
    expect(contentsOf(join(user.dir, "back"))).toEqual({ "input.txt": "hello" });
    await user.ok(["cancel", id]);
    await east.reaches("sleep", { state: "Killed" });
  });

  test("an absolute output leaves the image its working directory, and is saved from a pod that is drained", async () => {
    const { user, east, flags } = await open(GNU_IMAGE);
    const script =
      "trap 'pwd > /results/where; exit 0' TERM; [ $MUSTER_ATTEMPT = 2 ] && exit; echo ready; while :; do sleep 1 & wait; done";
    const id = await user.ok(["run", "-d", "--cpu=0.05", ...flags, "--outputs=/results", "--", "sh", "-c", script]);
    await expect.poll(() => user.ok(["logs", id]), { interval: 300 }).toBe("ready");
    await plane().client.evict((await east.pods())[0].metadata);
    await user.ok(["wait", id]);
    expect(await east.tasks(id)).toMatchObject([
      { reason: "Evicted", outputs: { files: 1 } },
      { outputs: { files: 0 } },
    ]);
    await user.ok(["cp", `${id}:/results`, "out", "--attempt=1"]);
    expect(contentsOf(join(user.dir, "out"))).toEqual({ where: "/etc\n" });
  });

  test("a stopped pod whose sidecar never hears of it is deleted once its outputs are saved", async () => {
    const { user, east, flags } = await open();
    const script = "echo partial > out; echo ready; exec sleep 600";
    const terms = ["--cpu=0.05", "--outputs=out", "--grace-period=1s"];
    const id = await user.ok(["run", "-d", ...terms, ...flags, "--", "sh", "-c", script]);
    await expect.poll(() => user.ok(["logs", id]), { interval: 300 }).toBe("ready");
    // While it is paused, it is as if the kubelet had sent it no signal.
    const pause = ["sh", "-c", "kill -STOP $(grep -l 'trap stopped=[1]' /proc/[0-9]*/cmdline | cut -d/ -f3)"];
    await plane().kubectl("exec", "-n", east.namespace, `${id}-main-0-1`, "-c", "muster-files", "--", ...pause);
    await user.ok(["cancel", id]);
    await expect.poll(() => east.pods()).toEqual([]);
    await east.reaches("sh", { state: "Killed" });
    expect(await user.ok(["cp", `${id}:out`, "-"])).toBe("partial");
  });

  describeUnless(whyNoPyTorch(), "with real training", () => {
    test("a gang of two ranks trains with its code uploaded, and its model is fetched", async () => {
      const { person } = await open();
      const admin = await person("root", { role: "admin" });
      // An image with PyTorch in it would be gigabytes, so the node's own copy is mounted.
      const home = join(PYTORCH_BIN, "..");
      const podTemplate = {
        spec: {
          containers: [{ name: "main", volumeMounts: [{ name: "torch", mountPath: home, readOnly: true }] }],
          volumes: [{ name: "torch", hostPath: { path: home } }],
        },
      };
      const env = { MUSTER_VOLUME_CHECKPOINTS: ".", OMP_NUM_THREADS: "1", USER: "ada", TMPDIR: "/muster/work" };
      const command = [join(PYTORCH_BIN, "python"), "train.py"];
      const groups = [{ replicas: 2, image: GNU_IMAGE, command, env, podTemplate, resources: { cpu: 0.1 } }];
      const manifest = {
        kind: "Job",
        metadata: { name: "train" },
        spec: { files: ".", outputs: ["model.pt"], groups },
      };
      writeAll(admin, {
        "train.py": readFileSync(new URL("../../examples/train.py", import.meta.url)),
        "job.json": JSON.stringify(manifest),
      });
      const { code } = await admin.run(["submit", "--wait", "job.json"]);
      expect([await admin.ok(["logs", "train"]), code]).toEqual([
        expect.stringContaining("2 processes found y = 3.00x + 2.00"),
        0,
      ]);
      await admin.ok(["cp", "train:model.pt", "."]);
      const check = "import torch; print(round(torch.load('model.pt')['model']['weight'].item(), 2))";
      expect((await admin.spawnProgram(join(PYTORCH_BIN, "python"), ["-c", check]).result).stdout).toBe("3.0\n");
    });
  });
});
