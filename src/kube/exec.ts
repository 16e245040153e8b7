// The API server's protocol for a command in a container. Each message is binary, and starts with its channel.
import type { Wire } from "../runtime/wire.ts";
import { errorFromStatus, localError } from "./errors.ts";
import type { KubeStatus } from "./objects/meta.ts";

/** The first version of the protocol that can close standard input. Kubernetes enables it by default since 1.30. */
export const EXEC_PROTOCOL = "v5.channel.k8s.io";

const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 } as const;

interface Size {
  readonly columns: number;
  readonly rows: number;
}

export interface PodExecOptions {
  readonly command: readonly string[];
  readonly container?: string;
  readonly terminal?: Size;
  /** Standard input, and the terminal's new sizes. */
  readonly input: AsyncIterable<Uint8Array | Size> | Iterable<Uint8Array | Size>;
  output(stream: "stdout" | "stderr", data: Uint8Array): Promise<void> | void;
  readonly signal?: AbortSignal;
}

/** Feeds the command that the connection has started, and answers with its exit code. */
export async function execOverWebSocket(wire: Wire, options: PodExecOptions): Promise<number> {
  feed(wire, options).catch(() => wire.hangUp());
  for (let message = await wire.receive(); message !== undefined; message = await wire.receive()) {
    // The server begins with an empty message.
    if (typeof message === "string" || message.length < 2) continue;
    const data = message.subarray(1);
    if (message[0] === CHANNEL.status) return exitCodeIn(JSON.parse(`${data}`));
    if (message[0] === CHANNEL.stdout) await options.output("stdout", data);
    if (message[0] === CHANNEL.stderr) await options.output("stderr", data);
  }
  throw localError("Unreachable", "the connection to the container was lost");
}

async function feed(wire: Wire, { terminal, input }: PodExecOptions): Promise<void> {
  const send = (channel: number, data: Uint8Array): Promise<void> =>
    wire.send(Buffer.concat([Buffer.of(channel), data]));
  const resize = ({ columns, rows }: Size): Promise<void> =>
    send(CHANNEL.resize, Buffer.from(JSON.stringify({ Width: columns, Height: rows })));
  if (terminal) await resize(terminal);
  for await (const item of input) {
    if (!wire.isOpen) return;
    if (item instanceof Uint8Array) await send(CHANNEL.stdin, item);
    // With no terminal nothing reads the resize channel, and a write to it would stop the server reading the others.
    else if (terminal) await resize(item);
  }
  if (!terminal) await send(CHANNEL.close, Buffer.of(CHANNEL.stdin));
}

function exitCodeIn(status: KubeStatus & { readonly status?: string }): number {
  if (status.status === "Success") return 0;
  const cause = status.details?.causes?.find(({ reason }) => reason === "ExitCode");
  if (status.reason === "NonZeroExitCode" && cause) return Number(cause.message);
  throw errorFromStatus(status);
}
