import type { Forecast } from "../../model/schemas/requests.ts";
import { EXIT } from "../exit.ts";
import type { Format } from "../options.ts";
import { printData } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import { complain, print } from "../output/terminal.ts";
import { reason } from "../views/cells.ts";
import { prospectFacts } from "../views/prospects.ts";
import { factLines, rows, type TextColumn } from "../views/view.ts";

const COLOURS = { now: "green", later: "yellow", never: "red" } as const;

const COLUMNS: TextColumn<Forecast["clusters"][number] & { job: string }>[] = [
  { title: "JOB", cell: ({ job }) => job },
  { title: "CLUSTER", cell: ({ cluster }) => cluster },
  { title: "FITS", cell: ({ fits }) => ({ text: fits, colour: COLOURS[fits] }) },
  { title: "REASON", cell: reason },
];

/** Shows where each job would fit, and makes the command fail if one would never start. */
export async function reportForecasts(items: readonly Forecast[], format: Format | undefined): Promise<void> {
  const outlooks = items.flatMap(({ name, clusters }) => clusters.map((outlook) => ({ ...outlook, job: name })));
  if (format) await printData(format, { items });
  else print([...new TextTable().lines(rows(COLUMNS, outlooks)), ...items.flatMap(prospectLines)]);
  for (const { name, objection } of items) {
    if (objection === undefined) continue;
    complain(`${name} ${objection}`);
    process.exitCode = EXIT.failed;
  }
}

/** Says what is ahead of a job that would wait, and when it should start. Other jobs get no lines. */
function prospectLines(forecast: Forecast): string[] {
  const fits = forecast.clusters.map((outlook) => outlook.fits);
  if (fits.includes("now") || !fits.includes("later")) return [];
  return ["", ...factLines([["Job", forecast.name], ...prospectFacts(forecast)])];
}
