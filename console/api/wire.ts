// The build puts this in the place of src/runtime/wire.ts, which needs Node. So the client's `exec` works in a page.
import type { execOverWebSocket } from "../../src/client/exec.ts";
import { SESSION_KEY } from "../../src/model/session.ts";
import { sessionKey } from "./session-key.ts";

type Needed = Pick<Parameters<typeof execOverWebSocket>[0], "closed" | "isOpen" | "send" | "hangUp">;

export class Wire implements Needed {
  readonly closed: AbortSignal;
  readonly #messages: ReadableStreamDefaultReader<string | Uint8Array>;

  static dial(url: URL, { signal }: { signal?: AbortSignal }): Promise<Wire> {
    const socket = new WebSocket(url.href.replace(/^http/, "ws"), ["muster", SESSION_KEY.protocol + sessionKey.get()]);
    signal?.addEventListener("abort", () => socket.close());
    return new Promise((resolve, reject) => {
      socket.onopen = () => resolve(new Wire(socket));
      // A browser hides the server's reason from the page.
      socket.onerror = () => reject(new Error("the connection was refused"));
    });
  }

  private constructor(private readonly socket: WebSocket) {
    const closing = new AbortController();
    this.closed = closing.signal;
    socket.binaryType = "arraybuffer";
    this.#messages = new ReadableStream<string | Uint8Array>({
      start(messages) {
        socket.onmessage = ({ data }) => messages.enqueue(typeof data === "string" ? data : new Uint8Array(data));
        socket.onclose = ({ reason }) => {
          closing.abort(new Error(reason || "the connection was lost"));
          messages.close();
        };
      },
    }).getReader();
  }

  get isOpen(): boolean {
    return this.socket.readyState === WebSocket.OPEN;
  }

  async receive(): Promise<string | Uint8Array | undefined> {
    return (await this.#messages.read()).value;
  }

  async send(message: string | Uint8Array): Promise<void> {
    if (this.isOpen) this.socket.send(typeof message === "string" ? message : message.slice());
  }

  hangUp(): void {
    this.socket.close();
  }
}
