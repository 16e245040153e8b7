import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { Wire } from "../../src/runtime/wire.ts";
import { shell } from "../cli/jobs.ts";
import { settled } from "../executors/exec-contract.ts";
import { isAlive } from "../executors/local/site.ts";
import { Installation } from "../harness/muster.ts";

const MEBI = 2 ** 20;
const TERMINAL = { columns: 80, rows: 24 };

const muster = new Installation();
beforeAll(() => muster.ok(shell("sleep 600", "-d", "--name=train")));
afterAll(() => muster.cleanup());

/** Sends the messages as a browser would, and gives all that comes back until the server closes. */
async function exchange(...messages: (object | string)[]) {
  const { url, token } = muster.server();
  const socket = new WebSocket(`${url}/v1/jobs/train/exec`, { headers: { authorization: `Bearer ${token}` } });
  const heard = [];
  socket.on("message", (data: Buffer, isBinary) => heard.push(isBinary ? [...data] : JSON.parse(`${data}`)));
  await once(socket, "open");
  for (const each of messages) socket.send(each.constructor === Object ? JSON.stringify(each) : (each as string));
  const [code] = await once(socket, "close");
  return { heard, code };
}

test("the frames are as documented", async () => {
  expect(await exchange({ type: "start", command: ["cat"] }, Buffer.of(0, 255), { type: "end" })).toEqual({
    heard: [[1, 255], { type: "exit", exitCode: 0 }],
    code: 1000,
  });
});

const CAT = { type: "start", command: ["cat"] };
test.each([
  [[Buffer.of(0, 1)], "the first message must be"],
  [["ls"], "not valid JSON"],
  [[{ type: "start", command: [""] }], "the program's name is empty"],
  [[{ type: "start", terminal: { columns: 0, rows: 1 } }], "columns"],
  [[CAT, Buffer.of(1, 1)], "must start with the byte 0"],
  [[CAT, CAT], "type"],
])("%j is refused", async (messages, detail) => {
  const { heard } = await exchange(...messages);
  expect(heard).toEqual([{ type: "error", code: "Invalid", detail: expect.stringContaining(detail) }]);
});

test("a message that is too large ends the connection", async () => {
  expect((await exchange(CAT, Buffer.alloc(MEBI + 1))).code).toBe(1009);
});

test("a plain request is told to upgrade", async () => {
  const { url, token } = muster.server();
  const response = await fetch(`${url}/v1/jobs/train/exec`, { headers: { authorization: `Bearer ${token}` } });
  expect(await response.json()).toMatchObject({ status: 400, detail: expect.stringContaining("is a WebSocket") });
});

test("a reader that stalls holds back the writer, and a client that leaves meanwhile is noticed", async () => {
  let sent = 0;
  function* input() {
    for (; sent < 512; sent++) yield Buffer.alloc(MEBI);
  }
  const leave = new AbortController();
  const left = once(leave.signal, "abort");
  const command = ["sh", "-c", "echo $$ > pid; exec cat"];
  const request = { command, input: input(), output: async () => void (await left), signal: leave.signal };
  const running = (await muster.client()).exec("train", request);
  await expect.poll(() => existsSync(join(muster.dir, "pid"))).toBe(true);
  // The system's socket buffers are most of it.
  expect(await settled(() => sent)).toBeLessThan(128);
  leave.abort(new Error("enough"));
  await expect(running).rejects.toThrow("enough");
  await expect.poll(() => isAlive(Number(readFileSync(join(muster.dir, "pid"), "utf8")))).toBe(false);
});

test("a terminal takes a long paste, and loses none of its last output to a slow reader", async () => {
  const paste = Buffer.alloc(3 * MEBI, Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)));
  const pieces = [];
  let isRaw: () => void;
  const raw = new Promise<void>((resolve) => (isRaw = resolve));
  const exitCode = await (await muster.client()).exec("train", {
    command: ["sh", "-c", `stty raw -echo; printf .; head -c ${paste.length}`],
    terminal: TERMINAL,
    input: (async function* () {
      await raw;
      yield paste;
    })(),
    async output(_, data) {
      isRaw();
      if (pieces.push(data) % 10 === 0) await sleep(1);
    },
  });
  expect([exitCode, Buffer.concat(pieces).subarray(1).equals(paste)]).toEqual([0, true]);
});

test("a command whose shim is killed fails, and does not hang", async () => {
  const running = (await muster.client()).exec("train", {
    command: ["sh", "-c", "kill -9 $PPID"],
    input: new PassThrough(),
  });
  await expect(running).rejects.toThrow("the command in main-0 failed: its attendant died");
});

test("a peer that has gone silent is hung up on", async () => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, autoPong: false });
  onTestFinished(() => server.close());
  await once(server, "listening");
  const url = new URL(`ws://127.0.0.1:${server.address().port}`);
  const wire = (await Wire.dial(url, { patienceMs: 50, pingEveryMs: 10 })) as Wire;
  expect(await wire.receive()).toBeUndefined();
  expect(wire.closed.aborted).toBe(true);
});
