// The output of Slurm's `sacct --parsable2`.

import { UNIT } from "../../model/quantity.ts";
import { type Amounts, addTo, showAmount } from "../../model/resources.ts";
import { list } from "../../model/wording.ts";
import { MEBIBYTE, needsOf } from "./needs.ts";
import { type JobSize, limitMs, plainSize, spanMs, timeMs, tresSize } from "./sacct-fields.ts";
import type { Cells, DelimitedTable } from "./table.ts";
import { malformed, Trace, type TraceGroup, type TraceRow } from "./trace.ts";

export const SACCT_MARKS = ["JobID", "JobIDRaw"];
/** With sacct's own form of times, which has no zone, arrivals after a change of the clocks would be an hour off. */
export const SACCT_COMMAND =
  "SLURM_TIME_FORMAT=%s sacct --allusers --allocations --parsable2 --starttime DATE " +
  "--format JobID,User,Account,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,ReqTRES,AllocTRES,State";

const REQUIRED = [
  ["Submit"],
  ["Start"],
  ["End", "Elapsed", "ElapsedRaw"],
  ["AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS"],
];

/** A moment at which resources were allocated or released. */
interface Change {
  readonly atMs: number;
  readonly amounts: Amounts;
  readonly times: 1 | -1;
}

/** On nodes a job is a gang, with a task for each node that it had. Otherwise it is one task on one large machine. */
export function readSacct(table: DelimitedTable, onNodes: boolean): Trace {
  table.require(REQUIRED, `make the file with: ${SACCT_COMMAND}`);
  const trace = new Trace(table.file, "sacct");
  const changes: Change[] = [];

  const readRow = (cells: Cells, line: number): TraceRow => {
    const id = cells.text("JobID") || cells.text("JobIDRaw");
    // A spreadsheet writes job 101 as 101.0, which is also its first step. But a step has no time limit of its own.
    const name = cells.text("Timelimit") === "" ? id : id.replace(/^(\d+)\.0$/, "$1");
    if (!/^\d+(_(\d+|\[.*)|\+\d+)?(\..+)?$/.test(name)) throw cells.wrong("JobID", "a job's number");
    if (/^[\d_+]+\./.test(name)) return "of job steps";
    const startMs = timeMs(cells, "Start");
    if (startMs === undefined || /^PENDING/i.test(cells.text("State"))) return "of jobs that never started";
    const isRunning = /^(RUNNING|SUSPENDED)/i.test(cells.text("State"));
    if (isRunning || (table.has("End") && timeMs(cells, "End") === undefined)) return "of jobs that had not ended";
    const runMs = runOf(cells, startMs);
    const [requested, given] = [tresSize(cells, "ReqTRES"), tresSize(cells, "AllocTRES")];
    // Older versions of Slurm give a job that was cancelled in the queue a start, at the time of its end.
    if (runMs === 0 && !given && /^(CANCELLED|$)/i.test(cells.text("State"))) return "of jobs that never started";
    const size = given ?? requested ?? plainSize(cells);
    if (!size || size.cpus === 0) throw malformed("it ran, but has no cpu");
    const submitMs = timeMs(cells, "Eligible") ?? timeMs(cells, "Submit");
    if (submitMs === undefined) throw cells.wrong("Submit", "a time");

    // The model that a job was given does not mean that it needed it.
    const groups = onNodes
      ? split({ ...size, models: requested?.models ?? [] })
      : split({ ...size, nodes: 1, models: [] });
    const timeLimitMs = limitMs(cells);
    for (const { needs } of onNodes ? [] : groups) {
      changes.push({ atMs: startMs, amounts: needs.resources, times: 1 });
      changes.push({ atMs: startMs + Math.max(runMs, 1), amounts: needs.resources, times: -1 });
    }
    return {
      line,
      name,
      user: cells.text("User") || cells.text("UID") || undefined,
      queues: [cells.text("Account"), cells.text("Partition")].map((queue) => queue.toLowerCase()),
      times: { submitMs, runMs },
      timeLimitMs,
      groups,
    };
  };

  for (const { line, cells } of table.rows()) trace.add(line, () => readRow(cells(), line));
  if (!table.has("Timelimit") && !table.has("TimelimitRaw")) {
    trace.notes.push("there is no column Timelimit, so no job has a time limit to backfill by");
  }
  if (onNodes) return trace;
  const capacity = peakOf(changes);
  const models = Array.from({ length: Number((capacity.get("gpu") ?? 0n) / UNIT) }, () => undefined);
  trace.machine = { name: "machine", capacity, models };
  const peak = list([...capacity].map(([resource, amount]) => showAmount(resource, amount)));
  trace.notes.push(`without --nodes, the cluster is one machine with the most that the log used at once: ${peak}`);
  return trace;
}

/** Elapsed is right across a change of the clocks, and leaves out time spent suspended. */
function runOf(cells: Cells, startMs: number): number {
  if (cells.text("ElapsedRaw") !== "") return cells.whole("ElapsedRaw") * 1000;
  const endMs = cells.text("Elapsed") === "" ? timeMs(cells, "End") : undefined;
  if (endMs === undefined) return spanMs(cells, "Elapsed");
  if (endMs < startMs) throw malformed("it ends before it starts");
  return endMs - startMs;
}

/** Shares a job out among its nodes, as evenly as whole cpus and GPUs allow. */
function split({ cpus, gpus, mebibytes, nodes, models }: JobSize): TraceGroup[] {
  if (nodes < 1 || nodes > cpus) throw malformed(`it has ${cpus} cpus on ${nodes} nodes`);
  if (gpus > 1_000_000) throw malformed(`${gpus} GPUs are more than any cluster has`);
  const edges = [...new Set([0, cpus % nodes, gpus % nodes, nodes])].sort((a, b) => a - b);
  return edges.slice(1).map((end, at) => {
    const first = edges[at] ?? 0;
    const part = (total: number): bigint => BigInt(Math.floor(total / nodes) + Number(first < total % nodes)) * UNIT;
    const amounts = { cpu: part(cpus), gpu: part(gpus), memory: BigInt(Math.floor(mebibytes / nodes)) * MEBIBYTE };
    return { needs: needsOf(amounts, amounts.gpu > 0n ? models : []), count: end - first, minimum: end - first };
  });
}

function peakOf(changes: Change[]): Amounts {
  const [used, peak] = [new Map<string, bigint>(), new Map<string, bigint>()];
  for (const { amounts, times } of changes.sort((a, b) => a.atMs - b.atMs || a.times - b.times)) {
    addTo(used, amounts, times);
    for (const [resource, amount] of used) if (amount > (peak.get(resource) ?? 0n)) peak.set(resource, amount);
  }
  return peak;
}
