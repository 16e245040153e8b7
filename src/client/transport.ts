export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface HttpResponse {
  readonly status: number;
  readonly body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Sends one request. The command line has its own, since loading `fetch` would double its start-up time. */
export type Transport = (request: HttpRequest) => Promise<HttpResponse>;

export const fetchTransport: Transport = async ({ url, ...init }) => {
  const response = await fetch(url, init);
  return { status: response.status, body: response.body ?? [] };
};
