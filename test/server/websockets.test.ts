import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WebSocket } from "ws";
import { Installation } from "../harness/muster.ts";

const muster = new Installation();
beforeAll(() => muster.start());
afterAll(() => muster.cleanup());

test.each([
  ["/v1/jobs", "wrong", 401, "the token is not valid here; it may have expired or been revoked"],
  ["/v1/jobs", undefined, 400, "/v1/jobs is not a WebSocket"],
  ["/v1/nothing", undefined, 404, 'there is no route GET "/v1/nothing"; see /openapi.json'],
])("an upgrade of %s is refused with a problem", async (path, given, status, detail) => {
  const { url, token } = muster.server();
  const socket = new WebSocket(url + path, { headers: { authorization: `Bearer ${given ?? token}` } });
  const [, response] = await once(socket, "unexpected-response");
  expect(response.headers["content-type"]).toContain("application/problem+json");
  expect(await json(response)).toMatchObject({ status, detail });
});

test("a request that offers to switch to HTTP/2 is answered like any other", async () => {
  const { url, token } = muster.server();
  const offer = { connection: "Upgrade", upgrade: "h2c" };
  const headers = { ...offer, authorization: `Bearer ${token}`, "content-type": "application/json" };
  const body = JSON.stringify({ metadata: { name: "offered" }, spec: { groups: [{ command: ["true"] }] } });
  const [response] = await once(request(`${url}/v1/jobs`, { method: "POST", headers }).end(body), "response");
  expect(await json(response)).toMatchObject({ metadata: { name: "offered" } });
});
