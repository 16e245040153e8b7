// Pods' logs, on a real kubelet that rotates them as often as it can.
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { PODS } from "../../src/kube/index.ts";
import { BUSYBOX_IMAGE, LogTap, podDraft, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { SmallDisk } from "../harness/small-disk.ts";
import { Site, sharedPlane } from "./site.ts";

const RUN = ["run", "--image", BUSYBOX_IMAGE, "--cpu", "0.01", "--name", "loud"];
const ROTATED = "[muster: output may be missing here: the kubelet rotated the log before it was read]";
const UNREAD = "[muster: output may be missing here: the pod went before its log was read to the end]";

const until = (file: string) => `until [ -e /${file} ]; do sleep 0.1; done`;

/** Prints numbered lines of that width, each in one write, from when the test says go until it says stop. Then it says how many. */
const counting = (width: number, pauseUs: number) =>
  `${until("go")}; pad=$(printf %0${width}d 0); n=0; until [ -e /stop ]; do n=$((n+1)); echo "$n $pad"; usleep ${pauseUs}; done; echo "of $n"`;

/**
 * How much of an unfinished line containerd keeps, which it writes to the old file once it has made the new one: an
 * entry's 16 KiB, and the 4 KiB that it is reading.
 */
const LATE_BYTES = (16 + 4) * 1024;

/**
 * What is left of a count when each run of lines that follow on is taken out: its marks, jumps and damaged lines.
 *
 * The runtime takes output 4 KiB at a time, so a file can end within a line. A gap then has the start of a line before
 * its mark, and the rest of another after it.
 *
 * A kubelet sometimes moves to a new file before the runtime's last write to the old one, and no client can tell. So a
 * jump of no more than that write is not a break if the tap saw the kubelet itself send the two sides together.
 */
function breaksIn(output: string, tap?: LogTap) {
  const served = tap?.served.map(linesOf) ?? [];
  const lines = linesOf(output).trimEnd().split("\n");
  const breaks = [];
  let [last, lastLine, rest] = [0, "", ""];
  for (const [at, line] of lines.entries()) {
    const [, number, total] = /^(\d+) 0+$|^of (\d+)$/.exec(line) ?? [];
    const reached = Number(number ?? Number(total) + 1);
    const wasSentNext = (sent: string) => served.some((text) => text.includes(`\n${lastLine}\n${sent}`));
    const isLateWrite = () =>
      reached > last && (reached - last - (rest ? 2 : 1)) * lastLine.length <= LATE_BYTES && wasSentNext(rest + line);
    const beginsNext = line.startsWith(`${last + 1} 0`.slice(0, line.length));
    if (Number.isNaN(reached) && beginsNext && lines[at + 1] === ROTATED) continue;
    if (/^ ?0*$/.test(line) && (lines[at - 1] === ROTATED || wasSentNext(`${line}\n`))) {
      rest = `${line}\n`;
      continue;
    }
    if (Number.isNaN(reached)) breaks.push(line.slice(0, 100));
    else if (reached !== last + 1 && !isLateWrite()) breaks.push(reached > last ? "jump" : "repeat");
    [last, lastLine, rest] = [reached || last, line, ""];
  }
  return breaks;
}

/** Each step of a progress bar becomes a line. */
function linesOf(text: string) {
  return text.replace(/\n?\r/g, "\n");
}

describeOnRealNode("the log of a pod", () => {
  const plane = sharedPlane();
  beforeAll(async () => {
    await RealNode.start(plane(), { containerLogMaxSize: "20Ki", containerLogMonitorInterval: "3s" });
  });

  async function connect(options = {}) {
    const east = await new Site(plane(), await plane().namespace()).connect(options);
    const pod = async () => (await east.running("", 1))[0].metadata;
    const touch = async (file: string) =>
      plane().kubectl("exec", "-n", east.namespace, (await pod()).name, "--", "touch", `/${file}`);
    /** Waits until the kubelet has begun that many new files. */
    const rotations = async (count: number) => {
      const [ref, starts] = [await pod(), new Set()];
      const look = async () => {
        const start = await plane().client.logs(ref, { timestamps: true, limitBytes: 30 }).next();
        if (/^\d{4}-/.test(`${start.value}`)) starts.add(`${start.value}`);
        return starts.size;
      };
      await expect.poll(look, { interval: 250 }).toBeGreaterThan(count);
    };
    return { east, muster: east.muster, pod, touch, rotations };
  }

  async function connectTapped(options = {}) {
    const tap = await LogTap.start(plane());
    return { ...(await connect({ ...options, proxy: tap })), tap };
  }

  test("is whole across rotations, for a follower and once the pod has gone, also if nobody was reading", async () => {
    const { east, muster, touch, rotations, tap } = await connectTapped();
    await east.submit("loud", { cpu: 0.01, ttl: "0s", group: { command: ["sh", "-c", counting(200, 10_000)] } });
    await touch("go");
    await rotations(2);
    const follower = muster.spawn(["logs", "--follow", "loud"]);
    await rotations(2);
    await touch("stop");
    const { stdout, stderr } = await follower.result;
    expect([breaksIn(stdout, tap), stderr]).toEqual([[], ""]);
    expect(stdout).toMatch(/\nof \d+\n$/);
    await expect.poll(() => east.pods()).toEqual([]);
    await muster.restart();
    expect((await muster.run(["logs", "loud"])).stdout).toBe(stdout);
  });

  test("has each part of a progress bar once, though its one line lasts for several files", async () => {
    const { muster, touch, rotations, tap } = await connectTapped();
    // Steps of 256 bytes, so that the runtime splits the line between two of them.
    const bar = `n=0; until [ -e /stop ]; do n=$((n+1)); printf "\\r%06d %0248d" $n 0; usleep 10000; done; printf "\\rof $n"`;
    const run = muster.spawn([...RUN, "--", "sh", "-c", `echo ready; ${until("go")}; ${bar}`]);
    await expect.poll(() => run.stdout).toBe("ready\n");
    await touch("go");
    await rotations(3);
    await touch("stop");
    const { code, stdout } = await run.result;
    expect([code, breaksIn(stdout, tap)]).toEqual([0, ["ready"]]);
    expect(stdout).toMatch(/\rof \d+$/);
  });

  test("is whole for a `run` that stalls, however small the cap, which holds for other readers", async () => {
    const { east, muster, touch } = await connect({ maxLogSize: "64Ki" });
    const script = `echo ready; ${until("go")}; pad=$(printf %01000d 0); for n in $(seq 15000); do echo "$n $pad"; done`;
    const run = muster.spawn([...RUN, "--", "sh", "-c", script]);
    await expect.poll(() => run.stdout).toBe("ready\n");
    run.child.stdout.pause();
    await touch("go");
    await east.reaches("loud", { state: "Completed" });
    await muster.restart();
    run.child.stdout.resume();
    const { code, stdout } = await run.result;
    expect([code, breaksIn(`${stdout}of 15000`)]).toEqual([0, ["ready"]]);
    const kept = async () => breaksIn(await muster.ok(["logs", "loud"])).filter((line) => line.startsWith("[muster"));
    await expect.poll(kept).toEqual([expect.stringContaining("maxLogSize")]);
  });

  test("goes on from the same byte after a restart of the server", async () => {
    const { muster, touch } = await connect();
    const script = `seq 3; ${until("go")}; seq 4 6; ${until("stop")}; printf end`;
    const run = muster.spawn([...RUN, "--", "sh", "-c", script]);
    await expect.poll(() => run.stdout).toBe("1\n2\n3\n");
    run.child.kill("SIGSTOP");
    await muster.kill();
    await touch("go");
    run.child.kill("SIGCONT");
    await touch("stop");
    expect(await run.result).toMatchObject({ code: 0, stdout: "1\n2\n3\n4\n5\n6\nend" });
  });

  test("shows what was rotated away while the server was down, and `run` fails", async () => {
    const { muster, touch, rotations, tap } = await connectTapped();
    const run = muster.spawn([...RUN, "--", "sh", "-c", counting(200, 10_000)]);
    await touch("go");
    await expect.poll(() => run.stdout).toContain("\n2 ");
    // It would start the server again at once.
    run.child.kill("SIGSTOP");
    await muster.kill();
    await rotations(2);
    run.child.kill("SIGCONT");
    await expect.poll(() => run.stdout).toContain(ROTATED);
    await touch("stop");
    const { code, stdout } = await run.result;
    expect([code, breaksIn(stdout, tap)]).toEqual([1, [ROTATED, "jump"]]);
  });

  test("shows the files that the kubelet skipped while the server was behind, and repeats none", async () => {
    const { muster, touch, rotations, tap } = await connectTapped({ maxLogSize: "1Gi" });
    const run = muster.spawn([...RUN, "--", "sh", "-c", `echo ready; ${counting(15_000, 2000)}`]);
    await expect.poll(() => run.stdout).toBe("ready\n");
    const { pid } = muster.server();
    process.kill(pid, "SIGSTOP");
    await touch("go");
    await rotations(4);
    process.kill(pid, "SIGCONT");
    await expect.poll(() => run.stdout.includes(ROTATED)).toBe(true);
    await touch("stop");
    const { code, stdout } = await run.result;
    expect([code, breaksIn(stdout, tap)]).toEqual([1, ["ready", ROTATED, "jump"]]);
  });

  test("is whole when the kubelet rotates it again and again before the server has caught up", async () => {
    const { muster, touch, rotations, tap } = await connectTapped({ maxLogSize: "1Gi" });
    // A runtime may lose the last lines if the container ends at once.
    const script = `echo ready; ${counting(15_000, 4000)}; ${until("end")}`;
    const run = muster.spawn([...RUN, "--", "sh", "-c", script]);
    await expect.poll(() => run.stdout).toBe("ready\n");
    tap.isSlow = true;
    await touch("go");
    await rotations(4);
    await touch("stop");
    tap.isSlow = false;
    await expect.poll(() => run.stdout.slice(-20)).toContain("of");
    await touch("end");
    const { code, stdout } = await run.result;
    expect([code, breaksIn(stdout, tap)]).toEqual([0, ["ready"]]);
  });

  test("of a pod that another made is copied once it is asked for, and starts with a mark if that is too late", async () => {
    const { east, muster, touch, rotations, tap } = await connectTapped();
    const command = ["sh", "-c", counting(1000, 10_000)];
    await plane().client.create(
      PODS,
      podDraft({ name: "other", namespace: east.namespace }, { schedulerName: "muster" }, { command }),
    );
    await touch("go");
    await rotations(2);
    expect(existsSync(join(muster.home.dir, "clusters", "east", "copies"))).toBe(false);
    const { items } = await (await muster.client()).list("jobs", { allUsers: true, name: "other" });
    const follower = muster.spawn(["logs", "--follow", items[0].metadata.id]);
    await expect.poll(() => follower.stdout).toContain(ROTATED);
    await rotations(1);
    await touch("stop");
    expect(breaksIn((await follower.result).stdout, tap)).toEqual([ROTATED, "jump"]);
  });

  test("of a submitted batch Job is kept from its start, though nobody reads it", async () => {
    const { east, muster, touch, rotations, tap } = await connectTapped();
    const { spec } = podDraft({}, {}, { command: ["sh", "-c", counting(200, 10_000)] });
    const job = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "loud" }, spec: { template: { spec } } };
    await muster.ok(["submit", muster.write("job.json", JSON.stringify(job))]);
    await touch("go");
    await rotations(2);
    await touch("stop");
    await east.reaches("loud", { state: "Completed" });
    const log = await muster.ok(["logs", "loud"]);
    expect([log.slice(0, 2), breaksIn(log, tap)]).toEqual(["1 ", []]);
  });

  test("is copied in its turn when its node has more pods than streams", async () => {
    const { east, muster, tap } = await connectTapped();
    const command = ["sh", "-c", `trap exit TERM; echo $MUSTER_INDEX; while true; do sleep 600 & wait; done`];
    const { id } = (await east.submit("many", { replicas: 27, cpu: 0.01, gang: "none", group: { command } })).metadata;
    const folder = join(muster.home.dir, "clusters", "east", "copies", "logs", id);
    const copied = () => (existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.endsWith(".log"));
    await expect.poll(copied, { timeout: 100_000 }).toHaveLength(27);
    await expect.poll(() => tap.openPaths.filter((path) => path.includes("/log?"))).toHaveLength(24);
    await muster.ok(["cancel", "many"]);
    await east.reaches("many", { state: "Killed" });
    const lines = (await muster.ok(["logs", "many"])).split("\n");
    expect(lines.map(Number).sort((a, b) => a - b)).toEqual(Array.from({ length: 27 }, (_, index) => index));
  });

  test("says how much a full disk did not take, and `run` fails", async () => {
    const disk = new SmallDisk(1);
    onTestFinished(() => disk.remove());
    const { muster, touch } = await connect();
    mkdirSync(join(muster.home.clusters, "east"), { recursive: true });
    symlinkSync(disk.path, join(muster.home.clusters, "east", "copies"));
    const script = `echo ready; ${until("go")}; yes $(printf %0999d 0) | head -n 3000; sleep 1`;
    const run = muster.spawn([...RUN, "--", "sh", "-c", script]);
    await expect.poll(() => run.stdout).toBe("ready\n");
    await touch("go");
    const { code, stdout } = await run.result;
    const [mark, missing] =
      /\n?\[muster: (\d+) bytes are missing here: the server's disk was full.*\n$/.exec(stdout) ?? [];
    expect([code, stdout.length - mark.length + Number(missing)]).toEqual([1, 3_000_006]);
  });

  test("ends in a mark if the pod was deleted while the server was down", async () => {
    const { east, muster, pod } = await connect();
    await east.submit("loud", { cpu: 0.01, group: { command: ["sh", "-c", `echo seen; ${until("stop")}`] } });
    await expect.poll(() => muster.ok(["logs", "loud"])).toBe("seen");
    await muster.kill();
    await plane().client.delete(PODS, await pod(), { gracePeriodSeconds: 0 });
    await east.reaches("loud", { state: "Failed" });
    expect(await muster.ok(["logs", "loud"])).toBe(`seen\n${UNREAD}`);
  });

  test("is converted from the tail that an earlier version saved, or copied whole if its pod is still there", async () => {
    const { east, muster } = await connect();
    const submit = async (name: string, spec: object) => {
      const { id } = (await east.submit(name, { cpu: 0.01, ...spec })).metadata;
      await east.reaches(name, { state: "Completed" });
      return id;
    };
    const gone = await submit("gone", { replicas: 3, ttl: "0s", group: { command: ["true"] } });
    await expect.poll(() => east.pods()).toEqual([]);
    const kept = await submit("kept", { group: { command: ["sh", "-c", "echo start; echo end"] } });
    await muster.kill("SIGTERM");
    const folder = join(muster.home.dir, "clusters", "east");
    rmSync(join(folder, "copies"), { recursive: true });
    const saveTail = (id: string, index: number, content: string) => {
      mkdirSync(join(folder, "logs", id), { recursive: true });
      writeFileSync(join(folder, "logs", id, `${id}-main-${index}-1.log`), content);
    };
    saveTail(gone, 0, "0 whole\nall of it\n");
    saveTail(gone, 1, "70 whole\nits end\n");
    saveTail(gone, 2, "0 partial\nits start\n");
    saveTail(kept, 0, "6 whole\nend\n");
    await expect.poll(() => east.cluster()).toMatchObject({ state: "Running" });
    expect(await muster.ok(["logs", "gone"])).toBe(
      `all of it\n[muster: 70 bytes are missing here]\nits end\nits start\n${UNREAD}`,
    );
    expect(await muster.ok(["logs", "kept"])).toBe("start\nend");
    expect(existsSync(join(folder, "logs"))).toBe(false);
  });
});
