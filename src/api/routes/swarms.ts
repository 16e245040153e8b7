import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { job } from "../../model/schemas/job.ts";
import { briefQuery, deletion, deletionQuery, swarmQuery } from "../../model/schemas/requests.ts";
import { assignment, scaleRequest, swarm, swarmManifest } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { bearerOf } from "../access/bearer.ts";
import { needs, openToAll } from "../access/rules.ts";
import { type Bounds, LARGE, SMALL, STREAM } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { stopSignal } from "../drain.ts";
import { closeSignal } from "../stream.ts";
import { putOne } from "./put.ts";
import { type App, described, named, namedJob, pageOf } from "./schemas.ts";

/** A long poll ends before proxies commonly close a silent connection. */
const LONGEST_WAIT_MS = 25_000;

const swarmScale = scaleRequest.omit({ group: true });
const acknowledgement = z.strictObject({ version: z.int().min(0) });
const watchQuery = z.strictObject({
  after: z.coerce.number<number>().int().min(0).default(0).describe("Wait up to 25s for a version above this"),
});

export function swarmRoutes(app: App, control: Control, checker: Checker): void {
  const { commands, reads } = control;
  const onSwarm = (id: string, summary: string, answer: z.ZodType = swarm) => ({
    ...described(id, summary, answer),
    params: named,
  });

  app.get(
    "/v1/swarms",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("listSwarms", "Swarms, by name", pageOf(swarm)), querystring: swarmQuery },
    },
    ({ actor, query, holdings }) => reads.swarms(actor, query, holdings.closed),
  );

  app.get(
    "/v1/swarms/:name",
    { config: needs("viewer", SMALL), schema: { ...onSwarm("getSwarm", "One swarm"), querystring: briefQuery } },
    ({ actor, params, query }) => reads.swarm(actor, params.name, query),
  );

  app.put(
    "/v1/swarms/:name",
    {
      config: needs("user", LARGE),
      schema: { ...onSwarm("putSwarm", "Create or update a swarm"), body: swarmManifest },
    },
    ({ params }, reply) => putOne(control, checker, { kind: "Swarm", name: params.name }, reply),
  );

  const deleting = "Stop a swarm's members and delete it; force gives up on unreachable ones";
  app.delete(
    "/v1/swarms/:name",
    {
      config: needs("user", SMALL),
      schema: { ...onSwarm("deleteSwarm", deleting, deletion), querystring: deletionQuery },
    },
    ({ actor, params, query }) => commands.deleteSwarm(actor, params.name, query.force ?? false, query.reason),
  );

  app.post(
    "/v1/swarms/:name/scale",
    {
      config: needs("user", SMALL),
      schema: { ...onSwarm("scaleSwarm", "Change how many members a swarm has"), body: swarmScale },
    },
    ({ actor, params, body }) => commands.scaleSwarm(actor, params.name, validate(swarmScale, body).replicas),
  );

  app.post(
    "/v1/jobs/:job/scale",
    {
      config: needs("user", SMALL),
      schema: { ...described("scaleJob", "Resize an elastic job", job), params: namedJob, body: scaleRequest },
    },
    ({ actor, params, body }) => commands.scaleJob(actor, params.job, validate(scaleRequest, body)),
  );

  memberRoutes(app, control);
}

/** The routes for a swarm's members take a member's token and no other, and no other route takes a member's. */
function memberRoutes(app: App, { assignments }: Control): void {
  const forMembers = (bounds: Bounds) => ({
    config: { ...openToAll(bounds), forMembers: true },
    onRequest: async (request: FastifyRequest) => assignments.check(tokenOf(request)),
  });

  app.get(
    "/v1/assignment",
    {
      ...forMembers(STREAM),
      schema: { ...described("watchAssignment", "A live member's assignment", assignment), querystring: watchQuery },
    },
    async (request, reply) => {
      const over = new AbortController();
      const timer = setTimeout(() => over.abort(), LONGEST_WAIT_MS);
      const ended = AbortSignal.any([over.signal, closeSignal(reply), stopSignal(reply.raw)]);
      return assignments.watch(tokenOf(request), request.query.after, ended).finally(() => clearTimeout(timer));
    },
  );

  const acknowledging = "Say that a live member no longer works on anything outside this version";
  app.post(
    "/v1/assignment/acknowledge",
    {
      ...forMembers(SMALL),
      schema: { ...described("acknowledge", acknowledging, acknowledgement), body: acknowledgement },
    },
    async (request) => {
      const { version } = validate(acknowledgement, request.body);
      await assignments.acknowledge(tokenOf(request), version);
      return { version };
    },
  );
}

function tokenOf(request: FastifyRequest): string {
  return bearerOf(request) ?? "";
}
