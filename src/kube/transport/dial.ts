import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { type ConnectionOptions, checkServerIdentity, connect as connectTls, type TLSSocket } from "node:tls";
import type { KubeCredentials, KubeIdentity } from "../credentials/credentials.ts";
import { hostOf, portOf } from "../credentials/proxy.ts";

/** Opens a TLS socket on which the API server has agreed to speak the protocol. The signal destroys it, at any time. */
export async function dial(
  credentials: KubeCredentials,
  { cert, key }: KubeIdentity,
  signal: AbortSignal,
  protocol: "h2" | "http/1.1" = "h2",
): Promise<TLSSocket> {
  const { server, proxy, ca, insecure, serverName = hostOf(server) } = credentials;
  const first = proxy ?? server;
  let socket = connect({ host: hostOf(first), port: portOf(first), noDelay: true });
  // Node 20 crashes if the socket beneath a TLS socket is destroyed during a read. So only the outermost is, and later.
  signal.addEventListener("abort", () => setImmediate(() => socket.destroy()), { once: true });
  await established(socket, "connect", signal);
  if (proxy?.protocol === "https:") {
    socket = connectTls({ socket, ...expecting(hostOf(proxy)) });
    await established(socket, "secureConnect", signal);
  }
  if (proxy) await tunnel(socket, proxy, server, signal);

  const trust = { ca, rejectUnauthorized: !insecure, ...expecting(serverName) };
  const secure = connectTls({ socket, cert, key, ...trust, ALPNProtocols: [...new Set([protocol, "http/1.1"])] });
  socket = secure;
  await established(secure, "secureConnect", signal);
  if (protocol === "h2" && secure.alpnProtocol !== "h2")
    throw new Error("it does not offer HTTP/2; let any load balancer pass TLS through");
  return secure;
}

async function established(socket: Socket, event: string, signal: AbortSignal): Promise<void> {
  // Later errors are reported by whatever is layered on the socket.
  socket.on("error", () => {});
  // Unlike a ping, TCP keep-alive also guards a connection that the server has begun to close.
  socket.setKeepAlive(true, 30_000);
  await once(socket, event, { signal });
}

/** An address may be checked against a certificate, but may not be sent as a server name. */
function expecting(name: string): ConnectionOptions {
  return {
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
  };
}

async function tunnel(socket: Socket, proxy: URL, server: URL, signal: AbortSignal): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const headers: Record<string, string> = { host: target, connection: "keep-alive" };
  if (proxy.username) {
    const login = `${percentDecode(proxy.username)}:${percentDecode(proxy.password)}`;
    headers["proxy-authorization"] = `Basic ${Buffer.from(login).toString("base64")}`;
  }
  const asking = request({ method: "CONNECT", path: target, headers, createConnection: () => socket });
  asking.on("error", () => {}).end();
  const [{ statusCode = 0 }] = (await once(asking, "connect", { signal })) as [IncomingMessage];
  if (statusCode < 200 || statusCode > 299) throw new Error(`the proxy answered with HTTP ${statusCode}`);
}
