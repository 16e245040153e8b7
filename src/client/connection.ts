import { type ErrorCode, type Issue, MusterError, messageOf } from "../model/errors.ts";
import { IDLE_TIMEOUT_MS } from "../model/exec.ts";
import type { Bytes } from "../model/files.ts";
import { sleep, systemClock } from "../runtime/clock.ts";
import type { UpgradeRefusal, Wire } from "../runtime/wire.ts";
import type { HttpResponse, Transport } from "./transport.ts";

export interface ApiCall {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  readonly path: readonly string[];
  readonly query?: object;
  readonly body?: unknown;
  /** Makes a body that is sent as it is, in place of JSON. */
  readonly upload?: () => Bytes;
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

const MOST_WAIT_MS = 60_000;

/** Sends requests to one server. Every failure is a MusterError; one of the network has the code Unavailable. */
export class HttpConnection {
  constructor(
    readonly url: string,
    private readonly token: string,
    private readonly transport: Transport,
  ) {}

  async json<Answer>(call: ApiCall): Promise<Answer> {
    const text = await this.#text(await this.#send(call), call);
    try {
      return JSON.parse(text);
    } catch {
      throw new MusterError("Internal", `${this.url} did not answer with JSON; is it a Muster server?`);
    }
  }

  /** Yields the answer as text, in pieces as they arrive. */
  async *stream(call: ApiCall): AsyncGenerator<string> {
    yield* this.#decode(await this.#send(call), call);
  }

  async *bytes(call: ApiCall): AsyncGenerator<Uint8Array> {
    yield* this.#body(await this.#send(call), call);
  }

  /** Opens a WebSocket, which needs Node. */
  async upgrade(call: ApiCall): Promise<Wire> {
    const { Wire } = await import("../runtime/wire.ts");
    const headers = { authorization: `Bearer ${this.token}` };
    const options = { headers, signal: call.signal, patienceMs: IDLE_TIMEOUT_MS, handshakeTimeout: IDLE_TIMEOUT_MS };
    return this.#retryIfRateLimited(call, () =>
      Wire.dial(this.#urlOf(call), { ...options, ca: this.transport.ca }).then((answer) =>
        answer instanceof Wire ? { answer } : answer,
      ),
    );
  }

  #urlOf({ path, query = {} }: ApiCall): URL {
    const url = new URL(`${this.url.replace(/\/+$/, "")}/v1/${path.map(segment).join("/")}`);
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    return url;
  }

  async #send(call: ApiCall): Promise<HttpResponse> {
    const { method, signal } = call;
    const url = this.#urlOf(call);
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const headers: Record<string, string> = { authorization: `Bearer ${this.token}`, ...call.headers };
    if (body !== undefined) headers["content-type"] = "application/json";
    return this.#retryIfRateLimited<HttpResponse>(call, async () => {
      const answer = await this.transport({ method, url, headers, body: call.upload?.() ?? body, signal });
      const { status, retryAfter } = answer;
      return status < 300
        ? { answer }
        : { status, retryAfter: retryAfter ?? undefined, body: await this.#text(answer, call) };
    });
  }

  /** A request that was over a rate limit has done nothing, so it is sent again when the server says. */
  async #retryIfRateLimited<Answer>(
    call: ApiCall,
    send: () => Promise<{ answer: Answer } | UpgradeRefusal>,
  ): Promise<Answer> {
    for (let waitedMs = 0; ; ) {
      const outcome = await send().catch((error: unknown) => {
        throw this.#broken(error, call);
      });
      if ("answer" in outcome) return outcome.answer;
      // The jitter keeps requests that were refused together from coming back together.
      const waitMs = Math.max(Number(outcome.retryAfter) || 1, 1) * (1000 + Math.random() * 250);
      waitedMs += waitMs;
      if (outcome.status !== 429 || waitedMs > MOST_WAIT_MS) throw this.#refusal(outcome.status, outcome.body);
      await sleep(systemClock, waitMs, call.signal);
      call.signal?.throwIfAborted();
    }
  }

  async *#decode(response: HttpResponse, call: ApiCall): AsyncGenerator<string> {
    const decoder = new TextDecoder();
    for await (const bytes of this.#body(response, call)) yield decoder.decode(bytes, { stream: true });
  }

  async *#body(response: HttpResponse, call: ApiCall): AsyncGenerator<Uint8Array> {
    try {
      yield* response.body;
    } catch (error) {
      throw this.#broken(error, call);
    }
  }

  async #text(response: HttpResponse, call: ApiCall): Promise<string> {
    let text = "";
    for await (const piece of this.#decode(response, call)) text += piece;
    return text;
  }

  #broken(error: unknown, { signal }: ApiCall): unknown {
    if (signal?.aborted) return signal.reason;
    if (error instanceof MusterError) return error;
    const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
    return new MusterError("Unavailable", `cannot reach ${this.url}: ${messageOf(cause)}`);
  }

  #refusal(status: number, text: string): MusterError {
    try {
      const { code, detail, issues }: { code?: ErrorCode; detail?: string; issues?: Issue[] } = JSON.parse(text);
      if (code !== undefined && detail !== undefined) return new MusterError(code, detail, issues);
    } catch {
      // The answer is not Muster's own. It may be a proxy's.
    }
    const code = status === 429 ? "RateLimited" : status >= 502 && status <= 504 ? "Unavailable" : "Internal";
    return new MusterError(code, `${this.url} answered with HTTP status ${status}`);
  }
}

function segment(name: string): string {
  // A URL would drop "", "." and "..", and the request would go to another route.
  if (/^\.{0,2}$/.test(name)) throw new MusterError("Invalid", `"${name}" is not a name`);
  return encodeURIComponent(name);
}
