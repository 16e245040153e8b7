import { hostname } from "node:os";
import type { Control } from "../../control/control.ts";
import { type ServerInfo, serverInfo } from "../../model/schemas/requests.ts";
import { VERSION } from "../../model/version.ts";
import { type App, described } from "./schemas.ts";

export function serverRoutes(app: App, control: Control): void {
  const open = (summary: string) => ({ config: { open: true }, schema: { summary, security: [] } });

  app.get("/healthz", open("Whether the server is up"), () => "ok\n");

  app.get("/readyz", open("Whether the server can store changes"), () => {
    if (control.failure) throw control.failure;
    return "ok\n";
  });

  app.get("/openapi.json", open("This description"), () => app.swagger());

  app.get("/v1/server", { schema: described("getServer", "Who answers", serverInfo) }, ({ actor }): ServerInfo => {
    return { version: VERSION, hostname: hostname(), pid: process.pid, user: actor.user };
  });
}
