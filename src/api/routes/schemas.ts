import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyInstance, RawServerDefault } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { z } from "zod";
import { position } from "../../model/schemas/page-query.ts";
import { problem } from "../problems.ts";

export type App = FastifyInstance<
  RawServerDefault,
  IncomingMessage,
  ServerResponse,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export const named = z.object({ name: z.string() });
export const namedJob = z.object({
  job: z.string().describe("An id, a number, or the name of the caller's newest job of that name"),
});

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({
    items: z.array(item),
    next: z.string().optional().describe("The cursor of the next page"),
    position: position.optional().describe("If the query asked for a count"),
  });
}

/** Makes the part of a route's schema that is only for the OpenAPI description. */
export function described(operationId: string, summary: string, answer: z.ZodType, status = 200): object {
  return { operationId, summary, response: { [status]: answer, default: problem } };
}
