import { MusterClient } from "../../src/client/client.ts";
import { HttpConnection } from "../../src/client/connection.ts";
import { InsightsClient } from "../../src/client/insights.ts";
import type { Transport } from "../../src/client/transport.ts";
import { SESSION_KEY } from "../../src/model/session.ts";
import { untilLost } from "./contact.ts";
import { sessionKey } from "./session-key.ts";

/** Scripts are served from SERVER/console/assets/, wherever a proxy has put SERVER. */
export const SERVER_URL = new URL("../..", import.meta.url);

/** Sends the session's key in place of a token. The browser adds the cookie. */
const transport: Transport = async ({ url, headers: { authorization: _, ...given }, body, method, signal }) => {
  if (typeof body === "object") throw new TypeError("the console uploads no files");
  const headers = { [SESSION_KEY.header]: sessionKey.get() ?? "", ...given };
  // A change is not given up, since a server that goes on would still make it.
  const signals = [...(signal ? [signal] : []), ...(method === "GET" ? [untilLost()] : [])];
  const response = await fetch(url, { method, headers, body, signal: AbortSignal.any(signals) });
  return {
    status: response.status,
    retryAfter: response.headers.get("retry-after"),
    body: response.body ? piecesOf(response.body) : [],
  };
};

/** Iterates over a stream, which Safari cannot do by itself. */
export async function* piecesOf<Piece>(stream: ReadableStream<Piece>): AsyncGenerator<Piece> {
  const reader = stream.getReader();
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

export const client = new MusterClient({ url: SERVER_URL.href, token: "", transport });

/** This connection calls the routes that only a browser uses. */
export const connection = new HttpConnection(SERVER_URL.href, "", transport);

export const insights = new InsightsClient(connection);
