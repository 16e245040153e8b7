import { once } from "node:events";
import { connect } from "node:net";
import { MusterError } from "../../model/errors.ts";
import type { PortOptions } from "../contract.ts";

/** Local tasks share the machine's network, so a task's port is that port of loopback. */
export async function connectToPort({ port, input, output, signal }: PortOptions): Promise<void> {
  const socket = connect({ host: "localhost", port, autoSelectFamily: true, noDelay: true, signal });
  await once(socket, "connect").catch(() => {
    signal.throwIfAborted();
    throw new MusterError("Conflict", `nothing listens on port ${port}`);
  });
  const feed = async (): Promise<void> => {
    for await (const data of input) await new Promise((written) => socket.write(data, written));
    socket.end();
  };
  feed().catch((error: Error) => socket.destroy(error));
  for await (const data of socket) await output(data);
}
