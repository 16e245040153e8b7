import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { NODES, PODS } from "../../src/kube/index.ts";
import { BUSYBOX_IMAGE, ControlPlane, FakeKubelet, podDraft, RealNode } from "../harness/kube/index.ts";
import { describeOnControlPlane, describeOnRealNode } from "../harness/kube/suites.ts";
import { type Installation, installation } from "../harness/muster.ts";

const kubeconfig = (cluster: object, user: object = {}) =>
  JSON.stringify({
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "a", user }],
  });

test.each([
  ["is missing", undefined, [], /cannot read the kubeconfig.*ENOENT/],
  ["is empty", "", [], /has no contexts/],
  ["is not YAML", "a: [", [], /not valid YAML at line 1/],
  ["lacks the context", kubeconfig({}), ["--context=b"], /no context "b"; it has a/],
  ["names a missing file", kubeconfig({}, { tokenFile: "token" }), [], /cannot read tokenFile .*work\/token/],
  ["has a broken certificate", kubeconfig({ "certificate-authority-data": "eA==" }), [], /not a PEM certificate/],
])("a kubeconfig that %s is refused, and starts no server", async (_, text, flags, message) => {
  const muster = installation();
  if (text !== undefined) muster.write("config", text);
  const result = await muster.run(["cluster", "add", "east", "--kubeconfig=config", ...flags]);
  expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr).toMatch(/^config: .*\n$/);
  expect(existsSync(muster.home.dir)).toBe(false);
});

async function running(muster: Installation, cluster: string) {
  await expect.poll(async () => (await muster.json(["get", "cluster", cluster])).status.state).toBe("Running");
  return (await muster.json(["get", "cluster", cluster])).spec.options;
}

describeOnControlPlane("the command line on a real API server", () => {
  let plane: ControlPlane;
  let kubelet: FakeKubelet;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    kubelet = await FakeKubelet.start(plane);
    await kubelet.addNode("one", {
      resources: { "nvidia.com/gpu": "4" },
      labels: { "nvidia.com/gpu.product": "H100" },
    });
  });
  beforeEach(() => plane.dropLeases());
  afterAll(() => plane?.stop());

  const add = (muster: Installation, ...flags: string[]) =>
    muster.ok(["cluster", "add", "east", "--kubeconfig", plane.kubeconfig, ...flags]);

  test("cluster add uploads a kubeconfig from Windows with the files that it names, and never shows it", async () => {
    const muster = installation();
    muster.write("kube/token", `${plane.token}\n`);
    const text = plane.kubeconfigText({ user: { tokenFile: "token" } }).replaceAll("\n", "\r\n");
    muster.write("kube/config", Buffer.from(`\uFEFF${text}`, "utf16le"));
    expect(await muster.ok(["cluster", "add", "east", "--kubeconfig=kube/config", "--autoscaling"])).toBe(
      "cluster east created; it is Running, with 1 node",
    );
    rmSync(join(muster.dir, "kube"), { recursive: true });
    await muster.restart();
    expect(JSON.stringify(await running(muster, "east"))).not.toContain(plane.token);

    const described = await muster.ok(["describe", "cluster", "east"]);
    expect(described).toMatch(/Capabilities: .*images.*Options:.*autoscaling +true/s);
    expect(described).not.toContain(plane.token);
    expect(await muster.ok(["get", "nodes", "--cluster=east", "-o", "wide"])).toMatch(
      /one +east +Healthy .*0\/4 +H100/i,
    );
  });

  test("cluster add says why a cluster is not Running, and again replaces only what it is given", async () => {
    const muster = installation();
    const expired = plane.writeKubeconfig({ user: { token: "expired" } });
    expect(await muster.run(["cluster", "add", "east", "--kubeconfig", expired, "--scheduler-name=batch"])).toEqual({
      code: 0,
      stdout: "cluster east created\n",
      stderr: expect.stringMatching(/^east is not Running: .*(credentials|Unauthorized)/),
    });
    expect(await add(muster, "--namespace=default")).toBe("cluster east updated; it is Running, with 1 node");
    expect(await running(muster, "east")).toMatchObject({ schedulerNames: ["batch"], namespace: "default" });
  });

  test.each([
    [["local"], 1, /^local is a local cluster; choose another name/],
    [["east!"], 2, /^the name: "east!" is not valid/],
    [["east", "--namespace=Not valid"], 2, /^--namespace: "Not valid" is not valid/],
  ])("cluster add %s changes nothing", async (words, code, message) => {
    const muster = installation();
    const result = await muster.run(["cluster", "add", ...words, "--kubeconfig", plane.kubeconfig]);
    expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(message) });
    expect((await muster.json(["get", "clusters"])).items).toMatchObject([{ spec: { executor: "local" } }]);
  });

  test("a kubeconfig's path is relative to the file that names it, or for a flag to the directory", async () => {
    const muster = installation();
    const path = muster.write("etc/kubeconfig", plane.kubeconfigText());
    const cluster = (name: string) =>
      `{kind: Cluster, metadata: {name: ${name}}, spec: {executor: kubernetes, options: {kubeconfig: kubeconfig, schedulerNames: [${name}]}}}`;
    muster.write("etc/muster.yaml", `kubeconfig: kubeconfig\nschedulerNames: [a]\nclusters: [${cluster("listed")}]`);
    muster.write("etc/cluster.yaml", cluster("applied"));
    await muster.serve(["--config=etc/muster.yaml"]);
    await muster.ok(["apply", "etc/cluster.yaml"]);
    expect(await running(muster, "kubernetes")).toEqual({ kubeconfig: path, schedulerNames: ["a"] });
    for (const name of ["listed", "applied"]) {
      expect(await running(muster, name)).toEqual({ kubeconfig: path, schedulerNames: [name] });
    }

    await muster.kill("SIGTERM");
    const other = muster.write("other", plane.kubeconfigText());
    await muster.serve(["--config=etc/muster.yaml", "--kubeconfig=other", "--scheduler-name=b", "--scheduler-name=c"]);
    expect(await running(muster, "kubernetes")).toEqual({ kubeconfig: other, schedulerNames: ["b", "c"] });
  });

  test("node label, drain and restore change the cluster's own Node", async () => {
    const muster = installation();
    const node = () => plane.client.get(NODES, { name: "one" });
    await add(muster);
    await muster.ok(["node", "label", "east/one", "disk=ssd"]);
    expect(await muster.ok(["node", "drain", "one"])).toMatch(/^node east\/one is Draining/);
    expect(await node()).toMatchObject({ metadata: { labels: { disk: "ssd" } }, spec: { unschedulable: true } });
    await muster.ok(["node", "label", "one", "disk-"]);
    expect(await muster.ok(["node", "restore", "one"])).toBe("node east/one is Healthy");
    expect((await node()).metadata.labels).not.toHaveProperty("disk");
  });

  test("a dry run has a row for each cluster, and succeeds if one will do", async () => {
    const muster = installation();
    await add(muster);
    const input = "{metadata: {name: a}, spec: {groups: [{image: python, resources: {gpu: 4}}]}}";
    expect(await muster.ok(["submit", "--dry-run", "-"], { input })).toMatch(
      /^(?=.*\na +east +now )(?=.*\na +local +never [^\n]*cannot run container images)/s,
    );
  });

  test("a pod that something else made is found with --all-users, and shown with its source", async () => {
    const muster = installation();
    await add(muster, "--scheduler-name=theirs");
    const namespace = await plane.namespace();
    await plane.client.create(PODS, podDraft({ name: "stranger", namespace }, { schedulerName: "theirs" }));
    const tasks = () => muster.ok(["get", "tasks", "-o", "wide"]);
    await expect.poll(tasks).toMatch(new RegExp(`${namespace}/stranger +1 +Bound +Running`));

    expect((await muster.run(["get", "jobs"])).stderr).toBe("no jobs of yours; --all-users shows those of others\n");
    expect((await muster.run(["get", "jobs", "-l", "no=such"])).stderr).toBe("no jobs match\n");
    const [{ metadata }] = (await muster.json(["get", "jobs", "--all-users"])).items;
    const described = await muster.ok(["describe", "job", metadata.id]);
    expect(described).toMatch(new RegExp(`Source: +Pod in namespace ${namespace} of east\n`));
    expect(described).toMatch(new RegExp(`ROLE +POD .*RAW.*\n.*${namespace}/stranger`));
  });
});

describeOnRealNode("the command line on a real kubelet", () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    await RealNode.start(plane);
  });
  afterAll(() => plane?.stop());

  test("a task reads a secret, and logs --container shows another container", async () => {
    const muster = installation();
    await plane.kubectl("create", "secret", "generic", "words", "--from-literal=1.10=open sesame");
    await muster.ok(["cluster", "add", "east", "--kubeconfig", plane.kubeconfig]);
    const input = `
      metadata: {name: two}
      spec:
        groups:
          - image: ${BUSYBOX_IMAGE}
            command: [sh, -c, echo $WORD]
            env: {WORD: {secret: words, key: 1.10}}
            resources: {cpu: 0.1}
            podTemplate: {spec: {initContainers: [{name: first, image: "${BUSYBOX_IMAGE}", command: [echo, before]}]}}`;
    await muster.ok(["submit", "--wait", "-"], { input });
    expect(await muster.ok(["logs", "two"])).toBe("open sesame");
    expect(await muster.ok(["logs", "two", "--container=first"])).toBe("before");
  });
});
