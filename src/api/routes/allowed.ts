import type { FastifyRequest } from "fastify";
import type { Control } from "../../control/index.ts";
import { includesRole } from "../../model/roles.ts";
import { type Allowed, allowed, READING_ACTIONS } from "../../model/schemas/allowed.ts";
import { allowedOnNode } from "../../model/schemas/node.ts";
import { needs } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { type App, described, named, namedJob } from "./schemas.ts";

export function allowedRoutes(app: App, { commands }: Control): void {
  app.get(
    "/v1/jobs/:job/actions",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getJobActions", "What the caller can do to a job now", allowed), params: namedJob },
    },
    async (request) => withinRole(request, await commands.allowedOnJob(request.actor, request.params.job)),
  );

  app.get(
    "/v1/swarms/:name/actions",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getSwarmActions", "What the caller can do to a swarm now", allowed), params: named },
    },
    (request) => withinRole(request, commands.allowedOnSwarm(request.actor, request.params.name)),
  );

  app.get(
    "/v1/nodes/:name/actions",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getNodeActions", "What the caller can do to a node now", allowedOnNode), params: named },
    },
    ({ actor, params }) => commands.allowedOnNode(actor, params.name),
  );
}

/** Control knows whose an object is. That a viewer changes nothing is the routes' rule. */
function withinRole({ identity }: FastifyRequest, answer: Allowed): Allowed {
  if (includesRole(identity.role, "user")) return answer;
  return { actions: READING_ACTIONS.filter((each) => answer.actions.includes(each)), changeable: [], scalable: [] };
}
