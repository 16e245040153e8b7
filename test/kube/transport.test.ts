import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { createServer } from "node:https";
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from "vitest";
import { NAMESPACES, NODES, namespacedKind } from "../../src/kube/index.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { ControlPlane, FaultProxy } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { metric } from "./metrics.ts";

const CONFIG_MAPS = namespacedKind("v1", "ConfigMap", "configmaps");
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));
const ask = (client, options?) => client.get(NAMESPACES, { name: "default" }, options);

/** An open watch. `failure` resolves with the error that ends it. */
async function openWatch(client) {
  const { resourceVersion } = (await client.pages(NODES).next()).value.metadata;
  return new Promise((resolve) => {
    const events = client.watch(NODES, { resourceVersion, onOpen: () => resolve({ failure }) });
    const failure = (async () => {
      for await (const _ of events);
    })().catch((error) => error);
  });
}

describeOnControlPlane("the transport on a bad network", () => {
  let plane: ControlPlane;
  let proxy: FaultProxy;
  beforeAll(async () => {
    plane = await ControlPlane.start();
  });
  beforeEach(async () => {
    proxy = await FaultProxy.start(plane);
  });
  afterAll(() => plane?.stop());
  const connect = (options?) => plane.connect(proxy.writeKubeconfig(), options);

  it("sends a burst down one connection", async () => {
    const client = await connect();
    await times(500, () => ask(client));
    expect(proxy.accepted).toBe(1);
  });

  it("serves requests beside more watches than one connection holds, and closes them all", async () => {
    const client = await connect({ concurrency: 1 });
    const watches = await times(150, () => openWatch(client));
    await ask(client);
    expect(proxy.accepted).toBe(3);

    client.close();
    for (const { failure } of watches) expect(await failure).toMatchObject({ reason: "Cancelled" });
    await expect(ask(client)).rejects.toMatchObject({ reason: "Cancelled" });
    await expect.poll(() => proxy.open).toBe(0);
  });

  it("lets background requests wait for all others", async () => {
    const client = await connect({ concurrency: 1 });
    const order = [];
    const send = (name, background) => ask(client, { background }).then(() => order.push(name));
    await Promise.all([send("a", false), send("late", true), send("b", false), send("c", false)]);
    expect(order).toEqual(["a", "b", "c", "late"]);
  });

  it("begins a background request's deadline with its turn", async () => {
    const client = await connect({ concurrency: 1, pingMs: 3_600_000 });
    await ask(client);
    proxy.blackHole();
    proxy.heal();
    const ahead = ask(client, { timeoutMs: 2500 });
    const behind = ask(client, { timeoutMs: 2000, background: true });
    await expect(ahead).rejects.toMatchObject({ reason: "DeadlineExceeded" });
    await expect(behind).resolves.toBeDefined();
  });

  it("reports a watch that is cut off as a failure, and reconnects", async () => {
    const client = await connect();
    const { failure } = await openWatch(client);
    proxy.cut();
    expect(await failure).toMatchObject({ status: 0, reason: "Unreachable" });
    await expect(ask(client)).rejects.toThrow(`cannot reach ${proxy.url}: `);
    proxy.heal();
    await ask(client);
  });

  it("gives up at the deadline, and leaves the silent connection", async () => {
    const client = await connect({ pingMs: 3_600_000 });
    await ask(client);
    proxy.blackHole();
    proxy.heal();
    await expect(ask(client, { timeoutMs: 100 })).rejects.toMatchObject({
      reason: "DeadlineExceeded",
      message: "GET /api/v1/namespaces/default got no answer in 0.1 s",
    });
    await ask(client);
    await expect.poll(() => proxy.open).toBe(1);
  });

  it("gives up on a server that never shakes hands", async () => {
    proxy.blackHole();
    await expect(ask(await connect({ connectTimeoutMs: 100 }))).rejects.toThrow(`${proxy.url}: no answer in 0.1 s`);
    await expect.poll(() => proxy.open).toBe(0);
  });

  it("does not send a request that was cancelled while it waited its turn", async () => {
    const client = await connect({ concurrency: 1 });
    const cancel = new AbortController();
    const metadata = { name: "cancelled", namespace: "default" };
    const first = ask(client);
    const second = client.create(CONFIG_MAPS, { metadata }, { signal: cancel.signal });
    cancel.abort();
    await expect(second).rejects.toMatchObject({ reason: "Cancelled" });
    await first;
    expect(await client.find(CONFIG_MAPS, metadata)).toBeUndefined();
  });

  it("keeps a quiet connection that answers pings, and drops one that does not", async () => {
    let periods = 0;
    const after = (delayMs, callback) => {
      if (delayMs === 700) periods++;
      return systemClock.after(delayMs, callback);
    };
    const { failure } = await openWatch(await connect({ pingMs: 700, clock: { ...systemClock, after } }));
    await expect.poll(() => periods).toBeGreaterThan(4);
    expect([proxy.accepted, proxy.open]).toEqual([1, 1]);
    proxy.blackHole();
    expect((await failure).message).toBe(`cannot reach ${proxy.url}: no answer to a ping in 0.7 s`);
  });

  it("repeats a read whose connection was lost, but not a write", async () => {
    const client = await connect();
    await ask(client);
    proxy.cut();
    proxy.heal();
    const write = client.create(CONFIG_MAPS, { metadata: { name: "lost", namespace: "default" } });
    await Promise.all([ask(client), expect(write).rejects.toMatchObject({ reason: "Unreachable" })]);
  });

  // In Node 20, a stream that is reset while a frame is being parsed corrupts the heap.
  it("survives being cancelled and closed by code that an answer has just woken", async () => {
    for (let round = 0; round < 100; round++) {
      const client = await connect();
      const cancel = new AbortController();
      const stop = () => (round % 2 === 0 ? cancel.abort() : client.close());
      const outcomes = await times(30, () => ask(client, cancel).then(stop, (error) => error.reason));
      expect(outcomes).toContain("Cancelled");
      client.close();
    }
    await expect.poll(() => proxy.open).toBe(0);
  });

  it("explains an address that is not an API server's", async () => {
    const askAt = async (server, path) => {
      await once(server.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void server.close());
      const cluster = { server: `https://127.0.0.1:${server.address().port}${path}` };
      return ask(await plane.connect(plane.writeKubeconfig({ cluster })));
    };
    const pair = plane.authority.server("IP:127.0.0.1");
    const page = (status) => (request, response) => response.writeHead(status).end(`<p>\x1b\n${request.url}</p>`);
    await expect(askAt(createServer(pair), "")).rejects.toThrow("does not offer HTTP/2");
    await expect(askAt(createSecureServer(pair, page(200)), "")).rejects.toMatchObject({ reason: "BadResponse" });
    await expect(askAt(createSecureServer(pair, page(502)), "/k8s/east/")).rejects.toMatchObject({
      status: 502,
      message: "the API server answered with HTTP 502: <p> /k8s/east/api/v1/namespaces/default</p>",
    });
  });
});

describeOnControlPlane("the transport on a server that sheds load", () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    const limits = ["--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=3"];
    plane = await ControlPlane.start({ apiServerFlags: ["--goaway-chance=0.02", ...limits] });
  });
  afterAll(() => plane?.stop());

  it("makes each write exactly once through GOAWAYs", async () => {
    const proxy = await FaultProxy.start(plane);
    const client = await plane.connect(proxy.writeKubeconfig());
    const namespace = await plane.namespace();
    await times(1500, () => client.create(CONFIG_MAPS, { metadata: { generateName: "c-", namespace } }));
    expect(await client.list(CONFIG_MAPS, { namespace })).toHaveLength(1500);
    expect(proxy.accepted).toBeGreaterThan(2);
    await expect.poll(() => proxy.open).toBeLessThanOrEqual(2);
  });

  it("waits as long as a 429 asks, unless that would pass the deadline", async () => {
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["create"] }];
    const { kubeconfig } = await plane.serviceAccount("writer", rules);
    const delays = [];
    const after = (delayMs, callback) => {
      delays.push(delayMs);
      return systemClock.after(delayMs, callback);
    };
    const client = await plane.connect(kubeconfig, { clock: { ...systemClock, after } });
    const write = (options?) =>
      client.create(CONFIG_MAPS, { metadata: { generateName: "c-", namespace: "default" } }, options);

    const refusals = () => metric(plane, "apiserver_request_terminations_total", { code: "429" });
    while ((await refusals()) === 0) await times(12, () => write());
    expect(delays).toContain(1000);
    const hurried = () => times(30, () => write({ timeoutMs: 1000 }).catch((error) => error.status));
    await expect.poll(hurried).toContain(429);
  });
});
