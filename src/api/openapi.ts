import swagger from "@fastify/swagger";
import type { FastifyInstance, FastifySchema, RouteOptions } from "fastify";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import { VERSION } from "../model/version.ts";
import { sleep, systemClock } from "../runtime/clock.ts";

const OPENAPI = {
  openapi: "3.1.0",
  info: { title: "Muster", version: VERSION },
  components: { securitySchemes: { token: { type: "http" as const, scheme: "bearer" } } },
  security: [{ token: [] }],
};

/** Returns a function that gives the OpenAPI description of the routes that are added from now on. It is made once. */
export async function describeRoutes(app: FastifyInstance): Promise<() => Promise<Buffer>> {
  const routes: RouteOptions[] = [];
  const converted = new Map<object, FastifySchema>();
  app.addHook("onRoute", (route) => void routes.push(route));
  await app.register(swagger, {
    openapi: OPENAPI,
    transform: ({ route, url }) => ({ url, schema: converted.get(route) ?? {} }),
  });

  async function describe(): Promise<Buffer> {
    // Converting every schema at once would hold the server for a quarter of a second.
    for (const route of routes) {
      const { schema = {}, url } = route;
      converted.set(route, jsonSchemaTransform({ schema, url, route, openapiObject: OPENAPI }).schema);
      await sleep(systemClock, 0);
    }
    return Buffer.from(JSON.stringify(app.swagger()));
  }

  let description: Promise<Buffer> | undefined;
  return () => {
    description ??= describe();
    return description;
  };
}
