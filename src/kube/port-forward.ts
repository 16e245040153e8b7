// The API server's protocol for a connection to a port of a pod. Each message is binary, and starts with its channel.
import type { Wire } from "../runtime/wire.ts";
import { localError } from "./errors.ts";

export const PORT_FORWARD_PROTOCOL = "v4.channel.k8s.io";

const CHANNEL = { data: 0, error: 1 } as const;
/** Each channel begins with the port's number. */
const PORT_BYTES = 2;
/** The protocol cannot pass on the end of the input. After that, a pod that says nothing for this long is hung up on. */
const SILENCE_MS = 60_000;

export interface PortForwardOptions {
  readonly port: number;
  readonly input: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  output(data: Uint8Array): Promise<void> | void;
  readonly signal?: AbortSignal;
}

/** Resolves once the pod has closed the connection. */
export async function forwardOverWebSocket(wire: Wire, { input, output }: PortForwardOptions): Promise<void> {
  const feed = async (): Promise<void> => {
    for await (const data of input) {
      if (!wire.isOpen) return;
      await wire.send(Buffer.concat([Buffer.of(CHANNEL.data), data]));
    }
  };
  let silence: NodeJS.Timeout | undefined;
  const awaitSilence = (): void => {
    silence = setTimeout(() => wire.hangUp(), SILENCE_MS).unref();
  };
  feed().then(awaitSilence, () => wire.hangUp());
  const begun = new Set<number | undefined>();
  for (let message = await wire.receive(); message !== undefined; message = await wire.receive()) {
    if (typeof message === "string") continue;
    const [channel] = message;
    const data = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
    begun.add(channel);
    if (data.length === 0) continue;
    if (channel === CHANNEL.error) throw localError("Unreachable", `${data}`);
    await output(data);
    silence?.refresh();
  }
}
