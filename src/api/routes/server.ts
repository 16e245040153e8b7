import { hostname } from "node:os";
import type { Control } from "../../control/index.ts";
import type { DescribedKind } from "../../model/schemas/job-kind.ts";
import { type ServerInfo, serverInfo } from "../../model/schemas/requests.ts";
import { toTime } from "../../model/time.ts";
import { VERSION } from "../../model/version.ts";
import { needs, openToAll } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { healthOf } from "../health.ts";
import { type App, described } from "./schemas.ts";

export function serverRoutes(
  app: App,
  control: Control,
  jobKinds: readonly DescribedKind[],
  description: () => Promise<Buffer>,
): void {
  const open = (summary: string) => ({ config: openToAll(SMALL), schema: { summary, security: [] } });

  app.get("/healthz", open("Whether the server is up"), ({ url }) => healthOf(url));

  app.get("/readyz", open("Whether the server can store changes"), () => {
    if (control.failure) throw control.failure;
    return "ok\n";
  });

  app.get("/openapi.json", open("This description"), (_request, reply) => {
    reply.type("application/json; charset=utf-8");
    return description();
  });

  app.get(
    "/v1/server",
    { config: needs("viewer", SMALL), schema: described("getServer", "Who answers", serverInfo) },
    ({ actor, identity }): ServerInfo => {
      const { user, role, groups, token } = identity;
      const caller = { user, role, groups: [...groups], token: token?.id, manages: control.reads.managedQueues(actor) };
      return {
        version: VERSION,
        hostname: hostname(),
        pid: process.pid,
        ...caller,
        expiresAt: toTime(token?.expiresAtMs),
        jobKinds: jobKinds.length > 0 ? [...jobKinds] : undefined,
      };
    },
  );
}
