import { STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import { ERROR_STATUS, type ErrorCode, MusterError, messageOf } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { Logger } from "../runtime/logger.ts";
import { HEAD_BYTES, SMALL } from "./bounds/bounds.ts";

export const problem = z
  .object({
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(ERROR_STATUS) as ErrorCode[]).describe("Stable; the text is for people"),
    detail: z.string(),
    issues: z.array(z.object({ path: z.array(z.union([z.string(), z.int()])), message: z.string() })).optional(),
  })
  .describe("application/problem+json");

export function problemOf({ code, message, issues }: MusterError): z.output<typeof problem> {
  const status = ERROR_STATUS[code];
  const places = issues.map((issue) => ({ ...issue, path: [...issue.path] }));
  return { title: STATUS_CODES[status] ?? "", status, code, detail: message, issues: places[0] && places };
}

export function sendProblem(reply: FastifyReply, thrown: unknown, log: Logger): void {
  const body = problemOf(tooLarge(thrown, reply) ?? explain(thrown, log));
  const { code, status } = body;
  // Closing on a client that is still sending resets the connection, and it would never read why.
  if (code === "TooLarge") reply.removeHeader("connection").request.raw.resume();
  if (code === "Unauthorized") reply.header("www-authenticate", "Bearer");
  reply.code(status).type("application/problem+json").send(JSON.stringify(body));
}

function tooLarge(error: unknown, { request }: FastifyReply): MusterError | undefined {
  const { code } = Object(error);
  if (code === "FST_ERR_CTP_BODY_TOO_LARGE") {
    const { bodyBytes } = request.routeOptions.config.bounds ?? SMALL;
    return new MusterError("TooLarge", `a body may be at most ${inBinaryUnits(bodyBytes)}`);
  }
  if (code !== "FST_ERR_MAX_PARAM_LENGTH") return undefined;
  return new MusterError("TooLarge", `a part of a path may have at most ${LIMITS.queryLength} characters`);
}

/** Answers what Node's parser has refused, for which there is no request yet. */
export function refuseUnparsed({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  const isLong = code === "HPE_HEADER_OVERFLOW";
  const status = isLong ? 431 : code === "ERR_HTTP_REQUEST_TIMEOUT" ? 408 : 400;
  const error = isLong
    ? new MusterError("TooLarge", `a URL and its headers may be at most ${inBinaryUnits(HEAD_BYTES)}`)
    : new MusterError("Invalid", "the request is not valid HTTP, or did not arrive in time");
  const title = STATUS_CODES[status];
  const body = JSON.stringify({ ...problemOf(error), status, title });
  const headers = `content-type: application/problem+json\r\ncontent-length: ${body.length}\r\nconnection: close`;
  if (socket.writable) socket.write(`HTTP/1.1 ${status} ${title}\r\n${headers}\r\n\r\n${body}`);
  socket.destroy();
}

function inBinaryUnits(bytes: number): string {
  return bytes < 2 ** 20 ? `${bytes >> 10} KiB` : `${bytes >> 20} MiB`;
}

export function explain(error: unknown, log: Logger): MusterError {
  const { statusCode = 500, stack } = Object(error);
  if (error instanceof MusterError) return error;
  if (statusCode === 415) return new MusterError("UnsupportedMediaType", "send JSON, as application/json");
  if (statusCode < 500) return new MusterError("Invalid", messageOf(error));
  log.error({ stack: stack ?? messageOf(error) }, "a request failed");
  return new MusterError("Internal", "the server failed; its log has the cause");
}
