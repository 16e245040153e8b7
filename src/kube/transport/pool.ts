import type { KubeIdentity } from "../credentials/credentials.ts";
import { Http2Connection, type Http2ConnectionOptions } from "./connection.ts";

/** Keeps as few connections as will carry the streams of one sort of traffic. */
export class ConnectionPool {
  readonly #connections = new Set<Http2Connection>();

  constructor(private readonly options: Http2ConnectionOptions) {}

  /** Returns a connection with a slot acquired, which the caller must release. It may not be ready yet. */
  acquire(identity: KubeIdentity): Http2Connection {
    for (const connection of this.#connections) {
      // A client certificate is presented only when connecting, so a new one needs a new connection.
      if (connection.identity.cert !== identity.cert) connection.retire();
      else if (connection.acquire()) return connection;
    }
    const connection: Http2Connection = new Http2Connection(this.options, identity, () =>
      this.#connections.delete(connection),
    );
    this.#connections.add(connection);
    connection.acquire();
    return connection;
  }

  close(): void {
    for (const connection of this.#connections) connection.end("the client was closed");
  }
}
