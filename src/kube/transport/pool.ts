import type { Identity } from "../credentials/credentials.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";

/** As few connections as will carry the streams of one sort of traffic. */
export class Pool {
  readonly #connections = new Set<Connection>();

  constructor(private readonly options: ConnectionOptions) {}

  /** A connection with a place reserved, which the caller must release. It may not be ready yet. */
  reserve(identity: Identity): Connection {
    for (const connection of this.#connections) {
      // A certificate is shown once, when connecting.
      if (connection.identity.cert !== identity.cert) connection.retire();
      else if (connection.reserve()) return connection;
    }
    const connection: Connection = new Connection(this.options, identity, () => this.#connections.delete(connection));
    this.#connections.add(connection);
    connection.reserve();
    return connection;
  }

  close(): void {
    for (const connection of this.#connections) connection.end("the client was closed");
  }
}
