// The admission webhook, called by a real API server with the example's configuration.

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:tls";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { parseAllDocuments } from "yaml";
import { JOB_KINDS, POD } from "../../src/formats/kinds/index.ts";
import { NAMESPACES, namespacedKind, PODS } from "../../src/kube/index.ts";
import { batchJob, pytorchJob, template } from "../formats/convert.ts";
import { FakeKubelet, installCrd, looseCrd, podDraft } from "../harness/kube/index.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { Installation, type Running } from "../harness/muster.ts";
import { kindOf, under } from "./operators/site.ts";
import { sharedPlane } from "./site.ts";

const JOBS = namespacedKind("batch/v1", "Job", "jobs");
const PYTORCH_JOBS = namespacedKind("kubeflow.org/v1", "PyTorchJob", "pytorchjobs");
const QUEUED = { "kueue.x-k8s.io/queue-name": "default" };

const EXAMPLE = parseAllDocuments(
  readFileSync(new URL("../../examples/kubernetes/webhook.yaml", import.meta.url), "utf8"),
)
  .map((document) => document.toJS())
  .find(({ kind }) => kind === "MutatingWebhookConfiguration");

test("the example asks for every kind of job", () => {
  const [{ apiGroups, resources }] = EXAMPLE.webhooks[1].rules;
  const missing = JOB_KINDS.filter(({ group, plural }) => !apiGroups.includes(group) || !resources.includes(plural));
  expect(missing).toEqual([POD]);
});

describeOnControlPlane("the admission webhook", () => {
  const plane = sharedPlane();
  const muster = new Installation();
  let port: number;
  let server: Running;
  let flags: string[];
  let files: { certFile: string; keyFile: string };
  afterAll(() => muster.cleanup());

  const createPod = (metadata: object, spec = {}) =>
    plane().client.create(
      PODS,
      podDraft({ generateName: "p-", namespace: "chosen", ...metadata }, { schedulerName: undefined, ...spec }),
    );
  const schedulerOf = async (metadata: object, spec?: object) => (await createPod(metadata, spec)).spec.schedulerName;

  beforeAll(async () => {
    const { client, authority, kubeconfig } = plane();
    for (const name of ["chosen", "spared"]) await client.create(NAMESPACES, { metadata: { name } });
    const { cert, key } = authority.server("IP:127.0.0.1");
    files = { certFile: muster.write("tls.crt", cert), keyFile: muster.write("tls.key", key) };
    port = await freePort();
    const webhook = {
      listen: `127.0.0.1:${port}`,
      certFile: "tls.crt",
      keyFile: "tls.key",
      namespaces: ["chosen", "kube-system"],
      exceptNamespaces: ["spared"],
    };
    flags = [
      "--config",
      muster.write("config.yaml", JSON.stringify({ kubeconfig, webhook, schedulerNames: ["muster", "volcano"] })),
    ];
    server = await muster.serve(flags);
    const clientConfig = { url: `https://127.0.0.1:${port}/mutate`, caBundle: btoa(authority.root.cert) };
    // Without the example's selectors for pods, so that Muster's own guards are what is tested.
    const [{ namespaceSelector: _, objectSelector: __, ...pods }, ...jobs] = EXAMPLE.webhooks;
    const webhooks = [pods, ...jobs].map((each) => ({ ...each, clientConfig, timeoutSeconds: 30 }));
    await plane().kubectl("apply", "--dry-run=server", "-f", muster.write("example.json", JSON.stringify(EXAMPLE)));
    await plane().kubectl("apply", "-f", muster.write("webhook.json", JSON.stringify({ ...EXAMPLE, webhooks })));
    await vi.waitUntil(async () => (await schedulerOf({})) === "muster", { timeout: 60_000, interval: 200 });
  });

  test("pods go to Muster by their namespace or their label", async () => {
    expect(await schedulerOf({ namespace: "default" })).toBe("default-scheduler");
    expect(await schedulerOf({ namespace: "default", labels: QUEUED })).toBe("muster");
    expect(await schedulerOf({}, { schedulerName: "other" })).toBe("other");
  });

  test.each([
    ["in kube-system", { namespace: "kube-system", labels: QUEUED }, {}],
    ["in an excepted namespace", { namespace: "spared", labels: QUEUED }, {}],
    ["of Muster's server", { labels: { "app.kubernetes.io/name": "muster" } }, {}],
    ["that Muster made", { labels: { "muster.dev/installation": "i" } }, {}],
    [
      "of a DaemonSet",
      { ownerReferences: [{ apiVersion: "apps/v1", kind: "DaemonSet", name: "d", uid: "u", controller: true }] },
      {},
    ],
    ["that is critical", {}, { priorityClassName: "system-node-critical" }],
    ["that has its node", {}, { nodeName: "elsewhere" }],
  ])("a pod %s is left alone", async (_, metadata, spec) => {
    expect(await schedulerOf(metadata, spec)).toBe("default-scheduler");
  });

  test("a job that was written for Kueue is resumed, and Muster places its pods as a gang", async () => {
    const { client } = plane();
    const kubelet = await FakeKubelet.start(plane());
    plane().onStop(() => kubelet.stop());
    await kubelet.addNode("n0", { resources: { cpu: "4" } });
    await plane().startControllers("job-controller");
    const create = (name: string, labels: object, spec = {}) =>
      client.create(JOBS, batchJob({ suspend: true, ...spec }, { name, namespace: "default", labels }));
    expect((await create("plain", {})).spec.suspend).toBe(true);
    expect((await create("theirs", QUEUED, { template: template({}, { schedulerName: "other" }) })).spec.suspend).toBe(
      true,
    );
    const named = await create("named", QUEUED, {
      parallelism: 0,
      template: template({}, { schedulerName: "volcano" }),
    });
    expect(named.spec).toMatchObject({ suspend: false, template: { spec: { schedulerName: "volcano" } } });
    const oneCpu = template({ resources: { requests: { cpu: "1" } } });
    await create("queued", QUEUED, { parallelism: 2, completions: 3, template: oneCpu });
    const pods = async () => (await client.list(PODS)).filter(({ metadata }) => metadata.name.startsWith("queued"));
    const running = async () => (await pods()).filter(({ status }) => status.phase === "Running");
    await expect.poll(running).toHaveLength(2);
    expect((await (await muster.client()).list("jobs", { name: "queued", allUsers: true })).items[0].spec.gang).toBe(
      "hard",
    );
    for (const { metadata, spec } of await running()) {
      expect([spec.schedulerName, metadata.labels]).toMatchObject(["muster", QUEUED]);
      await kubelet.succeed(metadata);
    }
    // The last pod has no others left to start with.
    await expect.poll(running).toHaveLength(1);

    await plane().kubectl("patch", "job", "queued", "-p", '{"spec": {"suspend": true}}');
    expect((await client.get(JOBS, { name: "queued", namespace: "default" })).spec.suspend).toBe(true);
  });

  test("an operator's job has each of its templates changed", async () => {
    await installCrd(plane(), looseCrd(PYTORCH_JOBS));
    const job = pytorchJob(template(), { namespace: "default", labels: QUEUED });
    const { spec } = await plane().client.create(PYTORCH_JOBS, {
      ...job,
      spec: { ...job.spec, runPolicy: { suspend: true } },
    });
    const aimed = { template: { metadata: { labels: QUEUED }, spec: { schedulerName: "muster" } } };
    expect(spec).toMatchObject({
      runPolicy: { suspend: false },
      pytorchReplicaSpecs: { Master: aimed, Worker: aimed },
    });
  });

  test("a TrainJob passes its label to its JobSet, whose pods then go to Muster and whose suspension is not Muster's", async () => {
    const [trainJobs, jobSets] = [kindOf("TrainJob"), kindOf("JobSet")];
    await Promise.all([trainJobs, jobSets].map((kind) => installCrd(plane(), looseCrd(kind))));
    const metadata = { name: "tune", namespace: "default", labels: QUEUED };
    const made = await plane().client.create(trainJobs, {
      metadata,
      spec: { suspend: true, runtimeRef: { name: "r" } },
    });
    const patch = { trainingRuntimeSpec: { template: { metadata: { labels: QUEUED } } } };
    expect(made.spec).toMatchObject({ suspend: false, labels: QUEUED, runtimePatches: [patch] });
    const replicatedJobs = [{ name: "node", template: { spec: { template: template() } } }];
    const set = await plane().client.create(jobSets, {
      metadata: under(made, metadata),
      spec: { suspend: true, replicatedJobs },
    });
    expect(set.spec.suspend).toBe(true);
    expect(set.spec.replicatedJobs[0].template.spec.template.spec.schedulerName).toBe("muster");
  });

  test("a new certificate is served, and half of one is not", async () => {
    const served = () =>
      new Promise((resolve, reject) => {
        const socket = connect({ host: "127.0.0.1", port, ca: plane().authority.root.cert }, () => {
          resolve(socket.getPeerX509Certificate().toString());
          socket.destroy();
        }).on("error", reject);
      });
    const old = await served();
    const next = plane().authority.server("IP:127.0.0.1");
    writeFileSync(files.certFile, next.cert);
    await expect.poll(() => server.stderr).toContain("the old one still serves");
    expect(await served()).toBe(old);
    copyFileSync(next.keyFile, files.keyFile);
    await expect.poll(served, { interval: 200 }).toBe(next.cert);
  });

  test("while Muster is down, pods are made as they were written, and only a suspended job gets into a queue", async () => {
    const { client } = plane();
    await muster.kill();
    expect(await schedulerOf({})).toBe("default-scheduler");
    const create = (name: string, suspend: boolean, labels = QUEUED, namespace = "default") =>
      client.create(JOBS, batchJob({ suspend, parallelism: 2 }, { name, namespace, labels }));
    await expect(create("eager", false)).rejects.toThrow('"jobs.muster.dev"');
    await create("unlabelled", true, {});
    await create("spared", true, QUEUED, "spared");
    await create("early", true);
    const operated = pytorchJob(template(), { name: "early", namespace: "default", labels: QUEUED });
    await client.create(PYTORCH_JOBS, { ...operated, spec: { ...operated.spec, runPolicy: { suspend: true } } });

    await muster.serve(flags);
    const pods = async () => (await client.list(PODS)).filter(({ metadata }) => metadata.name.startsWith("early"));
    const placed = { spec: { schedulerName: "muster", nodeName: "n0" } };
    await expect.poll(pods).toMatchObject([placed, placed]);
    await expect
      .poll(() => client.list(PYTORCH_JOBS))
      .toMatchObject([0, 1].map(() => ({ spec: { runPolicy: { suspend: false } } })));
    const suspended = (await client.list(JOBS)).filter(({ spec }) => spec.suspend).map(({ metadata }) => metadata.name);
    expect(suspended.sort()).toEqual(["plain", "queued", "spared", "theirs", "unlabelled"]);
  });
});
