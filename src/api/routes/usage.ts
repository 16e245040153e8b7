import { z } from "zod";
import type { Control } from "../../control/index.ts";
import { usageCsv } from "../../formats/usage-csv.ts";
import { usageQuery, usageReport } from "../../model/schemas/usage.ts";
import { needs } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { type App, described } from "./schemas.ts";

export function usageRoutes(app: App, { insights }: Control): void {
  app.get(
    "/v1/usage",
    {
      config: needs("viewer", SMALL),
      schema: {
        ...described("getUsage", "GPU-hours, CPU-hours and memory, by queue and user", usageReport),
        querystring: usageQuery.extend({ format: z.enum(["json", "csv"]).default("json") }),
      },
    },
    async ({ actor, query, holdings }, reply) => {
      const report = await insights.usage(actor, query, holdings.closed);
      if (query.format === "json") return report;
      reply.type("text/csv; charset=utf-8").header("content-disposition", 'attachment; filename="usage.csv"');
      return usageCsv(report, query.by);
    },
  );
}
