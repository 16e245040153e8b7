import type { Socket } from "node:net";
import type { Observation } from "../contract.ts";
import {
  type Operations,
  PROTOCOL_VERSION,
  receive,
  type SupervisorMessage,
  send,
  sendNow,
  type TaskObservation,
} from "./protocol.ts";

type Hello = Extract<SupervisorMessage, { type: "hello" }>;
type Answer<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>;

interface Call {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

const LOST = "the connection to the supervisor was lost";

/** The server's end of the socket to a supervisor. A lost connection is never reopened. */
export class SupervisorConnection {
  /** A supervisor outlives an upgrade, so it may be from before there were any. */
  hasStandbys = false;
  readonly #socket: Socket;
  readonly #calls = new Map<number, Call>();
  readonly #hello: Promise<Hello | undefined>;
  #lastCall = 0;
  #report: ((observation: Observation) => void) | undefined;

  /** Returns undefined if the supervisor left, or stayed silent, before it said hello. */
  static async open(socket: Socket, timeoutMs: number, signal: AbortSignal): Promise<SupervisorConnection | undefined> {
    if (socket.destroyed) return undefined;
    const connection = new SupervisorConnection(socket);
    const hangUp = (): void => void socket.destroy();
    const timer = setTimeout(hangUp, signal.aborted ? 0 : timeoutMs);
    signal.addEventListener("abort", hangUp);
    const hello = await connection.#hello;
    clearTimeout(timer);
    signal.removeEventListener("abort", hangUp);
    if (!hello || signal.aborted) return void hangUp();
    connection.hasStandbys = hello.hasStandbys ?? false;
    if (hello.version === PROTOCOL_VERSION) return connection;
    hangUp();
    throw new Error(
      `the supervisor (pid ${hello.pid}) is from another version of Muster: it speaks protocol ${hello.version}, ` +
        `not ${PROTOCOL_VERSION}. It is replaced once its tasks have ended; "kill ${hello.pid}" stops them now`,
    );
  }

  private constructor(socket: Socket) {
    this.#socket = socket;
    this.#hello = new Promise((resolve) => {
      receive<SupervisorMessage>(socket, (message) => {
        if (message.type === "hello") resolve(message);
        else if (message.type === "answer") this.#settle(message);
        else if (message.type === "reports") for (const each of message.reports) this.#report?.(each);
        else this.#report?.(message);
      });
      // Every error is followed by a close.
      socket.on("error", () => {});
      socket.on("close", () => {
        resolve(undefined);
        for (const call of this.#calls.values()) call.reject(new Error(LOST));
        this.#calls.clear();
        this.#report?.({ type: "unreachable", message: LOST });
      });
    });
  }

  async watch(report: (observation: Observation | TaskObservation) => void): Promise<void> {
    this.#report = report;
    await this.call("watch");
  }

  call<Name extends keyof Operations>(operation: Name, ...args: Parameters<Operations[Name]>): Promise<Answer<Name>> {
    return new Promise((resolve, reject) => {
      if (!this.#socket.writable) return reject(new Error(LOST));
      const call = ++this.#lastCall;
      this.#calls.set(call, { resolve, reject });
      send(this.#socket, { call, operation, args });
    });
  }

  /** Sends a request, and waits for no answer. */
  tell<Name extends keyof Operations>(operation: Name, ...args: Parameters<Operations[Name]>): void {
    send(this.#socket, { operation, args });
  }

  async close(): Promise<void> {
    this.#report = undefined;
    if (this.#socket.closed) return;
    const closed = new Promise((resolve) => this.#socket.once("close", resolve));
    // This sends what was written in this tick, without waiting for a supervisor that may be stuck.
    sendNow(this.#socket);
    this.#socket.destroy();
    await closed;
  }

  #settle({ call, value, error }: Extract<SupervisorMessage, { type: "answer" }>): void {
    const waiting = this.#calls.get(call);
    this.#calls.delete(call);
    if (error === undefined) waiting?.resolve(value);
    else waiting?.reject(new Error(error));
  }
}
