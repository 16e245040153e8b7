import type { OutgoingHttpHeaders } from "node:http";
import { Wire } from "../../runtime/wire.ts";
import type { KubeCredentials, KubeIdentity } from "../credentials/credentials.ts";
import { errorFromResponse, localError, messageOf } from "../errors.ts";
import { dial } from "./dial.ts";

const PING_EVERY_MS = 15_000;

export interface UpgradeRequest {
  /** The path includes the query. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly protocol: string;
  /** Aborting this signal drops the connection, at any time. */
  readonly signal: AbortSignal;
}

/** Opens a WebSocket. It has a connection of its own, since the API server upgrades only HTTP/1.1. */
export async function upgrade(
  credentials: KubeCredentials,
  identity: KubeIdentity,
  request: UpgradeRequest,
): Promise<Wire> {
  const { server, proxy } = credentials;
  const { path, protocol, signal } = request;
  const { authorization } = identity;
  const headers = { ...(authorization && { authorization }), ...request.headers };
  const answer = await dial(credentials, identity, signal, "http/1.1")
    .then((socket) => {
      const options = {
        subprotocol: protocol,
        headers,
        signal,
        pingEveryMs: PING_EVERY_MS,
        createConnection: () => socket,
      };
      return Wire.dial(new URL(`${server.origin}${path}`), options);
    })
    .catch((error: unknown) => {
      const route = proxy ? `${server.origin} through the proxy ${proxy.origin}` : server.origin;
      throw localError("Unreachable", `cannot reach ${route}: ${messageOf(error)}`);
    });
  if (answer instanceof Wire) return answer;
  throw errorFromResponse(answer.status, answer.body);
}
