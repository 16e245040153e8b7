// A transport for short-lived processes, whose start `fetch` would slow. Browsers must never import it.
import http from "node:http";
import { Readable } from "node:stream";
import { MusterError } from "../model/errors.ts";
import type { HttpRequest, HttpResponse, Transport } from "./transport.ts";

const ANSWER_WITHIN_MS = 60_000;
const PROBE_IDLE_AFTER_MS = 30_000;

export const nodeTransport: Transport = (request) => exchange(request);

export function transportTrusting(ca: string | undefined): Transport {
  return Object.assign((request: HttpRequest) => exchange(request, ca), { ca });
}

async function exchange({ url, body, ...options }: HttpRequest, ca?: string): Promise<HttpResponse> {
  const { request: send } = url.protocol === "https:" ? await import("node:https") : http;
  return new Promise((resolve, reject) => {
    // Each request has its own connection, since the server may close a kept one just as it is used again.
    const request = send(url, { ...options, ca, agent: false, timeout: ANSWER_WITHIN_MS }, (response) => {
      // A stream may rightly be idle for hours, behind a pager for example.
      request.setTimeout(0).setSocketKeepAlive(true, PROBE_IDLE_AFTER_MS);
      resolve({ status: response.statusCode ?? 0, retryAfter: response.headers["retry-after"], body: response });
    });
    request.on("timeout", () => request.destroy(new Error(`no answer in ${ANSWER_WITHIN_MS / 1000}s`)));
    // A name with several addresses fails with an error for each, and no message of its own.
    request.on("error", (error) => reject(error instanceof AggregateError ? error.errors[0] : explained(error, url)));
    // A fault in making the body is the request's, and must not be taken for one of the network.
    if (typeof body === "object")
      Readable.from(body)
        .on("error", (error) => request.destroy(error))
        .pipe(request);
    else request.end(body);
  });
}

/** Waiting does not mend a certificate, so its error must not pass for an outage. */
function explained(error: NodeJS.ErrnoException, { origin }: URL): Error {
  if (!/CERT|VERIFY/.test(error.code ?? "")) return error;
  const advice = /SELF_SIGNED|UNABLE_TO/.test(`${error.code}`)
    ? "; name its authority with login --ca-file, or in MUSTER_CA_FILE"
    : "";
  return new MusterError("Invalid", `cannot trust ${origin}: ${error.message}${advice}`);
}
