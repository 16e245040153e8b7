import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { installation } from "../harness/muster.ts";
import { manifest, reaches, shell, until } from "./jobs.ts";

test("a drained node takes no new work, even after a restart, until it is restored", async () => {
  const muster = installation();
  await muster.ok(shell(until("go"), "-d", "--name=old"));
  await reaches(muster, "old", "Running");
  expect(await muster.ok(["node", "drain", "local/local"])).toBe("node local/local is Draining: it was drained");
  await muster.restart();
  await muster.ok(shell("true", "-d", "--name=new"));
  muster.write("go", "");
  await muster.ok(["wait", "old"]);
  expect((await muster.json(["get", "job", "new"])).status.state).toBe("Accepted");
  expect(await muster.ok(["node", "restore", "local"])).toBe("node local/local is Healthy");
  await muster.ok(["wait", "new"]);
});

test("a node's labels are set and removed, and jobs select by them", async () => {
  const muster = installation();
  const input = manifest("picky", "[true]", "    nodeSelector: {disk: ssd}");
  expect(await muster.ok(["node", "label", "local", "disk=ssd", "note=a=b-", "empty="])).toBe(
    "node local/local labelled",
  );
  expect(await muster.ok(["get", "nodes", "-o", "wide"])).toContain("disk=ssd,note=a=b-,empty=");
  await muster.ok(["submit", "--wait", "-"], { input });

  const node = JSON.parse(await muster.ok(["node", "label", "local", "disk-", "-o", "json"]));
  expect(node.metadata.labels).toMatchObject({ note: "a=b-" });
  expect(node.metadata.labels).not.toHaveProperty("disk");
  expect(await muster.run(["node", "drain", "locla"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("locla"),
  });
  expect(await muster.run(["node", "label", "local", "a b=c"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"a b" is not valid'),
  });
});

test("a dry run says now, later or never, and makes nothing", async () => {
  const muster = installation();
  const local = { executor: "local", options: { capacity: { cpu: 4 } } };
  await muster.ok(["apply", "-"], {
    input: JSON.stringify({ kind: "Cluster", metadata: { name: "local" }, spec: local }),
  });
  await muster.ok(["run", "-d", "--name=busy", "--cpu=3", "sh", "-c", until("go")]);
  await reaches(muster, "busy", "Running");
  const jobs = (...cpus: number[]) => ({
    input: JSON.stringify(
      cpus.map((cpu) => ({
        metadata: { name: `cpu${cpu}` },
        spec: { groups: [{ command: ["true"], resources: { cpu } }] },
      })),
    ),
  });

  const { items } = await muster.json(["submit", "--dry-run", "-"], jobs(1, 2));
  expect(items).toMatchObject([
    { name: "cpu1", clusters: [{ cluster: "local", fits: "now" }] },
    { name: "cpu2", clusters: [{ cluster: "local", fits: "later" }] },
  ]);
  expect(await muster.run(["submit", "--dry-run", "-"], jobs(1, 5))).toEqual({
    code: 1,
    stdout: expect.stringMatching(/^JOB +CLUSTER +FITS +REASON\ncpu1 +local +now .*\ncpu5 +local +never .*5 cpu.*\n$/),
    stderr: "cpu5 can never start on any cluster\n",
  });
  const wrong = await muster.run(["submit", "--dry-run", "-"], { input: manifest("a", "[true]", "queue: nowhere") });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringMatching(/^<stdin>:7:3: unknown queue/) });
  expect((await muster.json(["get", "jobs"])).items).toHaveLength(1);
});

test("a volume is kept across attempts, and goes with its job", async () => {
  const muster = installation();
  const script = 'cd "$MUSTER_VOLUME_WORK"; [ -e tried ] && pwd || { touch tried; false; }';
  const folder = await muster.ok(shell(script, "--name=twice", "--retries=1", "--volume=work:1Gi:/work"));
  expect(existsSync(`${folder}/tried`)).toBe(true);
  expect(await muster.ok(["describe", "job", "twice"])).toMatch(/Volumes:\n.*\n +work +1Gi +- +\/work\n/);
  await muster.ok(["delete", "job", "twice"]);
  await expect.poll(() => existsSync(folder)).toBe(false);
});

test("a volume goes after its job's ttl, and the log stays", async () => {
  const muster = installation();
  const spec = "ttl: 0s\n  volumes: [{name: work, size: 1Gi, mountPath: /work}]";
  const input = manifest("brief", `[sh, -c, 'cd "$MUSTER_VOLUME_WORK" && pwd']`, spec);
  const folder = await muster.ok(["logs", await muster.ok(["submit", "--wait", "-"], { input })]);
  await expect.poll(() => existsSync(folder)).toBe(false);
  expect(await muster.ok(["logs", "brief"])).toMatch(/volumes.*work$/);
});

test.each([
  ["work:10:/work", 2, /^--volume: "10" has no unit/],
  ["Work:1Gi:/work", 2, /^--volume: "Work" is not valid/],
  ["imagenet:/data:ro", 1, /^--volume: .*local cannot mount claims/],
])("--volume %s is refused", async (volume, code, message) => {
  const result = await installation().run(shell("true", "--volume", volume));
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) });
});
