// Sends the built server, under a capped heap, the largest input of each route and one that is just too large.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { Authority } from "../harness/kube/authority.ts";
import { freePort } from "../harness/kube/ports.ts";
import { bareApp } from "./bare-app.ts";
import { BOUNDS, hugeJob, KIB, MIB, range, sweepOf } from "./bounds-table.ts";
import { makersOf } from "./makers.ts";
import { dataset, job, lab, MEMBERS, ROUTES, swarm } from "./route-table.ts";
import { localJob, openLocal, Team } from "./team.ts";

const STREAMS = 5;
let webhook: { url: string; ca: string };

const team: Team = new Team(
  async () => {
    const authority = new Authority(team.muster.dir);
    const { cert, key } = authority.server("IP:127.0.0.1");
    const listen = `127.0.0.1:${await freePort()}`;
    webhook = { url: `https://${listen}/mutate`, ca: authority.root.cert };
    return {
      party: "a",
      clusters: [openLocal()],
      queues: [lab()],
      rateLimits: { requestsPerSecond: 0 },
      userLimits: { streams: STREAMS },
      webhook: { listen, certFile: team.muster.write("tls.crt", cert), keyFile: team.muster.write("tls.key", key) },
    };
  },
  { env: { NODE_OPTIONS: "--max-old-space-size=512" } },
);

let token: string;
let memberToken: string;
let pid: number;
let count = 0;
const ada = () => team.clientWith(token);
const MAKERS = {
  ...makersOf(team, ada),
  "own token": async () => (await ada().createToken()).id,
  array: async () => {
    const groups = [{ replicas: 1_000_000, command: ["true"] }];
    return (await ada().submit([job("array", { gang: "none", groups })]))[0].metadata.id;
  },
  none: async () => {},
};

beforeAll(async () => {
  token = (await team.person("ada", { role: "admin" })).secret;
  pid = team.muster.server().pid;
  await ada().submit([localJob("running", ["sleep", "600"])]);
  await vi.waitUntil(async () => (await ada().list("tasks", { job: "running" })).items[0]?.status.startedAt, 60_000);
  const tokenFile = team.muster.write("member-token", "");
  const template = { command: ["sh", "-c", 'printf %s "$MUSTER_MEMBER_TOKEN" > "$0"; exec sleep 600', tokenFile] };
  await ada().apply([{ ...swarm("live"), spec: { ...swarm("live", 1).spec, handover: "live", template } }]);
  memberToken = await vi.waitUntil(() => readFileSync(tokenFile, "utf8"), 60_000);
  await team.owner.apply([{ kind: "Cluster", ...openLocal({ state: "paused" }) }, dataset("scans")]);
  await ada().submit([job("first")]);
});

interface Call {
  method?: string;
  body?: object | string;
  headers?: Record<string, string>;
  /** The body is made this long, with spaces at its end. */
  bytes?: number;
  ca?: string;
}

/** Resolves with the status, and with the detail of a refusal. Node's own client sends no header but those given. */
async function send(url: string, { method = "GET", body, headers, bytes = 0, ca }: Call = {}) {
  const json = body === undefined ? undefined : (typeof body === "string" ? body : JSON.stringify(body)).padEnd(bytes);
  const request = (ca ? https : http).request(url, {
    method,
    ca,
    agent: false,
    headers: {
      authorization: `Bearer ${token}`,
      connection: "keep-alive",
      ...(json && { "content-type": "application/json", "content-length": Buffer.byteLength(json) }),
      ...headers,
    },
  });
  request.on("error", () => {}).end(json);
  const [response] = await Promise.race([once(request, "response"), once(request, "upgrade")]);
  const status: number = response.statusCode;
  const answer = status >= 400 ? await text(response) : "";
  response.socket?.destroy();
  return { status, detail: answer.startsWith("{") ? JSON.parse(answer).detail : answer };
}

const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": Buffer.alloc(16).toString("base64"),
};

/** The route's ordinary request, on an object of its own, and the status that the route table expects for it. */
async function ordinary(route: string, on = ROUTES[route][1]?.on) {
  const [allowed, { status = 200, body, upgrades, query = "" } = {}] = ROUTES[route];
  const [method, path] = route.split(" ");
  const fresh = `n${++count}`;
  const made = await (MAKERS[on] ? MAKERS[on](fresh) : on);
  const name = typeof made === "string" ? made : fresh;
  const url = team.url + path.replace(/:\w+|\*/, name) + query;
  const call: Call = { method, body: body?.(fresh), headers: upgrades ? UPGRADE : {} };
  if (allowed === MEMBERS) {
    call.headers = { authorization: `Bearer ${memberToken}` };
    call.body = method === "POST" ? { version: 0 } : undefined;
  }
  // A route for archives takes JSON of the usual size, and then says that it wants an archive.
  return { url, name, call, status: ROUTES[route][1]?.archive ? 415 : status };
}

const refused = (status: number, limit: string) => ({ status, detail: expect.stringContaining(limit) });
const shown = (bytes: number) => (bytes < MIB ? `${bytes / KIB} KiB` : `${bytes / MIB} MiB`);
const zeros = (values: number) => `[${"0,".repeat(values - 2)}0]`;

let paths: object;
beforeAll(async () => {
  paths = (await (await fetch(`${team.url}/openapi.json`)).json()).paths;
});

test("the table has every route with its bounds, and the API's page states them", async () => {
  const { app, routes } = await bareApp();
  expect(() => app.get("/v1/forgotten", { config: { role: "admin" } }, () => "")).toThrow("declare its bounds");
  delete routes["GET /v1/forgotten"];
  await app.ready();
  const declared = Object.entries(routes).map(([route, { bounds }]) => [
    route,
    [bounds.bodyBytes, bounds.bodyValues, bounds.isStream],
  ]);
  const listed = Object.entries(BOUNDS).map(([route, { bytes, values, isStream }]) => [
    route,
    [bytes, values, isStream],
  ]);
  expect(Object.fromEntries(listed)).toEqual(Object.fromEntries(declared));

  const page = readFileSync(new URL("../../docs/api.md", import.meta.url), "utf8");
  const rows = [...page.matchAll(/^\| (\d+ .iB) +\| ([\d,]+) +\| (.*)/gm)];
  for (const [route, { bytes, values }] of Object.entries(BOUNDS)) {
    const row = rows.find(([, , , routes]) => routes.includes(`\`${route.replace(/:(\w+)/, "{$1}")}\``)) ?? rows.at(-1);
    expect([route, row[1], row[2]]).toEqual([route, shown(bytes), values.toLocaleString("en")]);
  }
});

describe.each(Object.keys(BOUNDS))("%s", (route) => {
  const { bytes, values, largest } = BOUNDS[route];
  const [method, path] = route.split(" ");

  test("takes a URL and headers of up to 16 KiB", async () => {
    const { url, call, status } = await ordinary(route);
    const json = call.body && JSON.stringify(call.body);
    const { host, pathname, search } = new URL(url);
    const headers = {
      host,
      authorization: `Bearer ${token}`,
      connection: "keep-alive",
      ...(method !== "GET" && { "content-length": `${json?.length ?? 0}` }),
      ...(json && { "content-type": "application/json" }),
      ...call.headers,
    };
    // Node counts no punctuation, and refuses the byte that makes 16 KiB.
    const room = 16 * KIB - 1 - [pathname, search, "fill", ...Object.entries(headers).flat()].join("").length;
    const filled = (length: number) => send(url, { ...call, headers: { ...headers, fill: "x".repeat(length) } });
    expect(await filled(room + 1)).toEqual(refused(431, "at most 16 KiB"));
    expect((await filled(room)).status).toBe(status);
  });

  test("has a limit on each part of its URL", async () => {
    const { url, call } = await ordinary(route, "none");
    const { parameters = [] } = paths[path.replace(/:(\w+)/, "{$1}")]?.[method.toLowerCase()] ?? {};
    const texts = parameters.filter((each) => each.in === "query" && each.schema.type === "string");
    for (const { name, schema } of texts) {
      const asking = (value: string) => send(`${url.replace(/\?.*/, "")}?${name}=${value}`, call);
      if (name === "numbers") {
        expect((await asking(range(1000, (at) => at).join())).status).toBe(200);
        expect(await asking(range(1001, (at) => at).join())).toEqual(refused(400, "at most 1000 numbers"));
      } else if (schema.maxLength) {
        const limit = `at most ${schema.maxLength} characters`;
        expect((await asking("a".repeat(schema.maxLength))).detail, name).not.toContain(limit);
        expect(await asking("a".repeat(schema.maxLength + 1)), name).toEqual(refused(400, limit));
      } else {
        expect(await asking("other"), `${name} takes only a few words`).toEqual(refused(400, "expected"));
      }
      if (name !== "label") continue;
      expect((await asking(range(32, (at) => `!k${at}`).join())).status).toBe(200);
      expect(await asking(range(33, (at) => `!k${at}`).join())).toEqual(refused(400, "at most 32 terms"));
    }
    const naming = (length: number) => send(team.url + path.replace(/:\w+/, "a".repeat(length)), call);
    // A longer name under /console is a page of the console.
    if (!path.includes(":") || path.startsWith("/console")) return;
    expect((await naming(1024)).status).toBeOneOf([400, 404, 415]);
    expect(await naming(1025)).toEqual(refused(413, "at most 1024 characters"));
  });

  if (method === "GET") return;

  test(`takes a body of up to ${shown(bytes)} and ${values} values`, async () => {
    const { url, call, status } = await ordinary(route);
    const body = call.body ?? {};
    expect(await send(url, { ...call, body, bytes: bytes + 1 })).toEqual(refused(413, `at most ${shown(bytes)}`));
    expect(await send(url, { ...call, body: zeros(values + 1) })).toEqual(refused(413, `at most ${values} values`));
    expect((await send(url, { ...call, body, bytes })).status).toBe(status);
  });

  for (const { of, most, body, refusal, on } of largest) {
    test(`takes ${most} ${of}`, async () => {
      const { url, name, call } = await ordinary(route, on);
      expect((await send(url, { ...call, body: body(most + 1, name) })).detail).toContain(refusal);
      expect(await send(url, { ...call, body: body(most, name) })).toEqual({
        status: expect.toBeOneOf([200, 201]),
        detail: "",
      });
    });
  }
});

test("the admission webhook takes 8 MiB and 200000 values", async () => {
  const review = (values: number) =>
    `{"request": {"uid": "1", "operation": "CREATE", "object": {"kind": "Pod", "spec": ${zeros(values - 6)}}}}`;
  const post = (values: number, bytes = 0) =>
    send(webhook.url, { method: "POST", ca: webhook.ca, body: review(values), bytes });
  expect((await post(200_000, 8 * MIB)).status).toBe(200);
  expect(await post(200_001)).toEqual(refused(413, "at most 200000 values"));
  expect(await post(10, 8 * MIB + 1)).toEqual(refused(413, "at most 8 MiB"));
});

/** Sends messages, and gives the text messages that come back, and the code with which the socket closes. */
async function exchange(path: string, ...messages: string[]) {
  const socket = new WebSocket(team.url + path, { headers: { authorization: `Bearer ${token}` } });
  const heard = [];
  socket.on("message", (data) => heard.push(JSON.parse(`${data}`))).on("error", () => {});
  await once(socket, "open");
  for (const message of messages) socket.send(message);
  return { heard, code: (await once(socket, "close"))[0] };
}

test("exec takes a message of 1 MiB and 5000 values", async () => {
  const start = (values: number, bytes = 0) =>
    exchange(
      "/v1/jobs/running/exec",
      JSON.stringify({ type: "start", command: Array(values - 3).fill("true") }).padEnd(bytes),
    );
  expect((await start(5000, MIB)).heard).toEqual([{ type: "exit", exitCode: 0 }]);
  expect((await start(5001)).heard).toMatchObject([{ detail: expect.stringContaining("at most 5000 values") }]);
  expect((await start(4, MIB + 1)).code).toBe(1009);
});

test("a party that has not proved who it is has 4 KiB read of a message", async () => {
  const hello = JSON.stringify({ type: "hello", protocol: 99 });
  expect((await exchange("/v1/federation", hello.padEnd(4 * KIB))).heard).toMatchObject([{ code: "UnknownProtocol" }]);
  expect(await exchange("/v1/federation", hello.padEnd(4 * KIB + 1), "{")).toMatchObject({ heard: [] });
  expect((await exchange("/v1/federation", hello.padEnd(MIB + 1))).code).toBe(1009);
});

test("a user's streams are counted together, apart from others', and are freed as they close", async () => {
  const bob = await team.person("bob");
  const watches = await Promise.all(range(STREAMS, () => team.get("/v1/watch", bob.secret)));
  expect(watches.map(({ status }) => status)).toEqual(Array(STREAMS).fill(200));
  const asBob = (url: string, call: Call = {}) =>
    send(url, { ...call, headers: { ...call.headers, authorization: `Bearer ${bob.secret}` } });
  for (const route of Object.keys(BOUNDS).filter((each) => BOUNDS[each].isStream && ROUTES[each][0].length > 2)) {
    if (ROUTES[route][0].includes("nobody")) continue;
    const { url, call } = await ordinary(route, "none");
    expect(await asBob(url, call), route).toEqual(refused(429, `${STREAMS} streams`));
  }
  expect((await asBob(`${team.url}/v1/server`)).status).toBe(200);
  expect((await send(`${team.url}/v1/watch`)).status).toBe(200);
  await watches[0].body.cancel();
  await expect.poll(async () => (await asBob(`${team.url}/v1/watch`)).status).toBe(200);
  await Promise.all(watches.slice(1).map(({ body }) => body.cancel()));
});

test("one user's flood of the largest bodies is answered in turn, and another's goes between", async () => {
  const eve = await team.person("eve");
  const headers = { authorization: `Bearer ${eve.secret}` };
  // Each is over 100 MB on the heap, and is refused only after it has been checked and taken in.
  const body = sweepOf(2_999_990).replace('"clusters":', '"queue":"none","clusters":');
  let answered = 0;
  const flood = range(3, () =>
    send(`${team.url}/v1/jobs`, { method: "POST", body, headers }).finally(() => answered++),
  );
  await Promise.race(flood);
  await ada().submit([hugeJob(["x".repeat(100 * KIB)])]);
  expect(answered).toBeLessThan(3);
  expect(await Promise.all(flood)).toEqual(Array(3).fill(refused(422, "queue")));
  expect(team.muster.server().pid).toBe(pid);
});

test("what one user may keep in memory follows from the heap", async () => {
  const { client } = await team.person("mal");
  await expect(client.apply(range(20, (at) => swarm(`wide-${at}`, 5000)))).rejects.toMatchObject({
    code: "UserLimit",
    message: expect.stringContaining("the limit is 186.66Mi"),
  });
});
