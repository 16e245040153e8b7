import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Duplex, Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { MusterError } from "../../../model/errors.ts";
import { complain, type OutputStream } from "../../../model/exec.ts";
import type { ExecOptions, TaskRef } from "../../contract.ts";
import type { Connection } from "../connection.ts";
import { basicEnvironment } from "../launch.ts";
import { findObstacle } from "../obstacle.ts";
import { parseLine } from "../protocol.ts";
import { CONTROL_FD, type Instruction, type Order, type Result, type Surroundings } from "./protocol.ts";

/** Built, this file is beside the attendant. Run from source, it uses the last build. */
const SCRIPT = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../../../dist/attendant.js" : "attendant.js", import.meta.url),
);

/**
 * Puts a real pipe on each stream. Node's own are sockets, on which opening /dev/stdin or /dev/stderr fails. The whole
 * pipeline has the attendant's channel open, so an empty line tells of its death.
 */
const WITH_PIPES = `PATH=/usr/bin:/bin:$PATH
  cat | { { "$@"; echo >&${CONTROL_FD}; } 2>&1 >&4 4>&- | cat >&2; } 4>&1 | cat`;

/** Runs a command in a task's directory and environment, for no longer than the task's main process runs. */
export async function execBeside(supervisor: Connection, task: TaskRef, options: ExecOptions): Promise<number> {
  const { command, terminal } = options;
  const order = { ...(await surroundingsOf(supervisor, task)), command, terminal };
  const obstacle = await findObstacle(order);
  if (obstacle) {
    await complain(options, obstacle.message);
    return obstacle.exitCode;
  }
  const taskEnd = supervisor.call("awaitExit", task.id).then(
    () => new MusterError("Conflict", "the task ended while the command ran"),
    (error: Error) => error,
  );
  return attend(order, options, taskEnd);
}

async function surroundingsOf(supervisor: Connection, { id }: TaskRef): Promise<Surroundings> {
  const surroundings = await supervisor.call("surroundings", id);
  if (!surroundings) throw new MusterError("Conflict", "the task is not running");
  return surroundings;
}

async function attend(order: Order, { input, output, signal }: ExecOptions, taskEnd: Promise<Error>): Promise<number> {
  signal.throwIfAborted();
  const attendant = spawn("/bin/sh", ["-c", WITH_PIPES, "sh", process.execPath, SCRIPT], {
    cwd: "/",
    env: basicEnvironment(),
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  await once(attendant, "spawn");
  const control = attendant.stdio[CONTROL_FD] as Duplex;
  const streams = [attendant.stdin, attendant.stdout, attendant.stderr, control];
  // A command need not read its input, and any other error shows as a missing result.
  for (const stream of streams) stream.on("error", () => {});
  const hangUp = (): void => {
    for (const stream of streams) stream.destroy();
  };
  signal.addEventListener("abort", hangUp);
  let whyStopped: Error | undefined;
  try {
    signal.throwIfAborted();
    instruct(control, order);
    void taskEnd.then((why) => {
      whyStopped = why;
      instruct(control, { stop: true });
    });
    feed(input, attendant.stdin, control).catch(hangUp);
    const copy = async (name: OutputStream): Promise<void> => {
      for await (const data of attendant[name]) await output(name, data);
    };
    // The pipeline lasts until its input is closed.
    const exited = exitCodeFrom(control).finally(() => attendant.stdin.destroy());
    const [exitCode] = await Promise.all([exited, copy("stdout"), copy("stderr")]);
    return exitCode;
  } catch (error) {
    signal.throwIfAborted();
    throw whyStopped ?? error;
  } finally {
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}

async function feed(input: ExecOptions["input"], stdin: Writable, control: Writable): Promise<void> {
  for await (const item of input) {
    if (control.destroyed) return;
    if (item instanceof Uint8Array) await new Promise((written) => stdin.write(item, written));
    else instruct(control, item);
  }
  stdin.end();
}

function instruct(control: Writable, instruction: Instruction): void {
  control.write(`${JSON.stringify(instruction)}\n`);
}

async function exitCodeFrom(control: Readable): Promise<number> {
  let text = "";
  for await (const piece of control.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    text += piece;
    if (text.includes("\n")) break;
  }
  const result = parseLine<Result>(text.split("\n")[0] ?? "") ?? { error: "its attendant died" };
  if ("error" in result) throw new Error(result.error);
  return result.exitCode;
}
