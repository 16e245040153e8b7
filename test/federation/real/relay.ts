import { once } from "node:events";
import { WebSocket, WebSocketServer } from "ws";
import { stepOf } from "../network.ts";

/** Stands between a real member and its host, and can stop at one step of the protocol. */
export class Relay {
  #isCut = false;
  #trap: { step: string; delivers: boolean; spring: () => void } | undefined;
  readonly #sockets = new Set<WebSocket>();

  private constructor(
    private readonly server: WebSocketServer,
    target: string,
  ) {
    server.on("connection", (member, { url }) => {
      if (this.#isCut) return member.terminate();
      const host = new WebSocket(`${target.replace("http", "ws")}${url}`);
      member.pause();
      host.on("open", () => member.resume());
      this.#pipe(member, host);
      this.#pipe(host, member);
    });
  }

  static async start(target: string) {
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    await once(server, "listening");
    return new Relay(server, target);
  }

  get url() {
    return `http://127.0.0.1:${this.server.address().port}`;
  }

  /** Resolves when the message of that step has come. It is the last to pass, or the first not to. */
  cutAt(step: string, { delivers }: { delivers: boolean }) {
    return new Promise<void>((spring) => {
      this.#trap = { step, delivers, spring };
    });
  }

  /** Until this, both ends believe in the connection that was cut. */
  hangUp() {
    for (const socket of this.#sockets) socket.terminate();
  }

  mend() {
    this.hangUp();
    this.#isCut = false;
  }

  stop() {
    this.hangUp();
    this.server.close();
  }

  #pipe(from: WebSocket, to: WebSocket) {
    this.#sockets.add(from);
    from.on("error", () => {});
    from.on("close", () => {
      this.#sockets.delete(from);
      to.terminate();
    });
    from.on("message", (data) => {
      if (this.#isCut || to.readyState !== WebSocket.OPEN) return;
      const trap = stepOf(JSON.parse(`${data}`)) === this.#trap?.step ? this.#trap : undefined;
      if (!trap || trap.delivers) to.send(`${data}`);
      if (!trap) return;
      this.#isCut = true;
      this.#trap = undefined;
      trap.spring();
    });
  }
}
