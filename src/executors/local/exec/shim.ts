// The exec shim runs one exec's command, and kills whatever the command leaves behind. It is a process of its own so
// that it can do so when the server is killed, and so that the terminal's native code stays out of the server and the
// supervisor.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { messageOf } from "../../../model/errors.ts";
import { markChildren } from "../children/limit-mark.ts";
import { startChild } from "../children/start.ts";
import { ProcessFamilies } from "../supervisor/processes/families.ts";
import { EXEC_MARK_VARIABLE, ProcessFamily } from "../supervisor/processes/family.ts";
import { Sweeper } from "../supervisor/processes/sweeper.ts";
import { processTable } from "../supervisor/processes/system-table.ts";
import {
  CONTROL_FD,
  type ExecCommand,
  type ShimInstruction,
  type ShimResult,
  type StartedCommand,
} from "./protocol.ts";

/** The time between SIGHUP and SIGKILL is enough for a shell to save its history, and an editor its buffer. */
const HANGUP_GRACE_MS = 1_000;
/** When the command exits by itself, a `tee` behind it needs a moment to pass on the last output. */
const LINGER_MS = 250;

const control = new Socket({ fd: CONTROL_FD });
const hungUp = new Promise<undefined>((resolve) => {
  // Every error is followed by a close.
  control.on("error", () => {}).on("close", () => resolve(undefined));
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => resolve(undefined));
});
const stop = new AbortController();
const stopped = once(stop.signal, "abort").then(() => undefined);
let starting: Promise<StartedCommand> | undefined;

createInterface({ input: control })
  .on("error", () => {})
  .on("line", (line) => {
    const instruction: ShimInstruction = JSON.parse(line);
    if ("command" in instruction) void run(instruction).catch(failure).then(leave);
    else if ("stop" in instruction) stop.abort();
    else starting?.then(({ resize }) => resize?.(instruction)).catch(() => {});
  });

async function run(exec: ExecCommand): Promise<ShimResult> {
  const mark = randomUUID();
  markChildren(mark);
  starting = start({ ...exec, env: { ...exec.env, [EXEC_MARK_VARIABLE]: mark } });
  const { pid, exitCode } = await starting;
  const families = new ProcessFamilies(processTable);
  const family = ProcessFamily.ofChild({
    mark,
    leader: { pid, birth: processTable.birthOf(pid), boot: processTable.boot },
  });
  families.add(family);

  const code = await Promise.race([exitCode, hungUp, stopped]);
  family.killAtMs = performance.now() + (code === undefined ? HANGUP_GRACE_MS : LINGER_MS);
  await new Sweeper(families).clear(family, code === undefined ? "SIGHUP" : undefined);
  return code === undefined ? { error: "it was hung up on" } : { exitCode: code };
}

async function start(exec: ExecCommand): Promise<StartedCommand> {
  if (!exec.terminal) {
    const { pid, exit } = startChild(exec.command, exec, [0, 1, 2]);
    return { pid, exitCode: exit.then(({ code }) => code) };
  }
  return (await import("./pty.ts")).startOnTerminal(exec, exec.terminal);
}

function failure(error: unknown): ShimResult {
  return { error: messageOf(error) };
}

async function leave(result: ShimResult): Promise<void> {
  await new Promise((sent) => control.write(`${JSON.stringify(result)}\n`, sent));
  // A terminal's last output may still be waiting for its reader.
  await Promise.race([new Promise((flushed) => process.stdout.on("error", flushed).write("", flushed)), hungUp]);
  process.exit(0);
}
