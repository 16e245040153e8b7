import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { NODES, PODS, SERVICES } from "../../src/kube/index.ts";
import { ControlPlane, FaultProxy, podDraft, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";

describeOnRealNode("a real node", () => {
  let plane: ControlPlane;
  let node: RealNode;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    node = await RealNode.start(plane);
  });
  afterAll(() => plane?.stop());

  async function run(name, script, phase, { labels = {}, ...spec } = {}) {
    const draft = podDraft({ name, labels }, spec, { command: ["sh", "-c", script] });
    const { metadata } = await plane.client.create(PODS, draft);
    await plane.client.bind(metadata, node.name);
    await expect
      .poll(async () => (await plane.client.get(PODS, metadata)).status, { interval: 100 })
      .toMatchObject({ phase });
    return metadata;
  }
  const logOf = (pod, options?) => text(Readable.from(plane.client.logs(pod, options)));

  it("runs pods that find each other through a headless service", async () => {
    const labels = { gang: "one" };
    await plane.client.create(SERVICES, {
      metadata: { name: "gang", namespace: "default" },
      spec: { clusterIP: "None", selector: labels, publishNotReadyAddresses: true },
    });
    const serve = "echo hello >/tmp/index.html; httpd -f -p 8080 -h /tmp";
    const server = await run("server", serve, "Running", { labels, hostname: "rank-0", subdomain: "gang" });
    const fetch = "until wget -qO- http://rank-0.gang:8080 2>/dev/null; do sleep 0.2; done; echo bye; exit 3";
    const client = await run("client", fetch, "Failed");

    expect(await logOf(client)).toBe("hello\nbye\n");
    expect(await logOf(client, { tailLines: 1 })).toBe("bye\n");
    await expect(logOf(client, { container: "absent" })).rejects.toMatchObject({ status: 400 });
    expect((await plane.client.get(PODS, client)).status.containerStatuses[0].state.terminated.exitCode).toBe(3);
    await plane.client.delete(PODS, server, { gracePeriodSeconds: 1 });
    await expect.poll(() => plane.client.find(PODS, server), { interval: 100 }).toBeUndefined();
  });

  it("follows a log to its end, and fails if it is cut off before", async () => {
    let released = false;
    const gate = createServer((_, response) => response.writeHead(released ? 200 : 503).end());
    await once(gate.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void gate.close());
    const { port } = gate.address();
    await node.expose(port);
    const wait = `until wget -qO- http://${node.address}:${port} 2>/dev/null; do sleep 0.1; done`;
    const pod = await run("talker", `echo one; ${wait}; echo two`, "Running");

    const proxy = await FaultProxy.start(plane);
    const doomed = (await plane.connect(proxy.writeKubeconfig())).logs(pod, { follow: true });
    const log = plane.client.logs(pod, { follow: true });
    for (const each of [log, doomed]) expect(`${(await each.next()).value}`).toBe("one\n");
    await proxy.stop();
    await expect(doomed.next()).rejects.toMatchObject({ reason: "Unreachable" });
    released = true;
    expect(await text(Readable.from(log))).toBe("two\n");
  });

  it("serves requests and other logs while readers stall", async () => {
    const pod = await run("loud", "yes $(seq -s '' 400) | head -n 3000", "Succeeded");
    const client = await plane.connect(plane.kubeconfig, { concurrency: 1 });
    const stalled = Array.from({ length: 4 }, () => client.logs(pod));
    const firsts = await Promise.all(stalled.map((log) => log.next()));
    expect(await client.find(NODES, { name: node.name })).toBeDefined();
    const whole = await text(Readable.from(client.logs(pod)));
    expect(whole).toHaveLength(3000 * 1093);
    expect(`${firsts[0].value}${await text(Readable.from(stalled[0]))}`).toHaveLength(whole.length);
  });
});
