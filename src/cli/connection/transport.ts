import http from "node:http";
import type { Transport } from "../../client/transport.ts";

const ANSWER_WITHIN_MS = 60_000;
const PROBE_IDLE_AFTER_MS = 30_000;

export const nodeTransport: Transport = async ({ url, body, ...options }) => {
  const { request: send } = url.protocol === "https:" ? await import("node:https") : http;
  return new Promise((resolve, reject) => {
    // A connection of its own: a kept one may be closed by the server just as it is used again.
    const request = send(url, { ...options, agent: false, timeout: ANSWER_WITHIN_MS }, (response) => {
      // A stream may rightly be still for hours, behind a pager for example.
      request.setTimeout(0).setSocketKeepAlive(true, PROBE_IDLE_AFTER_MS);
      resolve({ status: response.statusCode ?? 0, body: response });
    });
    request.on("timeout", () => request.destroy(new Error(`no answer in ${ANSWER_WITHIN_MS / 1000}s`)));
    // A name with several addresses fails with an error for each, and no message of its own.
    request.on("error", (error) => reject(error instanceof AggregateError ? error.errors[0] : error));
    request.end(body);
  });
};
