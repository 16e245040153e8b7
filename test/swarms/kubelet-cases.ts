// Swarms of containers on a real kubelet. They share that of kubernetes/kubelet.test.ts, since one is slow to start.
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SERVICES } from "../../src/kube/index.ts";
import { BUSYBOX_IMAGE, type ControlPlane, type RealNode } from "../harness/kube/index.ts";
import { freePort } from "../harness/kube/ports.ts";
import { exampleRules } from "../kubernetes/operators/site.ts";
import { Site } from "../kubernetes/site.ts";
import { ordeal, PATIENTLY } from "./ordeal.ts";

const WORKER = readFileSync(new URL("worker.sh", import.meta.url), "utf8");
const BUSYBOX = { image: BUSYBOX_IMAGE, resources: { cpu: 0.01 } };
const IDLE = "trap exit TERM; while true; do sleep 1 & wait; done";

export function swarmCases(plane: () => ControlPlane, realNode: () => RealNode) {
  test("3 to 5 to 2, with a member and the server killed: no item has two holders, and all are held", async () => {
    const east = new Site(plane(), await plane().namespace());
    const { muster } = east;
    const node = realNode();
    const port = await freePort();
    const startServer = () => muster.serve(["--listen", `127.0.0.1:${port}`]);
    await Promise.all([startServer(), node.expose(port)]);
    await east.connect({ serverUrl: `http://${node.address}:${port}` });
    const folder = join(node.folder, "out");
    mkdirSync(folder);
    chmodSync(folder, 0o777);
    const spec = {
      containers: [{ name: "main", volumeMounts: [{ name: "out", mountPath: "/out" }] }],
      volumes: [{ name: "out", hostPath: { path: folder } }],
    };
    await ordeal({
      muster,
      startServer,
      pathOf: (log) => join(folder, log),
      template: (log) => ({
        ...BUSYBOX,
        command: ["sh", "-c", WORKER],
        env: { LOG: `/out/${log}` },
        podTemplate: { spec },
      }),
      crash: (swarm, task) => muster.run(["exec", swarm, "--task", task, "--", "sh", "-c", "kill -KILL $(cat /pid)"]),
    });
    await expect.poll(() => east.pods(), PATIENTLY).toHaveLength(4);
    for (const name of ["restart", "live"]) await (await muster.client()).delete("swarms", name);
    const left = async () => [await east.pods(), await plane().client.list(SERVICES, { namespace: east.namespace })];
    await expect.poll(left, PATIENTLY).toEqual([[], []]);
  }, 400_000);

  test("members have probes, addresses, a service and with the rights for it assignments of any size", async () => {
    const east = new Site(plane(), await plane().namespace());
    const connectWith = async (...roles: string[]) => {
      const { kubeconfig } = await plane().serviceAccount(roles.join("-"), exampleRules("muster-leases", ...roles));
      await east.connect({ kubeconfig });
    };
    await connectWith("muster");
    const { muster, namespace } = east;
    const client = await muster.client();
    const swarm = (name: string, script: string, { template = {}, ...spec }) => ({
      kind: "Swarm",
      metadata: { name },
      spec: { ...spec, template: { ...BUSYBOX, command: ["sh", "-c", `${script}; ${IDLE}`], ...template } },
    });
    const reaches = (name: string, status: object) =>
      expect.poll(async () => (await client.get("swarms", name)).status, PATIENTLY).toMatchObject(status);
    const web = (ports: number[]) =>
      swarm("web", "mkdir /www; echo $MUSTER_INDEX > /www/index.html; httpd -p $PORT -h /www", {
        replicas: 2,
        template: { ports, ready: { http: { path: "/up" }, period: "1s" } },
      });
    const counted = (count: number) =>
      swarm(`of-${count}`, 'grep -o stream- "$MUSTER_ASSIGNMENT" | wc -l; tail -c 3 "$MUSTER_ASSIGNMENT"', {
        items: Array.from({ length: count }, (_, at) => `stream-${at}`),
      });
    const probed = swarm("probed", "httpd -p 81", { template: { ready: { tcp: { port: 81 }, period: "1s" } } });
    await client.apply([web([8080]), probed, swarm("deaf", "true", { handover: "live" })]);

    await reaches("web", { members: Array(2).fill({ reason: "NotReady" }), service: `web.${namespace}` });
    await muster.ok(["exec", "web", "--task", "member-1", "--", "touch", "/www/up"]);
    await reaches("web", { members: [{ ready: false }, { ready: true }] });
    const { members } = (await client.get("swarms", "web")).status;
    const fromPeer = () => muster.ok(["exec", "web", "--", "wget", "-qO-", `http://${members[1].address}:8080`]);
    await expect.poll(fromPeer, PATIENTLY).toBe("1");
    const endpoints = async () => {
      const selector = "kubernetes.io/service-name=web";
      const { items } = JSON.parse(
        await plane().kubectl("get", "endpointslices", "-n", namespace, "-l", selector, "-ojson"),
      );
      return items.flatMap(({ endpoints }) => endpoints.filter(({ conditions }) => conditions.ready));
    };
    await expect.poll(endpoints, PATIENTLY).toMatchObject([{ targetRef: { name: `${members[1].id}-1` } }]);
    await client.apply([web([8080, 9090]), counted(10_000)]);
    await reaches("web", { message: expect.stringContaining("needs the right to patch services") });
    await reaches("of-10000", { message: expect.stringMatching(/needs a ConfigMap.*forbidden/) });

    await connectWith("muster", "muster-swarms");
    await client.apply([counted(100_000)]);
    const ports = async () => (await plane().client.get(SERVICES, { name: "web", namespace })).spec.ports;
    await expect.poll(ports, PATIENTLY).toMatchObject([{ port: 8080 }, { port: 9090 }]);

    for (const count of [10_000, 100_000]) {
      await expect.poll(() => muster.ok(["logs", `of-${count}`]), PATIENTLY).toBe(`${count}\n]}`);
    }
    await reaches("probed", { state: "Ready" });
    await reaches("deaf", { message: expect.stringContaining('set "serverUrl" in the options of the cluster') });
  }, 240_000);
}
