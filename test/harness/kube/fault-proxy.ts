import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { ControlPlane, KubeconfigParts } from "./control-plane.ts";

/** A network between a client and the API server that can be made to fail. TLS passes through it untouched. */
export class FaultProxy {
  /** How many connections were ever made to it. */
  accepted = 0;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  /** Each client's socket, and what silences it. */
  readonly #links = new Map<Socket, () => void>();
  #mode: "pass" | "cut" | "black-hole" = "pass";

  private constructor(private readonly plane: ControlPlane) {}

  static async start(plane: ControlPlane): Promise<FaultProxy> {
    const proxy = new FaultProxy(plane);
    await once(proxy.#server.listen(0, "127.0.0.1"), "listening");
    plane.onStop(() => proxy.stop());
    return proxy;
  }

  get url(): string {
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** How many connections clients hold now. */
  get open(): number {
    return this.#links.size;
  }

  /** The path of a kubeconfig that leads through the proxy. */
  writeKubeconfig(parts: KubeconfigParts = {}): string {
    return this.plane.writeKubeconfig({ ...parts, cluster: { ...parts.cluster, server: this.url } });
  }

  /** Resets every connection, and each new one until `heal`. */
  cut(): void {
    this.#mode = "cut";
    for (const socket of this.#links.keys()) socket.resetAndDestroy();
  }

  /** Drops every byte and closes nothing. A connection that it has touched stays silent for good. */
  blackHole(): void {
    this.#mode = "black-hole";
    for (const silence of this.#links.values()) silence();
  }

  /** New connections work again. */
  heal(): void {
    this.#mode = "pass";
  }

  async stop(): Promise<void> {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(client: Socket): void {
    this.accepted++;
    client.on("error", () => {}).on("close", () => this.#links.delete(client));
    if (this.#mode === "cut") client.resetAndDestroy();
    else if (this.#mode === "black-hole") this.#links.set(client.resume(), () => {});
    else this.#links.set(client, this.#forward(client));
  }

  #forward(client: Socket): () => void {
    const server = connect({ host: "127.0.0.1", port: this.plane.port, noDelay: true });
    const reset = (): void => void client.resetAndDestroy();
    server.on("error", reset);
    client.on("close", () => server.destroy());
    client.pipe(server).pipe(client);
    return () => {
      server.off("error", reset).on("error", () => {});
      server.unpipe(client).resume();
      client.unpipe(server).resume();
    };
  }
}
