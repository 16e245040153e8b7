import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { faultOf, MusterError } from "../../model/errors.ts";
import { includesRole } from "../../model/roles.ts";
import * as api from "../../model/schemas/insights.ts";
import { measurements, measurementsQuery } from "../../model/schemas/measurements.ts";
import { type Forecast, ownerQuery } from "../../model/schemas/requests.ts";
import { top, topQuery } from "../../model/schemas/top.ts";
import { needs } from "../access/rules.ts";
import { MEDIUM, SMALL } from "../bounds/bounds.ts";
import type { Checker } from "../checker/checker.ts";
import { type App, described, named, namedJob, pageOf } from "./schemas.ts";

export function insightRoutes(app: App, { commands, insights }: Control, checker: Checker): void {
  app.get(
    "/v1/summary",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("getSummary", "Live jobs, counted by state, queue and user", api.summary),
        querystring: api.summaryQuery,
      },
    },
    ({ actor, query, holdings }) => insights.summary(actor, query, holdings.closed),
  );

  app.get(
    "/v1/owners",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("listOwners", "The names that own a job, ended or not", pageOf(z.string())),
        querystring: ownerQuery,
      },
    },
    ({ actor, query, holdings }) => insights.owners(actor, query, holdings.closed),
  );

  app.get(
    "/v1/top",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getTop", "What running tasks use just now", top), querystring: topQuery },
    },
    ({ actor, query, holdings }) => insights.top(actor, query, holdings.closed),
  );

  app.get(
    "/v1/jobs/:job/measurements",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("getMeasurements", "What a job's tasks have used over time", measurements),
        params: namedJob,
        querystring: measurementsQuery,
      },
    },
    ({ actor, params, query, holdings }) => insights.measurements(actor, params.job, query, holdings.closed),
  );

  app.get(
    "/v1/usage/history",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("getUsageHistory", "Use against capacity over time", api.usageHistory),
        querystring: api.usageHistoryQuery,
      },
    },
    ({ query }) => insights.usageHistory(query.since),
  );

  app.get(
    "/v1/clusters/:name/schedule",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("getSchedule", "Nodes, with their running and reserved work", api.schedule),
        params: named,
        querystring: api.scheduleQuery,
      },
    },
    ({ actor, params, query, holdings }) => insights.schedule(actor, params.name, query, holdings.closed),
  );

  app.get(
    "/v1/jobs/:job/graph",
    {
      config: needs("viewer", SMALL),
      schema: { ...described("getJobGraph", "The jobs that after joins to a job", api.jobGraph), params: namedJob },
    },
    ({ actor, params, holdings }) => insights.graph(actor, params.job, holdings.closed),
  );

  app.post(
    "/v1/check",
    {
      config: needs("viewer", MEDIUM),
      schema: {
        ...described("checkJobs", "A dry run of a file's text, with faults at their lines", api.checkResult),
        body: api.checkRequest,
      },
    },
    async (request): Promise<api.CheckResult> => {
      const { items, ...read } = await checker.read(request, "text");
      try {
        const forecasts = items.length > 0 ? await commands.forecast(request.actor, { items }) : [];
        return { ...read, forecasts, objection: objectionTo(request, forecasts) };
      } catch (error) {
        if (!(error instanceof MusterError) || error.code === "Unavailable") throw error;
        const { faults } = await checker.reread(request, "textFaults", faultOf(error));
        return { faults, warnings: [], manifests: [], forecasts: [] };
      }
    },
  );
}

function objectionTo({ identity: { user, role } }: FastifyRequest, forecasts: readonly Forecast[]): string | undefined {
  if (!includesRole(role, "user")) return `${user} has the role ${role}, which cannot submit jobs`;
  const inVain = forecasts.find(({ objection }) => objection);
  return inVain && `${inVain.name} ${inVain.objection}`;
}
