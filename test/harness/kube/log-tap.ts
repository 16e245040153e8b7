import { once } from "node:events";
import { connect, createSecureServer, type Http2Session } from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import { Transform } from "node:stream";
import type { ControlPlane, KubeconfigParts } from "./control-plane.ts";

const TIMESTAMPS = /^\d{4}-\d\d-\d\dT\S+ /gm;
const SLOW_BYTES_PER_MS = 200;

/** A relay to the API server that records the logs which pass, so a test can tell a kubelet's losses from its client's. */
export class LogTap {
  /** While this is set, the logs that are followed only trickle, which holds the kubelet up. */
  isSlow = false;
  readonly #server;
  readonly #sockets = new Set<Socket>();
  readonly #streams: Buffer[][] = [];

  private constructor(private readonly plane: ControlPlane) {
    const { cert, key } = plane.authority.server("IP:127.0.0.1");
    this.#server = createSecureServer({ cert, key, noDelay: true });
    this.#server.on("connection", (socket) => this.#sockets.add(socket));
    this.#server.on("session", (client) => this.#relay(client));
  }

  static async start(plane: ControlPlane): Promise<LogTap> {
    const tap = new LogTap(plane);
    await once(tap.#server.listen(0, "127.0.0.1"), "listening");
    plane.onStop(() => tap.stop());
    return tap;
  }

  /** The text that each request for a log has been sent, without timestamps. */
  get served(): string[] {
    return this.#streams.map((chunks) => Buffer.concat(chunks).toString().replace(TIMESTAMPS, ""));
  }

  /** The path of a kubeconfig that leads through the tap. */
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
      const request = upstream.request(headers, { endStream: asked.endAfterHeaders });
      request.on("error", (error) => asked.destroy(error));
      asked.on("error", () => {}).on("close", () => request.destroy());
      if (!asked.endAfterHeaders) asked.pipe(request);
      request.on("response", (response) => {
        if (asked.destroyed) return;
        asked.respond(response);
        if (!headers[":path"].includes("/log?")) return void request.pipe(asked);
        request.pipe(this.#record(headers[":path"].includes("follow=true"))).pipe(asked);
      });
    });
  }

  #record(isFollowed: boolean): Transform {
    const chunks = [];
    this.#streams.push(chunks);
    return new Transform({
      transform: (chunk, _, pass) => {
        chunks.push(chunk);
        if (isFollowed && this.isSlow) setTimeout(pass, chunk.length / SLOW_BYTES_PER_MS, null, chunk);
        else pass(null, chunk);
      },
    });
  }
}
