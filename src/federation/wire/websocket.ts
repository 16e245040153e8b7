import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { WebSocket } from "ws";
import { type Channel, type Dial, Mailbox } from "./channel.ts";
import { MOST_MESSAGE_BYTES } from "./messages.ts";

export const LINK_PATH = "/v1/federation";

const HANDSHAKE_MS = 10_000;
const CLOSE_GRACE_MS = 500;
/** This is more than all workers can have in flight at once. A peer that lets it pile up is not reading. */
const MOST_UNSENT_BYTES = 128 * MOST_MESSAGE_BYTES;
/** The label that RFC 9266 sets aside for tying an authentication to its TLS connection. */
const BINDING_LABEL = "EXPORTER-Channel-Binding";

/**
 * Any certificate will do, since the host then proves its own key over this very connection, before anything secret
 * is sent.
 */
export const dialWebSocket: Dial = (url, signal) =>
  new Promise((resolve, reject) => {
    const webSocket = new WebSocket(url.replace(/^http/, "ws") + LINK_PATH, {
      rejectUnauthorized: false,
      maxPayload: MOST_MESSAGE_BYTES,
      handshakeTimeout: HANDSHAKE_MS,
      perMessageDeflate: false,
    });
    const giveUp = (): void => webSocket.terminate();
    signal.addEventListener("abort", giveUp);
    webSocket.once("close", () => signal.removeEventListener("abort", giveUp));
    // A name with several addresses fails with an error for each, and no message of its own.
    webSocket.on("error", (error) => reject(error instanceof AggregateError ? error.errors[0] : error));
    webSocket.once("unexpected-response", (_, { statusCode }) => {
      const why = statusCode === 403 ? "; a host takes links only over TLS, or through the proxy in its advertise" : "";
      reject(new Error(`the server there answered ${statusCode}${why}`));
      webSocket.terminate();
    });
    webSocket.once("upgrade", ({ socket }) => {
      webSocket.once("open", () => {
        signal.removeEventListener("abort", giveUp);
        resolve(channelOf(webSocket, socket));
      });
    });
  });

export function bindingOf(socket: Socket): string | undefined {
  if (!(socket instanceof TLSSocket)) return undefined;
  return socket.exportKeyingMaterial(32, BINDING_LABEL, Buffer.alloc(0)).toString("base64url");
}

/**
 * Wraps a WebSocket as a channel. It stops reading while messages wait, so a sender that is too fast is only slowed.
 */
export function channelOf(webSocket: WebSocket, socket: Socket): Channel {
  const mailbox = new Mailbox();
  const tls = socket instanceof TLSSocket ? socket : undefined;
  const close = (cause: string): void => {
    mailbox.close(cause);
    webSocket.resume();
    webSocket.close();
    setTimeout(() => webSocket.terminate(), CLOSE_GRACE_MS).unref();
  };
  webSocket.on("message", (data) => {
    mailbox.put(data.toString());
    if (mailbox.size > 0 && webSocket.readyState === WebSocket.OPEN) webSocket.pause();
  });
  webSocket.on("error", (error) => mailbox.close(error.message));
  webSocket.on("close", () => mailbox.close("the connection was closed"));
  return {
    binding: bindingOf(socket),
    isCertified: tls?.authorized,
    send(text) {
      if (webSocket.bufferedAmount > MOST_UNSENT_BYTES) close("the other side does not read");
      else webSocket.send(text);
    },
    receive() {
      if (mailbox.size === 0) webSocket.resume();
      return mailbox.take();
    },
    close,
  };
}
