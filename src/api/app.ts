import swagger from "@fastify/swagger";
import Fastify, { type FastifyInstance } from "fastify";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import type { z } from "zod";
import type { Control } from "../control/control.ts";
import { MusterError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import { validate } from "../model/schemas/validate.ts";
import { VERSION } from "../model/version.ts";
import { quote } from "../model/wording.ts";
import type { Logger } from "../runtime/logger.ts";
import { type Credentials, requireToken } from "./authentication.ts";
import { checkDepth } from "./bodies.ts";
import { sendProblem } from "./problems.ts";
import { catalogRoutes } from "./routes/catalog.ts";
import { jobRoutes } from "./routes/jobs.ts";
import { serverRoutes } from "./routes/server.ts";
import { streamRoutes } from "./routes/streams.ts";

export interface AppOptions extends Credentials {
  readonly control: Control;
  readonly log: Logger;
}

/** The HTTP API. Requests are not logged, since their bodies hold jobs' environments. */
export async function createApp(options: AppOptions): Promise<FastifyInstance> {
  const { control, log } = options;
  const app = Fastify({
    bodyLimit: LIMITS.bodyBytes,
    routerOptions: { maxParamLength: 1024 },
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    return503OnClosing: false,
    frameworkErrors: (error, _request, reply) => sendProblem(reply, error, log),
  });
  app.removeContentTypeParser("text/plain");
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, error, log));
  app.setNotFoundHandler(({ method, url }) => {
    throw new MusterError("NotFound", `there is no route ${method} ${quote(url)}; see /openapi.json`);
  });
  // A route's body schema is for the description. Handlers check bodies an item at a time, which gives better messages.
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) => (value) => {
    try {
      return { value: httpPart === "body" ? checkDepth(value) : validate(schema, value) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  app.setSerializerCompiler(() => (value) => JSON.stringify(value));
  await app.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: "3.1.0",
      info: { title: "Muster", version: VERSION },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
  });
  requireToken(app, options);
  for (const routes of [serverRoutes, jobRoutes, catalogRoutes, streamRoutes]) routes(app.withTypeProvider(), control);
  return app;
}
