import { createServer, type Server } from "node:http";
import { z } from "zod";
import { needs } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { type App, described } from "../routes/schemas.ts";
import { METRICS_TYPE, type Metrics } from "./metrics.ts";

export function asksForMetrics({ method, url = "" }: { method?: string; url?: string }): boolean {
  return method === "GET" && /^\/metrics(\?|$)/.test(url);
}

export function metricsRoutes(app: App, metrics: Metrics): void {
  const schema = described("getMetrics", "This replica's own metrics", z.string().describe("Prometheus's text format"));
  app.get("/metrics", { config: needs("viewer", SMALL), schema }, (_request, reply) => {
    reply.type(METRICS_TYPE);
    return metrics.text();
  });
}

/** Makes the server for a separate metrics port, which asks for no token and serves nothing else. */
export function createMetricsServer(metrics: Metrics): Server {
  return createServer((request, response) => {
    if (asksForMetrics(request)) metrics.send(response).catch(() => response.destroy());
    else response.writeHead(404).end("only /metrics is here\n");
  });
}
