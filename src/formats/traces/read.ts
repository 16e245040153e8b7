import { MusterError } from "../../model/errors.ts";
import { readQuantity, UNIT } from "../../model/quantity.ts";
import { node as nodeSchema } from "../../model/schemas/node.ts";
import { validate } from "../../model/schemas/validate.ts";
import { quote } from "../../model/wording.ts";
import { refusal, type Source } from "../source.ts";
import { NODE_COLUMNS, readNode, readPods } from "./alibaba.ts";
import { isJson, readExport } from "./exported.ts";
import { readHistory } from "./history.ts";
import { amountsOf } from "./needs.ts";
import { readSacct, SACCT_COMMAND, SACCT_MARKS } from "./sacct.ts";
import { isSwf, readSwf } from "./swf.ts";
import { DelimitedTable } from "./table.ts";
import { traceText } from "./text.ts";
import { malformed, type Trace, type TraceNode } from "./trace.ts";

/** Tells the format from the content. `onNodes` says that the jobs will run on other nodes than the log's machine. */
export function readTrace(source: Source, onNodes: boolean): Trace {
  const { name } = source;
  const text = traceText(source);
  if (text.trim() === "") throw refusal(name, "is empty");
  if (isJson(text)) return readHistory(name, text);
  const lines = text.split("\n");
  if (isSwf(lines)) return readSwf(name, lines, onNodes);
  const pods = DelimitedTable.find(name, lines, ["num_gpu", "gpu_milli"]);
  if (pods) return readPods(pods);
  const jobs = DelimitedTable.find(name, lines, SACCT_MARKS);
  if (jobs) return readSacct(jobs, onNodes);
  if (DelimitedTable.find(name, lines, ["sn"]))
    throw refusal(name, "is a list of nodes; give it to --nodes, beside a trace");
  if (/^\s*JobID\b|^\d+\S*\|/m.test(text.slice(0, 1000))) {
    throw refusal(name, `looks like sacct's output, but has no header of fields joined by "|"; use: ${SACCT_COMMAND}`);
  }
  throw refusal(
    name,
    "is in no format that can be replayed: an SWF log, an Alibaba pod list, " +
      'the output of "sacct --parsable2", or that of "muster get jobs -o json"',
  );
}

/** Without one of its nodes a cluster would give other figures, so here a malformed row is an error. */
export function readNodes(source: Source): TraceNode[] {
  const nodes = new Map<string, TraceNode>();
  for (const { line, read } of nodeRows(source.name, traceText(source))) {
    try {
      const node = read();
      const key = `${node.cluster}/${node.name}`;
      if (nodes.has(key)) throw malformed(`there are two nodes called ${quote(node.name)}`);
      nodes.set(key, node);
    } catch (error) {
      throw error instanceof MusterError ? refusal(`${source.name}:${line}`, error.message) : error;
    }
  }
  if (nodes.size === 0) throw refusal(source.name, "has no nodes in it");
  return [...nodes.values()];
}

function nodeRows(file: string, text: string): { line: number; read: () => TraceNode }[] {
  if (isJson(text))
    return [...readExport(file, text)].map(({ line, value }) => ({ line, read: () => exported(value) }));
  const advice = `a list of nodes is CSV with the header ${NODE_COLUMNS.join()}, or what "muster get nodes -o json" prints`;
  const table = DelimitedTable.find(file, text.split("\n"), NODE_COLUMNS);
  if (!table) throw refusal(file, `no header was found; ${advice}`);
  table.require(
    NODE_COLUMNS.filter((column) => column !== "model").map((column) => [column]),
    advice,
  );
  return [...table.rows()].map(({ line, cells }) => ({ line, read: () => readNode(cells()) }));
}

function exported(value: unknown): TraceNode {
  const { metadata, status } = validate(nodeSchema, value);
  const amounts = Object.entries(status.capacity).map(([resource, written]) => {
    const amount = readQuantity(written)?.amount;
    if (amount === undefined) throw malformed(`its ${resource}, ${quote(written)}, is not a quantity`);
    return [resource, amount] as const;
  });
  const models = status.gpus.map(({ model }) => model);
  const capacity = amountsOf({ ...Object.fromEntries(amounts), gpu: BigInt(models.length) * UNIT });
  return { ...metadata, capacity, models };
}
