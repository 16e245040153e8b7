import { once } from "node:events";
import { connect, createSecureServer, type Http2Session, type IncomingHttpHeaders } from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import type { Transform } from "node:stream";
import type { ControlPlane, KubeconfigParts } from "./control-plane.ts";

/** A relay to the API server, which passes some answers through a stream of its own. */
export abstract class Relay {
  readonly #server;
  readonly #sockets = new Set<Socket>();
  readonly #open = new Set<IncomingHttpHeaders>();

  constructor(private readonly plane: ControlPlane) {
    const { cert, key } = plane.authority.server("IP:127.0.0.1");
    this.#server = createSecureServer({ cert, key, noDelay: true });
    this.#server.on("connection", (socket) => this.#sockets.add(socket));
    this.#server.on("session", (client) => this.#relay(client));
  }

  static async start<Kind extends Relay>(this: new (plane: ControlPlane) => Kind, plane: ControlPlane): Promise<Kind> {
    const relay = new this(plane);
    await once(relay.#server.listen(0, "127.0.0.1"), "listening");
    plane.onStop(() => relay.stop());
    return relay;
  }

  /** The paths of the requests that have not ended. */
  get openPaths(): string[] {
    return Array.from(this.#open, (headers) => headers[":path"]);
  }

  protected route(path: string): string {
    return path;
  }

  protected abstract through(path: string): Transform | undefined;

  /** The path of a kubeconfig that leads through the relay. */
  writeKubeconfig(parts: KubeconfigParts = {}): string {
    const server = `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this.plane.writeKubeconfig({ ...parts, cluster: { server } });
  }

  async stop(): Promise<void> {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #relay(client: Http2Session): void {
    const upstream = connect(this.plane.url, { ca: this.plane.authority.root.cert });
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.destroy());
    client.on("stream", (asked, headers) => {
      this.#open.add(headers);
      asked.on("close", () => this.#open.delete(headers));
      const request = upstream.request(
        { ...headers, ":path": this.route(headers[":path"]), "accept-encoding": "identity" },
        { endStream: asked.endAfterHeaders },
      );
      request.on("error", (error) => asked.destroy(error));
      asked.on("error", () => {}).on("close", () => request.destroy());
      if (!asked.endAfterHeaders) asked.pipe(request);
      request.on("response", (response) => {
        if (asked.destroyed) return;
        const transform = this.through(headers[":path"]);
        asked.respond(transform ? { ...response, "content-length": undefined } : response);
        (transform ? request.pipe(transform) : request).pipe(asked);
      });
    });
  }
}
