import { once } from "node:events";
import type { AddressInfo, Server, Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { FastifyInstance } from "fastify";
import { listenWithTls, type TlsListener } from "../api/tls/listener.ts";
import type { ServerConfig } from "../model/schemas/config.ts";
import type { Logger } from "../runtime/logger.ts";
import type { ListenAddress } from "./context.ts";
import { withErrorContext } from "./error-context.ts";

/** With TLS, this machine's own commands use a second address, since they could not check the public one's certificate. */
export const OWN_COMMANDS: ListenAddress = { host: "127.0.0.1", port: 0 };

export async function listenSecurely(
  accept: (socket: Socket) => void,
  address: ListenAddress,
  files: NonNullable<ServerConfig["tls"]>,
  log: Logger,
): Promise<TlsListener> {
  const listener = await withErrorContext(`cannot serve TLS on ${address.host}:${address.port}`, () =>
    listenWithTls(accept, address, files, log),
  );
  log.info({ url: overTls(urlOf(addressOf(listener))) }, "listening with TLS");
  return listener;
}

export function addressOf({ address: { address: host, port } }: TlsListener): ListenAddress {
  return { host, port };
}

export function overTls(url: string): string {
  return url.replace("http:", "https:");
}

/** Starts listening, and returns the address that the system gave. */
export function listenOn(listener: FastifyInstance | Server, address: ListenAddress): Promise<ListenAddress> {
  return withErrorContext(`cannot listen on ${address.host}:${address.port}`, async () => {
    if ("server" in listener) await listener.listen({ ...address });
    else await once(listener.listen(address), "listening");
    const { address: host, port } = ("server" in listener ? listener.server : listener).address() as AddressInfo;
    return { host, port };
  });
}

/** How this machine's own commands reach the server. */
export function localUrl({ host, port }: ListenAddress): string {
  return urlOf({ host: host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host, port });
}

/** How other replicas reach this server. */
export function replicaUrl({ host, port }: ListenAddress, named: string | undefined): string {
  if (named !== undefined || (host !== "0.0.0.0" && host !== "::")) return urlOf({ host: named ?? host, port });
  const outward = Object.values(networkInterfaces())
    .flat()
    .find((each) => each && !each.internal && (each.family === "IPv4" || (host === "::" && each.scopeid === 0)));
  return outward ? urlOf({ host: outward.address, port }) : localUrl({ host, port });
}

export function urlOf({ host, port }: ListenAddress): string {
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
