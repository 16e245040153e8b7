import Fastify, { type FastifyInstance } from "fastify";
import type { z } from "zod";
import type { Control } from "../control/index.ts";
import type { Federation } from "../federation/federation.ts";
import { MusterError } from "../model/errors.ts";
import { LIMITS } from "../model/limits.ts";
import type { DescribedKind } from "../model/schemas/job-kind.ts";
import type { UserLimitsConfig } from "../model/schemas/user-limits.ts";
import { validate } from "../model/schemas/validate.ts";
import { quote } from "../model/wording.ts";
import { systemClock } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import { AccessGuard, type AccessGuardOptions, callerOf } from "./access/access-guard.ts";
import { type Oidc, oidcRoutes } from "./access/oidc/routes.ts";
import { accessRoutes } from "./access/routes.ts";
import { HEAD_BYTES, SMALL } from "./bounds/bounds.ts";
import { Limiter } from "./bounds/limiter.ts";
import { Checker } from "./checker/checker.ts";
import { Downloads } from "./console/downloads.ts";
import { consolePages } from "./console/pages.ts";
import { Tickets } from "./console/tickets.ts";
import { drainable, NO_HOOK_TIMEOUT } from "./drain.ts";
import type { Metrics } from "./metrics/metrics.ts";
import { metricsRoutes } from "./metrics/routes.ts";
import { describeRoutes } from "./openapi.ts";
import { refuseUnparsed, sendProblem } from "./problems.ts";
import { answerOnlyAsLeader } from "./replicas/replicas.ts";
import { allowedRoutes } from "./routes/allowed.ts";
import { backupRoutes, type MakeBackup } from "./routes/backup.ts";
import { catalogRoutes } from "./routes/catalog.ts";
import { channelRoutes } from "./routes/channels.ts";
import { downloadRoutes } from "./routes/downloads.ts";
import { execRoutes } from "./routes/exec.ts";
import { federationRoutes } from "./routes/federation.ts";
import { fileRoutes } from "./routes/files.ts";
import { insightRoutes } from "./routes/insights.ts";
import { jobRoutes } from "./routes/jobs.ts";
import { serverRoutes } from "./routes/server.ts";
import { sessionRoutes } from "./routes/session.ts";
import { streamRoutes } from "./routes/streams.ts";
import { swarmRoutes } from "./routes/swarms.ts";
import { usageRoutes } from "./routes/usage.ts";
import { acceptWebSockets, OnlyWebSocketsUpgrade } from "./websockets.ts";

export interface AppOptions extends AccessGuardOptions {
  readonly control: Control;
  readonly federation: Federation;
  readonly log: Logger;
  readonly metrics: Metrics;
  /** The directory of the built console. */
  readonly consoleDir: string;
  /** The built program of the checker's thread. */
  readonly checkerProgram: URL;
  readonly userLimits: Pick<UserLimitsConfig, "streams">;
  readonly makeBackup: MakeBackup;
  readonly oidc?: Oidc;
  readonly jobKinds?: readonly DescribedKind[];
}

/** The HTTP API. Requests are not logged, since their bodies hold jobs' environments. */
export async function createApp(options: AppOptions): Promise<FastifyInstance> {
  const { control, log, jobKinds = [] } = options;
  const downloads = new Downloads(systemClock);
  const app = Fastify({
    http: { IncomingMessage: OnlyWebSocketsUpgrade, maxHeaderSize: HEAD_BYTES },
    bodyLimit: SMALL.bodyBytes,
    routerOptions: { maxParamLength: LIMITS.queryLength },
    rewriteUrl: (request) => downloads.redeem(request),
    clientErrorHandler: refuseUnparsed,
    forceCloseConnections: true,
    ...NO_HOOK_TIMEOUT,
    exposeHeadRoutes: false,
    return503OnClosing: false,
    frameworkErrors: (error, _request, reply) => sendProblem(reply, error, log),
  });
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, error, log));
  app.setNotFoundHandler(({ method, url }) => {
    throw new MusterError("NotFound", `there is no route ${method} ${quote(url)}; see /openapi.json`);
  });
  // A route's body schema is for the description. Handlers check bodies an item at a time, which gives better messages.
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart }) => (value) => {
    try {
      return { value: httpPart === "body" ? value : validate(schema, value) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  app.setSerializerCompiler(() => (value) => JSON.stringify(value));
  const description = await describeRoutes(app);
  await acceptWebSockets(app);
  app.addHook("preClose", drainable(app.server));
  if (options.replicas) answerOnlyAsLeader(app, options.replicas);
  const guard = new AccessGuard(app, control, options);
  const { turns } = new Limiter(app, { userOf: callerOf, mostStreams: options.userLimits.streams });
  const checker = new Checker({ program: options.checkerProgram, jobKinds }, turns);
  app.addHook("onClose", () => checker.close());
  const tickets = new Tickets(systemClock);
  sessionRoutes(app.withTypeProvider(), control, guard, tickets);
  downloadRoutes(app.withTypeProvider(), downloads);
  oidcRoutes(app.withTypeProvider(), control, { guard, tickets, oidc: options.oidc, homeOwner: options.user });
  accessRoutes(app.withTypeProvider(), control, checker, guard.actions);
  serverRoutes(app.withTypeProvider(), control, jobKinds, description);
  for (const routes of [insightRoutes, allowedRoutes, jobRoutes, catalogRoutes, swarmRoutes, streamRoutes])
    routes(app.withTypeProvider(), control, checker);
  federationRoutes(app.withTypeProvider(), control, options.federation, checker);
  execRoutes(app.withTypeProvider(), control, log);
  await fileRoutes(app, control, checker);
  backupRoutes(app.withTypeProvider(), control, checker, options.makeBackup);
  channelRoutes(app.withTypeProvider(), control);
  usageRoutes(app.withTypeProvider(), control);
  metricsRoutes(app.withTypeProvider(), options.metrics);
  consolePages(app, options.consoleDir);
  return app;
}
