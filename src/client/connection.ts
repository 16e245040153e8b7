import { type ErrorCode, type Issue, MusterError, messageOf } from "../model/errors.ts";
import type { HttpResponse, Transport } from "./transport.ts";

export interface Call {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  readonly path: readonly string[];
  readonly query?: object;
  readonly body?: unknown;
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

/** Requests to one server. Every failure is a MusterError; one of the network has the code Unavailable. */
export class Connection {
  constructor(
    private readonly url: string,
    private readonly token: string,
    private readonly transport: Transport,
  ) {}

  async json<Answer>(call: Call): Promise<Answer> {
    const text = await this.#text(await this.#send(call), call);
    try {
      return JSON.parse(text);
    } catch {
      throw new MusterError("Internal", `${this.url} did not answer with JSON; is it a Muster server?`);
    }
  }

  /** The answer as text, in pieces as they arrive. */
  async *stream(call: Call): AsyncGenerator<string> {
    yield* this.#decode(await this.#send(call), call);
  }

  async #send(call: Call): Promise<HttpResponse> {
    const { method, path, query = {}, signal } = call;
    const url = new URL(`${this.url.replace(/\/+$/, "")}/v1/${path.map(segment).join("/")}`);
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const headers: Record<string, string> = { authorization: `Bearer ${this.token}`, ...call.headers };
    if (body !== undefined) headers["content-type"] = "application/json";
    const response = await this.transport({ method, url, headers, body, signal }).catch((error: unknown) => {
      throw this.#broken(error, call);
    });
    if (response.status < 300) return response;
    throw this.#refusal(response.status, await this.#text(response, call));
  }

  async *#decode(response: HttpResponse, call: Call): AsyncGenerator<string> {
    const decoder = new TextDecoder();
    try {
      for await (const bytes of response.body) yield decoder.decode(bytes, { stream: true });
    } catch (error) {
      throw this.#broken(error, call);
    }
  }

  async #text(response: HttpResponse, call: Call): Promise<string> {
    let text = "";
    for await (const piece of this.#decode(response, call)) text += piece;
    return text;
  }

  #broken(error: unknown, { signal }: Call): unknown {
    if (signal?.aborted) return signal.reason;
    const cause = error instanceof Error && error.cause !== undefined ? error.cause : error;
    return new MusterError("Unavailable", `cannot reach ${this.url}: ${messageOf(cause)}`);
  }

  #refusal(status: number, text: string): MusterError {
    try {
      const { code, detail, issues }: { code?: ErrorCode; detail?: string; issues?: Issue[] } = JSON.parse(text);
      if (code !== undefined && detail !== undefined) return new MusterError(code, detail, issues);
    } catch {
      // Not Muster's own answer: a proxy's, for example.
    }
    const code = status >= 502 && status <= 504 ? "Unavailable" : "Internal";
    return new MusterError(code, `${this.url} answered with HTTP status ${status}`);
  }
}

function segment(name: string): string {
  // A URL would drop these, and the request would go to another route.
  if (/^\.{0,2}$/.test(name)) throw new MusterError("Invalid", `"${name}" is not a name`);
  return encodeURIComponent(name);
}
