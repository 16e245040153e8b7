import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import type { ExecOptions } from "../../src/executors/contract.ts";
import type { Driver } from "./harness.ts";

/** Far more than the socket buffers of every hop to a container and back can hold. */
const FLOOD_PIECES = 8192;
const PIECE_BYTES = 64 * 1024;

/** The count, once it has stood still for a while. */
export async function settled(count: () => number) {
  let last: number;
  do {
    last = count();
    await sleep(300);
  } while (last === 0 || count() !== last);
  return last;
}

/** What every executor with the `exec` capability must do. It is one case, since a task may be slow to start. */
export async function checkExec(driver: Driver) {
  const idle = "trap 'exit 0' TERM; while true; do sleep 1 & wait; done";
  const task = await driver.start(idle, { env: { WORD: "hello" }, workingDir: "/etc" });
  await driver.started(task);
  const exec = async (command: string | string[], options: Partial<ExecOptions> = {}) => {
    const heard = { stdout: "", stderr: "" };
    const exitCode = await driver.executor.exec(task, {
      command: typeof command === "string" ? ["sh", "-c", command] : command,
      input: [],
      output(stream, data) {
        heard[stream] += Buffer.from(data).toString("latin1");
      },
      signal: new AbortController().signal,
      ...options,
    });
    return { exitCode, ...heard };
  };

  const text = `a  b "c" $HOME $(HOME) & + %20`;
  expect(await exec(["sh", "-c", 'echo "$WORD $(pwd) $1<$2>"; echo oh >/dev/stderr; exit 3', "-", text, ""])).toEqual({
    exitCode: 3,
    stdout: `hello /etc ${text}<>\n`,
    stderr: "oh\n",
  });

  const bytes = Array.from({ length: 32 }, () => randomBytes(32 * 1024));
  const copied = await exec(["cat"], { input: bytes });
  expect([copied.exitCode, copied.stdout === Buffer.concat(bytes).toString("latin1")]).toEqual([0, true]);

  const sized = 'until [ "$(stty size 2>&1)" = "40 120" ]; do sleep 0.05; done; echo sized >&2';
  const resized = { terminal: { columns: 80, rows: 24 }, input: [{ columns: 120, rows: 40 }] };
  expect(await exec(sized, resized)).toEqual({ exitCode: 0, stdout: "sized\r\n", stderr: "" });

  const endless = (async function* () {
    yield await new Promise<never>(() => {});
  })();
  expect(await exec("echo deaf", { input: endless })).toMatchObject({ exitCode: 0, stdout: "deaf\n" });
  expect(await exec("kill -9 $$")).toMatchObject({ exitCode: 137 });
  expect(await exec(["no-such-program"])).toMatchObject({ exitCode: 127, stderr: expect.stringContaining("no-such") });
  expect(await exec(["/etc"])).toMatchObject({ exitCode: 126 });

  // A reader that stalls holds back the writer, until it leaves.
  let sent = 0;
  function* flood() {
    for (; sent < FLOOD_PIECES; sent++) yield Buffer.alloc(PIECE_BYTES);
  }
  const leave = new AbortController();
  const left = once(leave.signal, "abort");
  const stalled = exec(["cat"], { input: flood(), output: async () => void (await left), signal: leave.signal });
  expect(await settled(() => sent)).toBeLessThan(FLOOD_PIECES);
  leave.abort(new Error("left"));
  await expect(stalled).rejects.toThrow("left");
  expect([driver.reports("taskEnded", task), await driver.output(task)]).toEqual([[], ""]);

  await driver.executor.stop(task, 30_000);
  await driver.ended(task);
  await expect(exec("true")).rejects.toThrow("not running");
}
