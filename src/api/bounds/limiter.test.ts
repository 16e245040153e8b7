import { once } from "node:events";
import { connect } from "node:net";
import Fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { sendProblem } from "../problems.ts";
import { LARGE, SMALL } from "./bounds.ts";
import { Limiter } from "./limiter.ts";

const MIB = 2 ** 20;

/** A server whose handlers wait until they are let go. The header "user" says who asks. */
async function server() {
  const app = Fastify({ forceCloseConnections: true });
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, error, app.log));
  new Limiter(app, { userOf: ({ headers }) => `${headers.user}`, mostStreams: 1 });
  const seen = { arrived: 0, closed: 0, waiting: [] as (() => void)[] };
  const wait = () => new Promise((resolve) => seen.waiting.push(() => resolve({})));
  app.addHook("onRequest", async () => void seen.arrived++);
  app.server.on("connection", (socket) => socket.on("close", () => seen.closed++));
  app.route({ method: ["GET", "POST"], url: "/wait", config: { bounds: LARGE }, handler: wait });
  app.route({ method: ["GET", "POST"], url: "/now", config: { bounds: SMALL }, handler: () => ({}) });
  app.route({
    method: ["GET", "POST"],
    url: "/large/:mebibytes",
    config: { bounds: SMALL },
    handler: ({ params }) => ({ items: Array(Number(params.mebibytes)).fill("x".repeat(MIB - 16)) }),
  });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close());
  const ask = (user: string, path: string, method = "GET") => fetch(url + path, { method, headers: { user } });
  const write = (text: string) => {
    const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    socket.write(text);
    return socket;
  };
  return { seen, ask, write };
}

const head = (line: string, more = "") => `${line} HTTP/1.1\r\nhost: x\r\nuser: eve\r\n${more}\r\n`;

test("a user's slow reads keep neither their changes nor others waiting, and only so many may wait", async () => {
  const { seen, ask, write } = await server();
  write(head("GET /wait").repeat(2008));
  await expect.poll(() => [seen.arrived, seen.waiting.length]).toEqual([2008, 8]);
  const answers = [await ask("eve", "/now"), await ask("eve", "/now", "POST"), await ask("bob", "/now")];
  expect(answers.map(({ status }) => status)).toEqual([429, 200, 200]);
  expect((await answers[0].json()).detail).toContain("2000 requests waiting");
});

test("hanging up frees a share once its handler is done, also of requests behind others on the connection", async () => {
  const { seen, ask, write } = await server();
  const socket = write(head("GET /wait").repeat(20));
  await expect.poll(() => seen.waiting.length).toBe(8);
  socket.destroy();
  await expect.poll(() => seen.closed).toBe(1);
  const next = Array.from({ length: 8 }, () => ask("eve", "/wait"));
  await expect.poll(() => seen.arrived).toBe(28);
  await ask("bob", "/now");
  expect(seen.waiting).toHaveLength(8);
  for (const release of seen.waiting.splice(0)) release();
  await expect.poll(() => seen.waiting.length).toBe(8);
  for (const release of seen.waiting) release();
  expect((await Promise.all(next)).map(({ status }) => status)).toEqual(Array(8).fill(200));
});

test("a body is not read until its user has room for it", async () => {
  const { seen, ask, write } = await server();
  const posting = (bytes: number) =>
    head("POST /wait", `content-type: application/json\r\ncontent-length: ${bytes}\r\n`);
  const stalled = [write(posting(16 * MIB)), write(posting(16 * MIB))];
  await expect.poll(() => seen.arrived).toBe(2);
  await once(write(posting(100_000) + " ".repeat(100_000)), "connect");
  await expect.poll(() => seen.arrived).toBe(3);
  expect((await ask("eve", "/now", "POST")).status).toBe(200);
  expect(seen.waiting).toHaveLength(0);
  stalled[0].destroy();
  await expect.poll(() => seen.waiting.length).toBe(1);
});

test("the answer to a read is at most 64 MiB, and that to a change always goes", async () => {
  const { ask } = await server();
  expect((await (await ask("eve", "/large/64")).json()).items).toHaveLength(64);
  expect(await (await ask("eve", "/large/65")).json()).toMatchObject({ detail: expect.stringContaining("64 MiB") });
  expect((await ask("eve", "/large/65", "POST")).status).toBe(200);
});
