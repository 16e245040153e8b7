import { STATUS_CODES } from "node:http";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import { ERROR_STATUS, type ErrorCode, MusterError, messageOf } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { Logger } from "../runtime/logger.ts";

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
  const body = problemOf(explain(thrown, log));
  const { code, status } = body;
  // Closing on a client that is still sending resets the connection, and it would never read why.
  if (code === "TooLarge") reply.removeHeader("connection").request.raw.resume();
  if (code === "Unauthorized") reply.header("www-authenticate", "Bearer");
  reply.code(status).type("application/problem+json").send(JSON.stringify(body));
}

export function explain(error: unknown, log: Logger): MusterError {
  const { statusCode = 500, code, stack } = Object(error);
  if (error instanceof MusterError) return error;
  if (statusCode === 413) return new MusterError("TooLarge", `a body may be at most ${LIMITS.bodyBytes >> 20} MiB`);
  if (statusCode === 415) return new MusterError("UnsupportedMediaType", "send JSON, as application/json");
  if (code === "FST_ERR_CTP_INVALID_JSON_BODY")
    return new MusterError("Invalid", 'the body is not valid JSON, or has a key "__proto__"');
  if (statusCode < 500) return new MusterError("Invalid", messageOf(error));
  log.error({ stack: stack ?? messageOf(error) }, "a request failed");
  return new MusterError("Internal", "the server failed; its log has the cause");
}
