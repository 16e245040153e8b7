import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import { createServer } from "node:tls";
import type { Logger } from "../../runtime/logger.ts";
import { followCertificate, readCertificate } from "./certificate.ts";

const HANDSHAKE_MS = 10_000;

export interface TlsListener {
  readonly address: AddressInfo;
  /** The SHA-256 of the certificate that the listener serves now. */
  readonly fingerprint: string;
  /** Takes no new connection, and cuts those that it has once their requests have been answered. */
  close(answered?: PromiseLike<unknown>): Promise<void>;
}

/** Ends TLS at an address, and hands each connection on. The files are in PEM, and are followed as they rotate. */
export async function listenWithTls(
  accept: (socket: Socket) => void,
  listen: { host: string; port: number },
  { cert: certFile, key: keyFile }: { readonly cert: string; readonly key: string },
  log: Logger,
): Promise<TlsListener> {
  const first = await readCertificate({ certFile, keyFile });
  let { cert } = first;
  const server = createServer({ ...first, handshakeTimeout: HANDSHAKE_MS, noDelay: true }, accept);
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  server.on("tlsClientError", (_error, socket) => socket.destroy());
  await once(server.listen(listen), "listening");
  const setSecureContext = (next: typeof first): void => {
    server.setSecureContext(next);
    cert = next.cert;
  };
  const stopFollowing = followCertificate({ setSecureContext }, { certFile, keyFile }, first, log);
  return {
    address: server.address() as AddressInfo,
    get fingerprint() {
      return new X509Certificate(cert).fingerprint256;
    },
    async close(answered) {
      stopFollowing();
      server.close();
      await answered;
      for (const socket of sockets) socket.destroy();
    },
  };
}
