import { X509Certificate } from "node:crypto";
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PODS } from "../../src/kube/index.ts";
import { CHART, helm } from "../harness/kube/chart.ts";
import { BUSYBOX_IMAGE, ControlPlane, KUBE_BIN, RealNode } from "../harness/kube/index.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { installation } from "../harness/muster.ts";
import { Postgres } from "../harness/postgres.ts";
import { scrape } from "../metrics/samples.ts";
import { IMAGE, writeMusterImage } from "./image.ts";

const SLOW_MS = 600_000;

describeOnRealNode("a release of the chart", () => {
  let plane: ControlPlane;
  let node: RealNode;

  beforeAll(async () => {
    plane = await ControlPlane.start({ podCredentials: true });
    node = await RealNode.start(plane, {}, writeMusterImage);
    plane.startScheduler();
  }, SLOW_MS);
  afterAll(() => plane?.stop());

  /** In a namespace of its own name. */
  function release(namespace: string) {
    const kubectl = (...args: string[]) => plane.kubectl("-n", namespace, ...args);
    const get = async (...args: string[]) => JSON.parse(await kubectl("get", ...args, "-o", "json"));
    // The node has no kube-proxy, so the API server's own Service leads nowhere.
    const env = Object.entries({ HOST: node.address, PORT: `${plane.port}` }).map(([name, value]) => {
      return { name: `KUBERNETES_SERVICE_${name}`, value };
    });
    const base = { image: IMAGE, env, resources: { requests: { cpu: "10m" } } };
    return {
      kubectl,
      get,
      uninstall: () => helm(["uninstall", namespace, "-n", namespace], undefined, plane),
      async deploy(values: object, chart = CHART) {
        const flags = ["--install", "--namespace", namespace, "--create-namespace"];
        const notes = await helm(["upgrade", namespace, chart, ...flags], { ...base, ...values }, plane);
        await kubectl("rollout", "status", `deploy/${namespace}`, "--timeout=120s").catch(async (error) => {
          const said = [kubectl("describe", "pods"), kubectl("logs", `deploy/${namespace}`).catch(String)];
          throw new Error([error, ...(await Promise.all(said))].join("\n"));
        });
        return notes;
      },
      muster: (...args: string[]) => kubectl("exec", `deploy/${namespace}`, "--", "muster", ...args),
      async forward(target: string, to: number) {
        const port = await freePort();
        const args = ["--kubeconfig", plane.kubeconfig, "-n", namespace, "port-forward", target, `${port}:${to}`];
        const running = installation().spawnProgram(join(KUBE_BIN, "kubectl"), [...args, "--address=127.0.0.1"]);
        await expect.poll(() => running.stdout + running.stderr).toContain("Forwarding");
        return `127.0.0.1:${port}`;
      },
    };
  }

  async function addVolume() {
    const path = join(node.folder, "volume");
    mkdirSync(path);
    chmodSync(path, 0o777);
    const spec = { capacity: { storage: "20Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path } };
    const volume = { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "disk" }, spec };
    await plane.kubectl("create", "-f", plane.write("volume.json", JSON.stringify(volume)));
  }

  /** The same chart, as of a version whose Job had another short name. */
  function olderChart() {
    const chart = join(plane.folder, "older");
    cpSync(CHART, chart, { recursive: true, dereference: true, filter: (path) => !path.endsWith("files") });
    mkdirSync(join(chart, "files"));
    for (const name of ["crds", "rbac", "webhook"].map((each) => `files/${each}.yaml`)) {
      writeFileSync(join(chart, name), readFileSync(join(CHART, name), "utf8").replace("- mjob", "- oldjob"));
    }
    return chart;
  }

  const podsOf = async (job: string) =>
    (await plane.client.list(PODS, { namespace: "default" }))
      .filter(({ metadata }) => metadata.name.startsWith(job))
      .map(({ metadata, status }) => [metadata.uid, status.phase, metadata.deletionTimestamp]);
  const RUN = ["run", "--detach", "--image", BUSYBOX_IMAGE, "--cpu", "0.1", "--name"];

  test("on SQLite it runs a job, which an upgrade and a removal leave running", { timeout: SLOW_MS }, async () => {
    const { deploy, uninstall, muster, kubectl, get, forward } = release("muster");
    await plane.kubectl("create", "namespace", "muster");
    await plane.kubectl("label", "namespace", "muster", "pod-security.kubernetes.io/enforce=restricted");
    await addVolume();
    // Muster's own pods are exempt, so the API server never dials the webhook, which it could not reach.
    const values = { webhook: {} };
    const notes = await deploy(values, olderChart());

    const [, command] = /exec deploy\/muster -- muster (.*)/.exec(notes);
    const token = await muster(...command.replace('"$USER"', "ada").split(" "));
    const { data } = await get("secret", "muster-certificate");
    const ada = installation();
    const login = ["--ca-file", ada.write("ca.crt", atob(data["ca.crt"]))];
    await ada.ok(["login", `https://${await forward("service/muster", 7420)}`, ...login], { input: token });
    const clusters = async () => (await ada.json(["get", "clusters"])).items;
    await expect.poll(clusters).toMatchObject([{ metadata: { name: "kubernetes" }, status: { state: "Running" } }]);
    const train = await ada.ok([...RUN, "train", "--", "sleep", "3600"]);
    await expect.poll(() => podsOf(train)).toEqual([[expect.any(String), "Running", undefined]]);
    const running = await podsOf(train);

    const [{ clientConfig }] = (await get("mutatingwebhookconfiguration", "muster")).webhooks;
    const certificate = new X509Certificate(atob(data["tls.crt"]));
    expect(certificate.verify(new X509Certificate(atob(clientConfig.caBundle)).publicKey)).toBe(true);
    expect(certificate.checkHost(`${clientConfig.service.name}.muster.svc`)).toBeDefined();
    expect((await get("endpoints", clientConfig.service.name)).subsets[0].ports).toMatchObject([{ port: 9443 }]);
    const log = (await kubectl("logs", "deploy/muster")).trim().split("\n");
    expect(log.map((line) => JSON.parse(line).level)).toEqual(log.map(() => "info"));

    const shortNames = async () => (await get("crd", "jobs.muster.dev")).spec.names.shortNames;
    const jobs = async () => JSON.parse(await muster("get", "jobs", "--all-users", "-o", "json")).items;
    const adopted = [{ metadata: { name: "train", owner: "ada" }, status: { state: "Running", attempt: 1 } }];
    expect(await shortNames()).toEqual(["oldjob"]);
    await deploy({ ...values, metricsListen: "0.0.0.0:9090" });
    expect([await shortNames(), (await get("secret", "muster-certificate")).data]).toEqual([["mjob"], data]);
    const metrics = `http://${await forward("deploy/muster", 9090)}`;
    await expect
      .poll(() => scrape(metrics))
      .toMatchObject({
        "queue_used{queue=default,resource=cpu}": 0.1,
        "watch_up{cluster=kubernetes,resource=pods}": 1,
        "watch_up{cluster=kubernetes,resource=jobs.muster.dev}": 1,
      });

    await uninstall();
    await expect.poll(() => plane.client.list(PODS, { namespace: "muster" })).toEqual([]);
    const kinds = "crd,pvc,deploy,service,secret,mutatingwebhookconfiguration";
    expect((await get(kinds)).items.map(({ metadata }) => metadata.deletionTimestamp ?? metadata.name)).toEqual([
      ...["jobs.muster.dev", "queues.muster.dev", "swarms.muster.dev"],
      "muster",
    ]);
    await deploy({});
    await expect.poll(jobs).toMatchObject(adopted);
    expect(await podsOf(train)).toEqual(running);
    await uninstall();
  });

  test("on PostgreSQL two replicas run a job, with a password from a Secret", { timeout: SLOW_MS }, async () => {
    const postgres = await Postgres.start();
    plane.onStop(() => postgres.stop());
    await node.expose(postgres.port);
    const { deploy, kubectl, get } = release("muster-team");
    await plane.kubectl("create", "namespace", "muster-team");
    await kubectl("create", "secret", "generic", "db", `--from-literal=password=${postgres.password}`);
    await deploy({
      replicas: 2,
      crds: false,
      schedulerNames: ["team"],
      database: (await postgres.create()).replace(/:[^:]*@127.0.0.1/, `@${node.address}`),
      databasePasswordFile: "secrets/db/password",
    });
    const pods = (await get("pods")).items.map(({ metadata }) => metadata.name);
    const logs = await Promise.all(pods.map((pod: string) => kubectl("logs", pod)));
    const followers = pods.filter((_, at: number) => !logs[at].includes('"leading"'));
    expect([pods.length, followers.length]).toEqual([2, 1]);
    const job = await kubectl("exec", followers[0], "--", "muster", ...RUN, "shared", "--", "sleep", "3600");
    await expect.poll(() => podsOf(job.trim())).toEqual([[expect.any(String), "Running", undefined]]);
    await expect.poll(async () => (await get("pdb", "muster-team")).status.disruptionsAllowed).toBe(1);
  });
});
