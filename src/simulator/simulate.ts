import { refusal } from "../formats/source.ts";
import type { Trace } from "../formats/traces/trace.ts";
import { MusterError } from "../model/errors.ts";
import { list } from "../model/wording.ts";
import type { Accuracy } from "./accuracy.ts";
import { groupBy, utilizationOf, type Waits, waitsOf } from "./figures.ts";
import { type Filled, fill, workload } from "./fill.ts";
import { type Replayed, replay } from "./replay.ts";
import { type Setup, Site } from "./site.ts";

const MOST_NAMED = 10;
const ESTIMATES = 10_000;

export interface Plan extends Partial<Omit<Setup, "makesQueues">> {
  readonly fill?: { readonly ratio: number; readonly seed: number };
  /** At most how many jobs are sampled for the accuracy of estimates. */
  readonly estimates?: number;
  readonly onProgress?: (over: number, total: number) => void;
}

/** Rows of the trace that are not in the figures. */
interface Omissions {
  readonly malformedRows: number;
  readonly skippedRows: number;
}

export interface ReplayFigures extends Waits, Omissions {
  readonly utilization: number;
  readonly resource: string;
  readonly preemptions: number;
  readonly neverFit: number;
  /** Left out if no sampled job had to wait. */
  readonly estimates?: Accuracy;
  readonly queues: Readonly<Record<string, Waits>>;
}

export interface FillFigures extends Omissions {
  readonly jobs: number;
  readonly placed: number;
  readonly gpuAllocation: number;
}

/** `remarks` name what was left out or assumed. */
export type Simulation = { readonly remarks: readonly string[] } & (
  | { readonly figures: ReplayFigures; readonly replayed: Replayed }
  | { readonly figures: FillFigures; readonly filled: Filled }
);

export function simulate(trace: Trace, plan: Plan): Simulation {
  const leftOut = new Map(trace.leftOut);
  const jobs = plan.fill ? trace.jobs : trace.jobs.filter(({ times }) => times);
  if (jobs.length < trace.jobs.length) leftOut.set("of jobs that never ran", trace.jobs.length - jobs.length);
  const remarks = [
    ...named(trace, trace.malformed, "malformed row", "left out"),
    ...[...leftOut].map(([why, count]) => `left out ${counted(count, "row")} ${why}`),
  ];
  const skippedRows = [...leftOut.values()].reduce((sum, count) => sum + count, 0);
  const omissions = { malformedRows: trace.malformed.length, skippedRows };
  if (trace.jobs.length === 0) throw refusal(trace.file, ["has no job that can be replayed", ...remarks].join("\n"));
  if (jobs.length === 0) throw refusal(trace.file, "has no run times to replay; to try packing alone, use --fill 1.3");
  remarks.push(...trace.notes);

  const nodes = plan.nodes ?? (trace.machine && [trace.machine]);
  if (!nodes) throw refusal(trace.file, `does not say what it ran on; ${NODES_ADVICE[trace.format]}`);
  const site = new Site({ ...plan, nodes, makesQueues: trace.format === "history" });
  if (plan.fill) {
    const offered = workload(site, jobs, plan.fill.ratio, plan.fill.seed);
    const filled = fill(site, offered, (over) => plan.onProgress?.(over, offered.length));
    const gpuAllocation = filled.steps.at(-1)?.allocation ?? 0;
    return { figures: { jobs: offered.length, placed: filled.placed, gpuAllocation, ...omissions }, filled, remarks };
  }

  const replayed = replay(site, jobs, {
    estimates: plan.estimates ?? ESTIMATES,
    onProgress: (over) => plan.onProgress?.(over, jobs.length),
  });
  const { finished, moments, resource, preemptions } = replayed;
  const neverFit = replayed.neverFit.map(({ job, message }) => ({ line: job.line, message }));
  remarks.push(...named(trace, neverFit, "job", "can never start"));
  if (finished.length === 0) throw new MusterError("Invalid", remarks.join("\n"));
  const byQueue = [...groupBy(finished, ({ queue }) => queue)].sort(([a], [b]) => (a < b ? -1 : 1));
  const idle = [...(plan.queues?.keys() ?? [])].filter(
    (name) => !byQueue.some(([queue]) => queue === name || queue.startsWith(`${name}.`)),
  );
  if (idle.length > 0) remarks.push(`no job ran in the ${idle.length > 1 ? "queues" : "queue"} ${list(idle)}`);
  const figures = {
    ...waitsOf(finished),
    utilization: utilizationOf(moments),
    resource,
    preemptions,
    neverFit: neverFit.length,
    estimates: replayed.estimates,
    ...omissions,
    queues: Object.fromEntries(byQueue.map(([queue, ofQueue]) => [queue, waitsOf(ofQueue)])),
  };
  return { figures, replayed, remarks };
}

const NODES_ADVICE: Readonly<Record<Trace["format"], string>> = {
  swf: 'add a line such as "; MaxProcs: 128", or give --nodes',
  alibaba: "give the list of nodes with --nodes",
  sacct: "give --nodes",
  history: 'give --nodes, with what "muster get nodes -o json" prints',
};

function named({ file }: Trace, rows: Trace["malformed"], noun: string, fate: string): string[] {
  if (rows.length === 0) return [];
  const lines = rows.slice(0, MOST_NAMED).map(({ line, message }) => `  ${file}:${line}: ${message.split("\n")[0]}`);
  const more = rows.length > MOST_NAMED ? [`  and ${(rows.length - MOST_NAMED).toLocaleString("en")} more`] : [];
  return [[`${counted(rows.length, noun)} ${fate}:`, ...lines, ...more].join("\n")];
}

function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
