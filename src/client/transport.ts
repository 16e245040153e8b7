import type { Bytes } from "../model/files.ts";

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body?: string | Bytes;
  readonly signal?: AbortSignal;
}

export interface HttpResponse {
  readonly status: number;
  /** The value of the Retry-After header. */
  readonly retryAfter?: string | null;
  readonly body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Sends one request. The command line has its own, since loading `fetch` would double its start-up time. */
export interface Transport {
  (request: HttpRequest): Promise<HttpResponse>;
  /** The authority that the transport trusts, in PEM, which WebSockets must trust too. */
  readonly ca?: string;
}

export const fetchTransport: Transport = async ({ url, body, ...init }) => {
  // Node's fetch takes any asynchronous iterable as a body, though the types do not say so.
  const sent = typeof body === "object" ? { body: streamOf(body), duplex: "half" } : { body };
  const response = await fetch(url, { ...init, ...(sent as RequestInit) });
  return { status: response.status, retryAfter: response.headers.get("retry-after"), body: response.body ?? [] };
};

async function* streamOf(bytes: Bytes): AsyncGenerator<Uint8Array> {
  yield* bytes;
}
