import type { Forecast } from "../../model/schemas/requests.ts";
import { EXIT } from "../exit.ts";
import type { Format } from "../options.ts";
import { printData } from "../output/data.ts";
import { Table } from "../output/table.ts";
import { complain, print } from "../output/terminal.ts";
import { reason } from "../views/cells.ts";
import { prospectFacts } from "../views/prospects.ts";
import { type Column, factLines, rows } from "../views/view.ts";

const COLOURS = { now: "green", later: "yellow", never: "red" } as const;

const COLUMNS: Column<Forecast["clusters"][number] & { job: string }>[] = [
  { title: "JOB", cell: ({ job }) => job },
  { title: "CLUSTER", cell: ({ cluster }) => cluster },
  { title: "FITS", cell: ({ fits }) => ({ text: fits, colour: COLOURS[fits] }) },
  { title: "REASON", cell: reason },
];

/** Shows where each job would fit, and makes the command fail if one never would. */
export async function reportForecasts(items: readonly Forecast[], format: Format | undefined): Promise<void> {
  const outlooks = items.flatMap(({ name, clusters }) => clusters.map((outlook) => ({ ...outlook, job: name })));
  if (format) await printData(format, { items });
  else print([...new Table().lines(rows(COLUMNS, outlooks)), ...items.flatMap(prospectLines)]);
  for (const { name, clusters } of items) {
    if (clusters.some(({ fits }) => fits !== "never")) continue;
    complain(`${name} can never start on any cluster`);
    process.exitCode = EXIT.failed;
  }
}

/** Only a job that would wait has more to be said of it. */
function prospectLines(forecast: Forecast): string[] {
  const fits = forecast.clusters.map((outlook) => outlook.fits);
  if (fits.includes("now") || !fits.includes("later")) return [];
  return ["", ...factLines([["Job", forecast.name], ...prospectFacts(forecast)])];
}
