import { constants, openSync, readSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type IPty, spawn } from "@lydell/node-pty";
import type { Terminal } from "../../../model/exec.ts";
import { codeOf } from "../../../runtime/system-error.ts";
import type { ExecCommand, StartedCommand } from "./protocol.ts";

const UNSENT_BYTES = 64 * 1024;
/** This is more than any system's terminal can hold. */
const LAST_BYTES = 1024 * 1024;
const RETRY_MS = 10;

/** The members that node-pty has on Unix, and leaves out of its types. */
interface UnixPty extends IPty {
  readonly fd: number;
  readonly ptsName: string;
  setEncoding(encoding: BufferEncoding): void;
}

/** Starts the command on a new terminal, which is joined to this process's standard input and output. */
export function startOnTerminal(exec: ExecCommand, { columns, rows, term = "xterm" }: Terminal): StartedCommand {
  const [program = "", ...args] = exec.command;
  // These variables would override the terminal's own size.
  const { COLUMNS: _, LINES: __, ...env } = exec.env;
  const pty = spawn(program, args, { cwd: exec.workingDir, env, name: term, cols: columns, rows }) as UnixPty;
  // Once nobody has the terminal open, Node takes a short read for its end, and the last output would be lost.
  openSync(pty.ptsName, constants.O_RDWR | constants.O_NOCTTY);
  passOutput(pty);
  // Passing input fails only when the terminal has gone.
  passInput(pty).catch(() => {});
  return {
    pid: pty.pid,
    exitCode: new Promise((resolve) => pty.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode))),
    resize: (size) => pty.resize(size.columns, size.rows),
  };
}

function passOutput(pty: UnixPty): void {
  let mostBytes = UNSENT_BYTES;
  // The terminal was made for UTF-8, so that it erases whole characters. This encoding keeps every byte.
  pty.setEncoding("latin1");
  pty.onData((text) => {
    process.stdout.write(Buffer.from(text, "latin1"));
    if (process.stdout.writableLength > mostBytes) pty.pause();
  });
  process.stdout.on("drain", () => pty.resume()).on("error", () => {});
  // The package closes the terminal soon after the command's exit, whether or not it has been read.
  process.on("SIGCHLD", () => {
    mostBytes = process.stdout.writableLength + LAST_BYTES;
    pty.resume();
    // The rest must come after what the package had read already.
    process.nextTick(passRest, pty);
  });
}

function passRest({ fd }: UnixPty): void {
  const rest = Buffer.allocUnsafe(LAST_BYTES);
  let length = 0;
  try {
    for (let more = 1; more > 0; length += more) more = readSync(fd, rest, length, rest.length - length, null);
  } catch {
    // The terminal is empty, or closed.
  }
  process.stdout.write(rest.subarray(0, length));
}

/** The package's own `write` spins while the terminal is full, and meanwhile reads none of the output that blocks it. */
async function passInput({ fd }: UnixPty): Promise<void> {
  for await (const data of process.stdin as AsyncIterable<Buffer>) {
    for (let at = 0; at < data.length; ) {
      try {
        at += writeSync(fd, data, at);
      } catch (error) {
        if (codeOf(error) !== "EAGAIN") throw error;
        await sleep(RETRY_MS);
      }
    }
  }
}
