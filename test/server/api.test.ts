import { readFileSync, statSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ERROR_STATUS } from "../../src/model/errors.ts";
import { Installation } from "../harness/muster.ts";

const muster = new Installation();
beforeAll(() => muster.start());
afterAll(() => muster.cleanup());

function call(method: string, path: string, body?: unknown, headers = {}) {
  const { url, token } = muster.server();
  return fetch(url + path, {
    method,
    body: typeof body === "object" ? JSON.stringify(body) : body,
    headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }), ...headers },
  });
}

const json = async (...args: Parameters<typeof call>) => (await call(...args)).json();

function job(name: string, group = {}, labels = {}) {
  return { metadata: { name, labels }, spec: { groups: [{ command: ["true"], resources: { cpu: 0.01 }, ...group }] } };
}

test("the description needs no token, and has the routes' schemas", async () => {
  const { paths } = await json("GET", "/openapi.json", undefined, { authorization: "" });
  expect(Object.keys(paths["/v1/jobs/{job}/cancel"])).toEqual(["post"]);
  expect(JSON.stringify(paths["/v1/jobs"].post.requestBody)).toContain("minReplicas");
});

test("one job is answered with a job, and many with items", async () => {
  const response = await call("POST", "/v1/jobs", job("one"));
  expect([response.status, await response.json()]).toMatchObject([201, { kind: "Job", metadata: { name: "one" } }]);
  expect((await json("POST", "/v1/jobs", { items: [job("a"), job("b")] })).items).toHaveLength(2);
});

test("an idempotency key makes one job, also when calls race or the server dies", async () => {
  const submit = (name: string) => json("POST", "/v1/jobs", job(name), { "idempotency-key": "k1" });
  const answers = await Promise.all(Array.from({ length: 8 }, () => submit("once")));
  await muster.restart();
  answers.push(await submit("once"));
  expect(new Set(answers.map(({ metadata }) => metadata.id)).size).toBe(1);
  expect((await json("GET", "/v1/jobs?name=once")).items).toHaveLength(1);
  expect(await submit("other")).toMatchObject({ code: "IdempotencyKeyReused" });
});

test("a repeat whose job has been deleted says so, and makes nothing", async () => {
  const submit = () => json("POST", "/v1/jobs", job("gone"), { "idempotency-key": "k2" });
  const { id } = (await submit()).metadata;
  await call("DELETE", `/v1/jobs/${id}?force=true`);
  const listed = async () => (await json("GET", "/v1/jobs?name=gone")).items;
  await expect.poll(listed).toEqual([]);
  expect(await submit()).toMatchObject({ code: "Conflict", detail: expect.stringContaining(id) });
  expect(await listed()).toEqual([]);
});

test("pages neither skip nor repeat while jobs arrive", async () => {
  const names = Array.from({ length: 7 }, (_, at) => `p${at}`);
  await call("POST", "/v1/jobs", { items: names.map((name) => job(name, {}, { set: "paged" })) });
  const seen = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { items, next } = await json("GET", `/v1/jobs?label=set=paged&limit=3${cursor}`);
    seen.push(...items.map(({ metadata }) => metadata.name));
    cursor = next && `&cursor=${next}`;
    await call("POST", "/v1/jobs", job("newer", {}, { set: "paged" }));
  }
  expect(seen).toEqual(names.reverse());
});

test("a watch resumes after its last event, across a restart", async () => {
  const read = async (headers: object, until: string) => {
    let text = "";
    for await (const bytes of (await call("GET", "/v1/watch?kind=Queue", undefined, headers)).body) {
      text += Buffer.from(bytes);
      if (text.includes(until)) break;
    }
    return text;
  };
  const [, cursor] = /^id: (\d+)/m.exec(await read({}, "\n\n"));
  expect((await call("PUT", "/v1/queues/first", { metadata: { name: "first" } })).status).toBe(201);
  await muster.restart();
  await call("DELETE", "/v1/queues/first");
  const events = [...(await read({ "last-event-id": cursor }, "Deleted")).matchAll(/^data: (\{.*)/gm)];
  expect(events.map(([, data]) => JSON.parse(data).event)).toEqual(["Created", "Updated", "Deleted"]);
});

test("logs are plain text unless lines of JSON are asked for", async () => {
  await call("POST", "/v1/jobs", job("talk", { command: ["echo", "<b>hi</b>"] }));
  const response = await call("GET", "/v1/jobs/talk/logs?follow=true");
  expect([response.headers.get("content-type"), await response.text()]).toEqual([
    "text/plain; charset=utf-8",
    "<b>hi</b>\n",
  ]);
});

test.each([
  ["POST", "/v1/jobs", "{", "Invalid", "not valid JSON"],
  ["POST", "/v1/jobs", "null", "Invalid", "the document"],
  ["POST", "/v1/jobs", undefined, "Invalid", "the document"],
  ["POST", "/v1/jobs", { items: [] }, "Invalid", "must not be empty"],
  ["POST", "/v1/jobs", job("a", { replica: 2 }), "Invalid", 'did you mean "replicas"?'],
  ["POST", "/v1/jobs", job("a", { image: "busybox" }), "Unsupported", "local cannot run container images"],
  ["POST", "/v1/jobs", "[".repeat(100_000) + "]".repeat(100_000), "Invalid", "nesting"],
  ["POST", "/v1/jobs", '{"__proto__": {"items": 1}}', "Invalid", "__proto__"],
  ["PUT", "/v1/queues/a", { metadata: { name: "b" } }, "Invalid", 'the body names "b"'],
  [
    "PUT",
    "/v1/clusters/a",
    { metadata: { name: "a" }, spec: { executor: "locl" } },
    "Invalid",
    'did you mean "local"?',
  ],
  ["GET", "/v1/jobs?state=runing", undefined, "Invalid", 'did you mean "Running"?'],
  ["GET", "/v1/jobs?limt=1", undefined, "Invalid", 'did you mean "limit"?'],
  ["GET", "/v1/jobs?cursor=x", undefined, "Invalid", "is not a cursor"],
  ["GET", "/v1/jobs?since=5", undefined, "Invalid", "has no unit"],
  ["GET", "/v1/jobs/%E0%A4", undefined, "Invalid", "url"],
  ["GET", "/v1/jobs/nobody", undefined, "NotFound", '"nobody"'],
  ["GET", "/v1/watch?cursor=99999999", undefined, "Invalid", "no event 99999999"],
  ["GET", "/v1/watch?cursor=abc", undefined, "Invalid", /cursor: must be a number$/],
  ["GET", "/v1/nothing", undefined, "NotFound", "there is no route"],
])("%s %s is refused as a problem (%#)", async (method, path, body, code, detail) => {
  const response = await call(method, path, body);
  expect(response.headers.get("content-type")).toContain("application/problem+json");
  expect(await response.json()).toMatchObject({
    code,
    detail: expect[detail instanceof RegExp ? "stringMatching" : "stringContaining"](detail),
  });
  expect(response.status).toBe(ERROR_STATUS[code]);
});

test("a body that is too large, or not JSON, is refused", async () => {
  expect(await json("POST", "/v1/jobs", " ".repeat(17 << 20))).toMatchObject({ code: "TooLarge" });
  expect(await json("POST", "/v1/jobs", "a", { "content-type": "text/plain" })).toMatchObject({ status: 415 });
});

test("environments stay out of the server's log, and its files are private", async () => {
  const env = { KEY: "hunter2" };
  await call("POST", "/v1/jobs", job("bad", { env, replicas: 0 }));
  await muster.run(["run", "--env", "KEY=hunter2", "--", "/no/such/program"], { env: { OTHER: "hunter2" } });
  expect(readFileSync(muster.home.serverLog, "utf8")).not.toContain("hunter2");
  expect(await (await call("GET", "/v1/events?limit=5000")).text()).not.toContain("hunter2");
  const { dir, database, token, serverFile } = muster.home;
  for (const path of [dir, database, `${database}-wal`, token, serverFile]) expect(statSync(path).mode & 0o077).toBe(0);
});
