import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** An address on loopback that can be pointed at another port, as a database's name is at a failover. */
export class TcpRelay {
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #targets = new Map<Socket, number>();
  /** How much its clients have sent. */
  bytesSent = 0;

  /** A new `target` holds only for connections that are made from then on. */
  private constructor(public target: number) {}

  /** It stops when the running test ends. */
  static async start(target: number): Promise<TcpRelay> {
    const relay = new TcpRelay(target);
    await once(relay.#server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => {
      relay.#server.close();
      relay.cut();
    });
    return relay;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  cut(): void {
    for (const client of this.#targets.keys()) client.destroy();
  }

  connectionsTo(port: number): number {
    return [...this.#targets.values()].filter((target) => target === port).length;
  }

  #accept(client: Socket): void {
    const server = connect({ host: "127.0.0.1", port: this.target, noDelay: true });
    this.#targets.set(client, this.target);
    server.on("error", () => client.destroy());
    client.on("error", () => {});
    client.on("close", () => {
      this.#targets.delete(client);
      server.destroy();
    });
    client.on("data", ({ length }) => (this.bytesSent += length));
    client.pipe(server).pipe(client);
  }
}
