// The pod and node lists of Alibaba's cluster-trace-gpu-v2023.

import { UNIT } from "../../model/quantity.ts";
import { amountsOf, MEBIBYTE, needsOf } from "./needs.ts";
import type { Cells, DelimitedTable } from "./table.ts";
import { malformed, Trace, type TraceJob, type TraceNode } from "./trace.ts";

const POD_COLUMNS = ["name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"];
export const NODE_COLUMNS = ["sn", "cpu_milli", "memory_mib", "gpu", "model"];
const TIME_COLUMNS = ["creation_time", "deletion_time", "scheduled_time"];
const MOST_GPUS = 1024;

export function readPods(table: DelimitedTable): Trace {
  const hasTimes = TIME_COLUMNS.some((column) => table.has(column));
  const columns = [...POD_COLUMNS, ...(hasTimes ? TIME_COLUMNS : [])];
  table.require(
    columns.map((column) => [column]),
    `a pod list has ${columns.join()}`,
  );
  const trace = new Trace(table.file, "alibaba");
  for (const { line, cells } of table.rows()) trace.add(line, () => readPod(cells(), line, hasTimes));
  return trace;
}

function readPod(cells: Cells, line: number, hasTimes: boolean): TraceJob {
  const [devices, share] = [cells.whole("num_gpu"), cells.whole("gpu_milli")];
  if (devices === 0 && share > 0) throw cells.wrong("gpu_milli", "0, as num_gpu is 0");
  if (devices === 1 && (share === 0 || share > 1000)) throw cells.wrong("gpu_milli", "1 to 1000");
  if (devices > 1 && share !== 1000) throw cells.wrong("gpu_milli", "1000, as only one GPU can be shared");
  const models = cells.text("gpu_spec").split("|").filter(Boolean);
  const needs = needsOf({ ...cpuAndMemory(cells), gpu: BigInt(devices) * BigInt(share) }, devices > 0 ? models : []);
  return {
    line,
    name: cells.text("name"),
    queues: [cells.text("qos").toLowerCase()],
    times: hasTimes ? timesOf(cells) : undefined,
    groups: [{ needs, count: 1, minimum: 1 }],
  };
}

function timesOf(cells: Cells): TraceJob["times"] {
  const created = cells.whole("creation_time");
  if (cells.text("scheduled_time") === "" || cells.text("deletion_time") === "") return undefined;
  const run = cells.whole("deletion_time") - cells.whole("scheduled_time");
  if (run < 0) throw malformed("it was deleted before it was scheduled");
  return { submitMs: created * 1000, runMs: run * 1000 };
}

export function readNode(cells: Cells): TraceNode {
  const gpus = cells.whole("gpu");
  if (gpus > MOST_GPUS) throw cells.wrong("gpu", `at most ${MOST_GPUS}`);
  // A spreadsheet's last row would pass for one great node.
  if (/^((grand )?totals?|sum)?:?$/i.test(cells.text("sn"))) throw cells.wrong("sn", "the name of one node");
  return {
    name: cells.text("sn"),
    capacity: amountsOf({ ...cpuAndMemory(cells), gpu: BigInt(gpus) * UNIT }),
    models: Array.from({ length: gpus }, () => cells.text("model") || undefined),
  };
}

function cpuAndMemory(cells: Cells): Record<string, bigint> {
  return { cpu: BigInt(cells.whole("cpu_milli")), memory: BigInt(cells.whole("memory_mib")) * MEBIBYTE };
}
