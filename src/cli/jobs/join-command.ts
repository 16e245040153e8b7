import { PassThrough } from "node:stream";
import type { MusterClient } from "../../client/client.ts";
import type { ExecRequest, TerminalSize } from "../../model/exec.ts";
import { write } from "../output/terminal.ts";
import { RawTerminal } from "./raw-terminal.ts";

/** A command that ends with this code had no chance to tidy the screen. */
const KILLED = 137;

export interface JoinOptions extends Pick<ExecRequest, "command" | "task" | "container" | "attach"> {
  /** Whether to pass on standard input. */
  readonly stdin: boolean;
  /** Whether to give the command a terminal, if standard input is one. */
  readonly tty: boolean;
}

/** Joins this process's streams to a command in a task, and answers with its exit code. */
export async function joinCommand(client: MusterClient, job: string, options: JoinOptions): Promise<number> {
  const { stdin, tty, ...request } = options;
  const hasTerminal = tty && stdin && process.stdin.isTTY;
  let raw: RawTerminal | undefined;
  let exitCode: number | undefined;

  // Input is first read once the server has accepted. Until then Ctrl-C still ends this process.
  async function* keyboard(): AsyncGenerator<Uint8Array | TerminalSize> {
    raw = new RawTerminal();
    const keysAndSizes = new PassThrough({ objectMode: true });
    screen()?.on("resize", () => keysAndSizes.write(size()));
    // The terminal's size may have changed while the connection was made.
    yield size();
    yield* process.stdin.pipe(keysAndSizes, { end: false });
  }

  try {
    exitCode = await client.exec(job, {
      ...request,
      terminal: hasTerminal ? { ...size(), term: /^[\w.+-]{1,64}$/.exec(process.env.TERM ?? "")?.[0] } : undefined,
      input: hasTerminal ? keyboard() : stdin ? process.stdin : [],
      output: (stream, data) => write(process[stream], data),
    });
    return exitCode;
  } finally {
    raw?.restore(exitCode === undefined || exitCode === KILLED);
  }
}

function screen(): NodeJS.WriteStream | undefined {
  return [process.stdout, process.stderr].find(({ isTTY }) => isTTY);
}

function size(): TerminalSize {
  return { columns: screen()?.columns || 80, rows: screen()?.rows || 24 };
}
