import { createServer } from "node:net";

/** The range is below the ports that the system gives to outgoing connections, and below PyTorch's defaults. */
const FIRST = 20_000;
const COUNT = 9_000;

/** Hands out rendezvous ports in turn, so that one is not offered again before its gang has had time to start. */
export class Ports {
  readonly #users = new Map<number, number>();
  #turn = Math.floor(Math.random() * COUNT);

  /**
   * Notes that a running task was told this port, and may listen on it at any time. Returns a function that frees the
   * port.
   */
  markInUse(port: number): () => void {
    this.#users.set(port, (this.#users.get(port) ?? 0) + 1);
    return () => {
      const left = (this.#users.get(port) ?? 0) - 1;
      if (left > 0) this.#users.set(port, left);
      else this.#users.delete(port);
    };
  }

  async pick(): Promise<number> {
    for (let tries = 0; tries < COUNT; tries++) {
      this.#turn = (this.#turn + 1) % COUNT;
      const port = FIRST + this.#turn;
      if (!this.#users.has(port) && (await isFree(port))) return port;
    }
    throw new Error(`no port from ${FIRST} to ${FIRST + COUNT - 1} is free for the gang to meet on`);
  }
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer((socket) => socket.destroy()).on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });
}
