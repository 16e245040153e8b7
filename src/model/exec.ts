// A command in a running task, and how it travels over a WebSocket. docs/api.md describes the same.
import type { ErrorCode } from "./errors.ts";

export interface TerminalSize {
  readonly columns: number;
  readonly rows: number;
}

export interface Terminal extends TerminalSize {
  /** The value of TERM, where the executor can set it. */
  readonly term?: string;
}

export type OutputStream = "stdout" | "stderr";

/** The input and output of a command. */
export interface ExecStreams {
  /** Present if the command is to have a terminal. All of its output is then `stdout`. */
  readonly terminal?: Terminal;
  /** Standard input, and the terminal's new sizes. Its end is the end of input, which a terminal ignores. */
  readonly input: AsyncIterable<Uint8Array | TerminalSize> | Iterable<Uint8Array | TerminalSize>;
  /** Takes the command's output. The command is held back until the returned promise has settled. */
  output(stream: OutputStream, data: Uint8Array): Promise<void> | void;
}

export interface ExecRequest extends Partial<ExecStreams> {
  /** The program and its arguments. Default: a shell. */
  readonly command?: readonly string[];
  /** The task, as `GROUP-INDEX`. The default is the first task that runs. */
  readonly task?: string;
  readonly container?: string;
  /** Runs an interactive job's own command, with which the job ends. */
  readonly attach?: boolean;
  readonly signal?: AbortSignal;
}

/** The two directions of a TCP connection to a task. */
export interface PortStreams {
  readonly input: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** The task is held back until the returned promise has settled. */
  output(data: Uint8Array): Promise<void> | void;
}

export interface PortRequest {
  readonly port: number;
  /** The task, as `GROUP-INDEX`. The default is the first task that runs. */
  readonly task?: string;
  /** Without these, the call only checks that a connection would be allowed. */
  readonly streams?: PortStreams;
  readonly signal?: AbortSignal;
}

/** The task's own shell, else bash, else sh. */
export const SHELL = [
  "/bin/sh",
  "-c",
  '[ -x "$SHELL" ] && exec "$SHELL"; command -v bash >/dev/null && exec bash; exec sh',
];

/** Prints why a program cannot be started, on the stream that a shell would use. */
export async function printStartError({ terminal, output }: ExecStreams, message: string): Promise<void> {
  const line = new TextEncoder().encode(`${message}${terminal ? "\r\n" : "\n"}`);
  await output(terminal ? "stdout" : "stderr", line);
}

/** A binary message is one of these bytes, and then the data. */
export const CHANNELS = { stdin: 0, stdout: 1, stderr: 2 } as const;

/** The client's text messages, as JSON. `start` is the first of all. */
export type ClientMessage =
  | { readonly type: "start"; readonly command?: readonly string[]; readonly terminal?: Terminal }
  | ({ readonly type: "resize" } & TerminalSize)
  | { readonly type: "end" };

/** The server's only text message, which follows all output. */
export type ExecOutcome =
  | { readonly type: "exit"; readonly exitCode: number }
  | { readonly type: "error"; readonly code: ErrorCode; readonly detail: string };

/** Either side hangs up after hearing nothing, not even a ping or a pong, for this long. */
export const IDLE_TIMEOUT_MS = 60_000;

const PIECE_BYTES = 64 * 1024;

/** The data as binary messages, small enough for any peer. */
export function* framesOf(channel: number, data: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < data.length; at += PIECE_BYTES) {
    const piece = data.subarray(at, at + PIECE_BYTES);
    const frame = new Uint8Array(1 + piece.length);
    frame[0] = channel;
    frame.set(piece, 1);
    yield frame;
  }
}
