import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { refusal } from "../formats/source.ts";
import { readQueues } from "../formats/traces/queues.ts";
import { readNodes, readTrace } from "../formats/traces/read.ts";
import { MOST_TRACE_BYTES } from "../formats/traces/text.ts";
import { list, plural } from "../model/wording.ts";
import { reportPage } from "../simulator/report/report.ts";
import { type Plan, type Simulation, simulate } from "../simulator/simulate.ts";
import { headlines, showCount, showWaits, WAIT_TITLES } from "../simulator/summary.ts";
import { UsageError } from "./exit.ts";
import { readSource } from "./files.ts";
import type { OutputOptions } from "./options.ts";
import { printData } from "./output/data.ts";
import { TextTable } from "./output/table.ts";
import { isTerminal, note, print, progressBar, showStatus } from "./output/terminal.ts";

const REDRAW_MS = 100;

export interface SimulateOptions extends OutputOptions, Pick<Plan, "order" | "backfill" | "topology" | "estimates"> {
  readonly nodes?: string;
  readonly queues?: string;
  readonly fill?: number;
  readonly seed?: number;
  readonly report?: string;
}

export async function runSimulation(file: string, options: SimulateOptions): Promise<void> {
  const { order, backfill, fill, seed, report, output } = options;
  const inputs = [file, options.nodes, options.queues].filter((path) => path !== undefined);
  if (seed !== undefined && fill === undefined)
    throw new UsageError("--seed is for --fill; a replay has no chance in it");
  if (inputs.indexOf("-") !== inputs.lastIndexOf("-")) throw new UsageError('"-" is standard input; give it only once');
  if (report !== undefined) checkReportPath(report, inputs);

  const plan: Plan = {
    nodes: options.nodes === undefined ? undefined : readNodes(await readSource(options.nodes, MOST_TRACE_BYTES)),
    queues: options.queues === undefined ? undefined : readQueues(await readSource(options.queues)),
    topology: options.topology,
    order,
    backfill,
    estimates: options.estimates,
    fill: fill === undefined ? undefined : { ratio: fill, seed: seed ?? 1 },
    onProgress: isTerminal(process.stderr) ? progressDrawer() : undefined,
  };
  const trace = readTrace(await readSource(file, MOST_TRACE_BYTES), plan.nodes !== undefined);
  const simulation = simulate(trace, plan);
  showStatus("");
  for (const remark of simulation.remarks) note(remark, "yellow");
  if (output) await printData(output, simulation.figures);
  else printFigures(simulation);
  if (report === undefined) return;
  await writeFile(report, reportPage(simulation, basename(trace.file), settingsOf(plan)));
  note(`wrote ${report}`);
}

/** Checks the report's path first, so that a mistake in it does not waste a long run. */
function checkReportPath(path: string, inputs: readonly string[]): void {
  const look = (at: string) => statSync(at, { throwIfNoEntry: false });
  const existing = look(path);
  if (existing?.isDirectory()) throw refusal(path, "is a folder; --report takes the name of a file");
  if (!look(dirname(path))?.isDirectory()) throw refusal(path, "cannot be written: its folder does not exist");
  if (existing && inputs.map(look).some((input) => input?.ino === existing.ino && input.dev === existing.dev)) {
    throw new UsageError(`--report would overwrite ${path}, which is an input`);
  }
}

function progressDrawer(): Plan["onProgress"] {
  let drawnMs = Number.NEGATIVE_INFINITY;
  return (over, total) => {
    if (performance.now() - drawnMs < REDRAW_MS) return;
    drawnMs = performance.now();
    showStatus(`${progressBar(over, total)} ${showCount(over)}/${showCount(total)} jobs`);
  };
}

function printFigures(simulation: Simulation): void {
  print(
    new TextTable().lines(
      headlines(simulation).map(([label, value]) => [{ text: `${label}:`, colour: "bold" }, value]),
    ),
  );
  const queues = "replayed" in simulation ? Object.entries(simulation.figures.queues) : [];
  if (queues.length < 2) return;
  const head = ["Queue", ...WAIT_TITLES].map((title) => ({ text: title.toUpperCase(), colour: "bold" as const }));
  print(["", ...new TextTable().lines([head, ...queues.map(([name, waits]) => [name, ...showWaits(waits)])])]);
}

function settingsOf({ nodes, queues, order, backfill = "default", fill }: Plan): string {
  const site = nodes ? plural(nodes.length, "node") : "the log's own machine";
  if (fill) return list([site, `fill ${fill.ratio}`, `seed ${fill.seed}`]);
  const orders = order === undefined && queues ? "their own orders" : `order ${order ?? "fifo"}`;
  return list([site, ...(queues ? [plural(queues.size, "queue")] : []), orders, `backfill ${backfill}`]);
}
