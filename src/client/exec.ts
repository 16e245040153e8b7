import { MusterError, messageOf } from "../model/errors.ts";
import {
  CHANNELS,
  type ClientMessage,
  type ExecOutcome,
  type ExecRequest,
  type ExecStreams,
  framesOf,
  type PortRequest,
} from "../model/exec.ts";
import type { Wire } from "../runtime/wire.ts";

/** Starts the command, feeds it, and answers with its exit code. */
export async function execOverWebSocket(wire: Wire, request: ExecRequest): Promise<number> {
  const { command, terminal, input = [], output, signal } = request;
  let inputFailure: unknown;
  try {
    await tell(wire, { type: "start", command, terminal });
    feed(wire, input).catch((error: unknown) => {
      inputFailure = error;
      wire.hangUp();
    });
    for (let message = await wire.receive(); message !== undefined; message = await wire.receive()) {
      if (typeof message === "string") return exitCodeIn(JSON.parse(message));
      await output?.(message[0] === CHANNELS.stderr ? "stderr" : "stdout", message.subarray(1));
    }
  } finally {
    wire.hangUp();
  }
  signal?.throwIfAborted();
  const why = messageOf(wire.closed.reason ?? "the connection was lost");
  throw inputFailure ?? new MusterError("Unavailable", `the command was cut off: ${why}`);
}

export async function forwardOverWebSocket(wire: Wire, { streams, signal }: PortRequest): Promise<void> {
  if (!streams) return wire.hangUp();
  await execOverWebSocket(wire, { input: streams.input, output: (_, data) => streams.output(data), signal });
}

async function feed(wire: Wire, input: ExecStreams["input"]): Promise<void> {
  for await (const item of input) {
    if (item instanceof Uint8Array) for (const frame of framesOf(CHANNELS.stdin, item)) await wire.send(frame);
    else await tell(wire, { type: "resize", columns: item.columns, rows: item.rows });
    if (!wire.isOpen) return;
  }
  await tell(wire, { type: "end" });
}

function tell(wire: Wire, message: ClientMessage): Promise<void> {
  return wire.send(JSON.stringify(message));
}

function exitCodeIn(outcome: ExecOutcome): number {
  if (outcome.type === "error") throw new MusterError(outcome.code, outcome.detail);
  return outcome.exitCode;
}
