// The spellings of values in the output of Slurm's sacct.

import type { Cells } from "./table.ts";

const NO_TIME = /^(|None|Unknown)$/i;
const NO_LIMIT = /^(|UNLIMITED|Partition_Limit|INVALID)$/i;
const STAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?$/;
const SPAN = /^(?:(?:(\d{1,5})-)?(\d{1,5}):)?([0-5]\d):([0-5]\d)$/;
const SIZE = /^(\d{1,12}(?:\.\d+)?)([KMGTP]?)$/;

/** What a job takes, over all of its nodes. */
export interface JobSize {
  readonly cpus: number;
  readonly gpus: number;
  readonly mebibytes: number;
  readonly nodes: number;
  readonly models: readonly string[];
}

/** sacct writes local time with no zone. Only differences matter, so it is read as UTC. */
export function timeMs(cells: Cells, column: string): number | undefined {
  const text = cells.text(column);
  if (NO_TIME.test(text)) return undefined;
  if (/^\d{9,10}$/.test(text)) return Number(text) * 1000;
  const [, date, time, zone = "Z"] = STAMP.exec(text) ?? [];
  const ms = Date.parse(`${date}T${time}${zone}`);
  // Date.parse takes 30 February for a day of March.
  if (date && !Number.isNaN(ms) && new Date(date).toISOString().startsWith(date)) return ms;
  throw cells.wrong(column, "a time such as 2024-03-01T09:30:00, or seconds since 1970");
}

export function spanMs(cells: Cells, column: string): number {
  const parts = SPAN.exec(cells.text(column));
  if (!parts) throw cells.wrong(column, "[DAYS-]HH:MM:SS");
  const [, days = 0, hours = 0, minutes, seconds] = parts;
  return (((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
}

export function limitMs(cells: Cells): number | undefined {
  if (!NO_LIMIT.test(cells.text("Timelimit"))) return spanMs(cells, "Timelimit") || undefined;
  return NO_LIMIT.test(cells.text("TimelimitRaw")) ? undefined : cells.whole("TimelimitRaw") * 60_000 || undefined;
}

/** Reads `billing=8,cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=62.50G,node=1`. */
export function tresSize(cells: Cells, column: string): JobSize | undefined {
  if (cells.text(column) === "") return undefined;
  const amounts = new Map<string, number>();
  for (const pair of cells.text(column).split(",")) {
    const [name = "", value, ...rest] = pair.split("=").map((part) => part.trim());
    if (value === undefined || rest.length > 0) throw cells.wrong(column, "NAME=AMOUNT pairs, joined by commas");
    if (!/^(cpu|mem|node|gres\/gpu(:.+)?)$/.test(name)) continue;
    const amount = name === "mem" ? mebibytes(value) : count(value);
    if (amount === undefined) throw cells.wrong(column, `an amount for ${name}`);
    amounts.set(name, amount);
  }
  const cpus = amounts.get("cpu");
  if (cpus === undefined) throw cells.wrong(column, "cpu=COUNT in it");
  const typed = [...amounts].filter(([name]) => name.startsWith("gres/gpu:"));
  return {
    cpus,
    gpus: amounts.get("gres/gpu") ?? typed.reduce((sum, [, gpus]) => sum + gpus, 0),
    mebibytes: amounts.get("mem") ?? 0,
    nodes: amounts.get("node") ?? 1,
    models: typed.map(([name]) => name.slice("gres/gpu:".length)),
  };
}

/** The size from the plain columns, for output that has no TRES. */
export function plainSize(cells: Cells): JobSize | undefined {
  const first = (...columns: string[]): number | undefined => {
    const column = columns.find((name) => cells.text(name) !== "");
    if (column === undefined) return undefined;
    const value = count(cells.text(column));
    if (value === undefined) throw cells.wrong(column, "a whole number");
    return value;
  };
  const cpus = first("AllocCPUS", "NCPUS", "ReqCPUS");
  if (cpus === undefined) return undefined;
  const nodes = first("AllocNodes", "NNodes", "ReqNodes") ?? 1;
  // Before Slurm 21.08, a last letter said whether it is for each cpu or for each node.
  const [, written = "", each] = /^(.*?)([cn?]?)$/.exec(cells.text("ReqMem")) ?? [];
  const memory = mebibytes(written || "0");
  if (memory === undefined) throw cells.wrong("ReqMem", "a size such as 4000M or 16G");
  return { cpus, nodes, gpus: 0, mebibytes: memory * (each === "c" ? cpus : each === "n" ? nodes : 1), models: [] };
}

/** sacct shortens 2048 nodes to `2K`. */
function count(text: string): number | undefined {
  const [, digits, kilo] = /^(\d{1,9})(?:\.0|(K))?$/.exec(text) ?? [];
  return digits === undefined ? undefined : Number(digits) * (kilo ? 1024 : 1);
}

function mebibytes(text: string): number | undefined {
  const [, number, unit] = SIZE.exec(text) ?? [];
  return number === undefined ? undefined : Math.floor(Number(number) * 1024 ** ("KMGTP".indexOf(unit || "M") - 1));
}
