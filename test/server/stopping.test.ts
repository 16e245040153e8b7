import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Authority } from "../harness/kube/authority.ts";
import { freePort } from "../harness/kube/ports.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { type Installation, installation, type Running } from "../harness/muster.ts";
import { whyNoPostgres } from "../harness/postgres.ts";
import { replica, sharedPostgres } from "../harness/replicas.ts";
import { scrape } from "../metrics/samples.ts";

const CHATTY = ["run", "--detach", "--cluster", "local", "--", "sh", "-c", "echo hello; exec sleep 600"];

/** Stops a server that has a watch, a followed log and half of a request, and checks how each of them ends. */
async function stopWhileBusy(muster: Installation, server: Running, job: string, url: string, ca?: string) {
  const send = (method: string, path: string, more = {}) => {
    const headers = { authorization: `Bearer ${muster.server()?.token}`, ...more };
    return (ca ? https : http).request(`${url}${path}`, { method, headers, ca, agent: false });
  };
  const stream = async (path: string, headers?: object) => {
    const [answer] = await once(send("GET", path, headers).end(), "response");
    await once(answer, "readable");
    return { whole: text(answer).catch(() => "broken off") };
  };
  const logs = `/v1/jobs/${job}/logs?follow=true`;
  const streams = [
    await stream("/v1/watch"),
    await stream(logs, { accept: "application/x-ndjson" }),
    await stream(logs),
  ];
  const upload = send("PUT", "/v1/queues/late", { "content-type": "application/json", expect: "100-continue" });
  await once(upload, "continue");
  upload.write('{"kind": "Queue", ');

  server.child.kill("SIGTERM");
  expect(await Promise.all(streams.map(({ whole }) => whole))).toEqual([
    expect.stringMatching(/^event: cursor\n.*\n\n$/s),
    expect.stringMatching(/"data":"aGVsbG8K"}\n+{"code":"Unavailable","detail":"the server is stopping"}\n$/),
    "broken off",
  ]);
  await expect(once(send("GET", "/healthz").end(), "response")).rejects.toThrow("ECONNREFUSED");
  const [answer] = await once(upload.end('"metadata": {"name": "late"}}'), "response");
  expect([answer.statusCode < 300, JSON.parse(await text(answer)).metadata.name]).toEqual([true, "late"]);
  expect((await server.result).code).toBe(0);
}

async function withTls(muster: Installation) {
  const authority = new Authority(muster.dir);
  const { certFile, keyFile } = authority.server("IP:127.0.0.1");
  const listen = `127.0.0.1:${await freePort()}`;
  const flags = ["--listen", listen, "--tls-cert", certFile, "--tls-key", keyFile];
  return { flags, url: `https://${listen}`, ca: authority.root.cert };
}

test.each(["plain", "TLS"])("on SIGTERM a %s server answers what it has, and work goes on", async (kind) => {
  const muster = installation();
  const tls = kind === "TLS" ? await withTls(muster) : undefined;
  const server = await muster.serve(tls?.flags);
  const job = await muster.ok(CHATTY);
  await stopWhileBusy(muster, server, job, tls?.url ?? muster.server().url, tls?.ca);
  const client = await muster.client();
  expect((await client.get("queues", "late")).metadata.name).toBe("late");
  await expect.poll(async () => (await client.get("jobs", job)).status).toMatchObject({ state: "Running", attempt: 1 });
});

describeUnless(whyNoPostgres(), "replicas", () => {
  const postgres = sharedPostgres();

  test("a follower stops as cleanly, and a leader releases its lease", async () => {
    const url = await postgres().create();
    const home = installation();
    const tls = await withTls(home);
    const leader = await replica(url, tls.flags, home);
    const follower = await replica(url);
    const job = await leader.muster.ok(CHATTY);
    await stopWhileBusy(follower.muster, follower.running, job, follower.url);

    const leaseMs = async () => (await postgres().query("select lease_ms::int from seat", url))[0].lease_ms;
    expect(await leaseMs()).toBeGreaterThan(0);
    await stopWhileBusy(leader.muster, leader.running, job, tls.url, tls.ca);
    expect(await leaseMs()).toBe(0);
  });

  test("each answers /metrics for itself, to any token, and at a port of its own to anyone", async () => {
    const url = await postgres().create();
    const leader = await replica(url);
    const [home, open] = [installation(), `127.0.0.1:${await freePort()}`];
    const follower = await replica(url, ["--config", home.write("config.yaml", `metricsListen: ${open}`)], home);
    const viewer = await leader.muster.ok(["token", "create", "--user", "prometheus", "--role", "viewer"]);
    const look = async (at: string, token?: string) => {
      const samples = await scrape(at, token);
      return [samples.leader, samples["queue_waiting_jobs{queue=default}"]];
    };
    expect(await look(leader.url, viewer)).toEqual([1, 0]);
    for (const token of [viewer, home.server().token]) expect(await look(follower.url, token)).toEqual([0, undefined]);
    for (const at of [leader.url, follower.url]) {
      for (const token of [undefined, "wrong"]) await expect(look(at, token)).rejects.toThrow("401");
    }
    expect(await look(`http://${open}`)).toEqual([0, undefined]);
    expect((await fetch(`http://${open}/v1/jobs`)).status).toBe(404);

    await leader.muster.kill("SIGTERM");
    await expect.poll(() => look(`http://${open}`)).toEqual([1, 0]);
  });
});
