import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Duplex, Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { MusterError } from "../../../model/errors.ts";
import { type OutputStream, printStartError } from "../../../model/exec.ts";
import type { ExecOptions, TaskRef } from "../../contract.ts";
import type { SupervisorConnection } from "../connection.ts";
import { basicEnvironment } from "../launch.ts";
import { findObstacle } from "../obstacle.ts";
import { parseLine } from "../protocol.ts";
import {
  CONTROL_FD,
  type ExecCommand,
  type ShimInstruction,
  type ShimResult,
  type TaskEnvironment,
} from "./protocol.ts";

/** In a build, this file is beside the exec shim. Run from source, it uses the last build. */
const SCRIPT = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../../../dist/exec-shim.js" : "exec-shim.js", import.meta.url),
);

/**
 * Puts a real pipe on each stream. Node's own are sockets, on which opening /dev/stdin or /dev/stderr fails. The whole
 * pipeline has the shim's channel open, so an empty line tells of the shim's death.
 */
const WITH_PIPES = `PATH=/usr/bin:/bin:$PATH
  cat | { { "$@"; echo >&${CONTROL_FD}; } 2>&1 >&4 4>&- | cat >&2; } 4>&1 | cat`;

/** Runs a command in a task's directory and environment, for no longer than the task's main process runs. */
export async function execBeside(
  supervisor: SupervisorConnection,
  task: TaskRef,
  options: ExecOptions,
): Promise<number> {
  const { command, terminal } = options;
  const exec = { ...(await environmentOf(supervisor, task)), command, terminal };
  const obstacle = await findObstacle(exec);
  if (obstacle) {
    await printStartError(options, obstacle.message);
    return obstacle.exitCode;
  }
  const taskEnd = supervisor.call("awaitExit", task.id).then(
    () => new MusterError("Conflict", "the task ended while the command ran"),
    (error: Error) => error,
  );
  return runThroughShim(exec, options, taskEnd);
}

async function environmentOf(supervisor: SupervisorConnection, { id }: TaskRef): Promise<TaskEnvironment> {
  const environment = await supervisor.call("surroundings", id);
  if (!environment) throw new MusterError("Conflict", "the task is not running");
  return environment;
}

async function runThroughShim(
  exec: ExecCommand,
  { input, output, signal }: ExecOptions,
  taskEnd: Promise<Error>,
): Promise<number> {
  signal.throwIfAborted();
  const shim = spawn("/bin/sh", ["-c", WITH_PIPES, "sh", process.execPath, SCRIPT], {
    cwd: "/",
    env: basicEnvironment(),
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  await once(shim, "spawn");
  const control = shim.stdio[CONTROL_FD] as Duplex;
  const streams = [shim.stdin, shim.stdout, shim.stderr, control];
  // A command need not read its input, and any other error shows as a missing result.
  for (const stream of streams) stream.on("error", () => {});
  const hangUp = (): void => {
    for (const stream of streams) stream.destroy();
  };
  signal.addEventListener("abort", hangUp);
  let whyStopped: Error | undefined;
  try {
    signal.throwIfAborted();
    instruct(control, exec);
    void taskEnd.then((why) => {
      whyStopped = why;
      instruct(control, { stop: true });
    });
    feed(input, shim.stdin, control).catch(hangUp);
    const copy = async (name: OutputStream): Promise<void> => {
      for await (const data of shim[name]) await output(name, data);
    };
    // The pipeline lasts until its input is closed.
    const exited = exitCodeFrom(control).finally(() => shim.stdin.destroy());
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

function instruct(control: Writable, instruction: ShimInstruction): void {
  control.write(`${JSON.stringify(instruction)}\n`);
}

async function exitCodeFrom(control: Readable): Promise<number> {
  let text = "";
  for await (const piece of control.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    text += piece;
    if (text.includes("\n")) break;
  }
  const result = parseLine<ShimResult>(text.split("\n")[0] ?? "") ?? { error: "its attendant died" };
  if ("error" in result) throw new Error(result.error);
  return result.exitCode;
}
