import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { LOOPBACK } from "./probe.ts";

/** One port of a swarm's service. It passes each connection to the next ready member in turn. */
export class ServicePort {
  readonly #server: Server;
  readonly #sockets = new Set<Socket>();
  #turn = 0;

  private constructor(private readonly targets: () => readonly number[]) {
    this.#server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      const ports = this.targets();
      const first = this.#turn++ % Math.max(ports.length, 1);
      this.#pass(this.#track(client), [...ports.slice(first), ...ports.slice(0, first)]);
    });
  }

  /** `targets` gives the ports of the members that are ready. */
  static async open(port: number, targets: () => readonly number[]): Promise<ServicePort> {
    const service = new ServicePort(targets);
    await once(service.#server.listen(port, LOOPBACK), "listening");
    // Failing to accept one connection is no reason to stop.
    service.#server.on("error", () => {});
    return service;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    for (const socket of this.#sockets) socket.destroy();
    await closed;
  }

  /** A member may have died since its last probe. Nothing has been sent yet, so another can be tried. */
  #pass(client: Socket, [port, ...others]: readonly number[]): void {
    if (port === undefined || client.destroyed) return void client.destroy();
    const member = this.#track(connect({ host: LOOPBACK, port, allowHalfOpen: true, noDelay: true }));
    const tryNext = (): void => this.#pass(client, others);
    member.once("error", tryNext).once("connect", () => {
      if (client.destroyed) return void member.destroy();
      member.off("error", tryNext).on("error", () => client.destroy());
      client.on("error", () => member.destroy());
      client.pipe(member).pipe(client);
    });
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }
}
