// What sacct prints.

import { includes } from "../../../model/indexes.ts";
import type { Surroundings } from "../../command.ts";
import { writeLines } from "../formats/lines.ts";
import type { Unit } from "../formats/sizes.ts";
import { longSpan } from "../formats/spans.ts";
import { valueWriter } from "../formats/values.ts";
import { readContext } from "../jobs/context.ts";
import { needFullJobs } from "../jobs/fields.ts";
import { joined, type Target } from "../jobs/finding.ts";
import { readRecords } from "../jobs/progress.ts";
import { type JobRecord, unfolded } from "../jobs/record.ts";
import { isOnNodes, type Selection, select } from "../jobs/selection.ts";
import { Users } from "../jobs/users.ts";
import { alignedTable, type Delimiting, delimitedTable, parseColumns } from "./table.ts";
import { clipped, isInWindow, type Period, windowOf } from "./window.ts";

export interface AccountingRequest {
  readonly selection: Selection;
  readonly period: Period;
  /** Whether only the part of each run that falls in the period counts. */
  readonly clips: boolean;
  readonly format: string;
  /** Without it, the columns are aligned. */
  readonly delimiting?: Delimiting;
  readonly hasHeadings: boolean;
  readonly hasSteps: boolean;
  readonly hasEarlierAttempts: boolean;
  /** Whether each waiting element of an array has its own line. */
  readonly unfolds: boolean;
  readonly unit?: Unit;
  readonly keepsUnits: boolean;
}

const DIALECT = { noText: "", noTime: "Unknown", span: longSpan };

export async function listAccounting(request: AccountingRequest, surroundings: Surroundings): Promise<number> {
  const { selection, delimiting, unit, keepsUnits } = request;
  const { env, connect, write } = surroundings;
  const { ids } = selection;
  const columns = parseColumns(request.format);
  const getters = columns.map(({ ofJob }) => ofJob);
  const window = windowOf(request.period, ids.length > 0, Date.now());

  const { client } = await connect();
  const users = await Users.of(client, env);
  const search = { isFull: needFullJobs(getters), endedSinceMs: window.fromMs };
  const { named, targets } = await select(client, users, selection, search);
  const submitted = targets.filter(({ terms }) => terms.submitMs <= window.toMs);
  const records = (await readRecords(client, submitted, request.hasEarlierAttempts ? "attempts" : "all", window.fromMs))
    .filter((record) => isInWindow(record, window) && isOnNodes(record, selection))
    .map((record) => (request.clips ? clipped(record, window, Date.now()) : record));

  const context = await readContext(client, records, getters, { users, unit, keepsUnits });
  const textOf = valueWriter(DIALECT, surroundings);
  const table = delimiting ? delimitedTable(columns, delimiting) : alignedTable(columns);
  const namedWith = (...steps: (string | undefined)[]): ((record: JobRecord) => boolean) =>
    ids.length > 0 ? isAmong(named.filter((_, at) => steps.includes(ids[at]?.step))) : () => true;
  const [showsJob, showsStep] = [namedWith(undefined), namedWith(undefined, "batch")];
  const linesOf = (record: JobRecord): string[] => {
    const hasStep = request.hasSteps && record.terms.isBatch && record.tasks.length > 0 && showsStep(record);
    const rows = [...(showsJob(record) ? (["ofJob"] as const) : []), ...(hasStep ? (["ofStep"] as const) : [])];
    return rows.map((row) => table.line(columns.map((column) => textOf(column[row](record, context)))));
  };
  if (request.hasHeadings) await writeLines(write, table.headings);
  await writeLines(write, request.unfolds ? unfolded(records) : records, linesOf);
  return 0;
}

function isAmong(targets: readonly (Target | undefined)[]): (record: JobRecord) => boolean {
  const byJob = new Map(joined(targets).map((target) => [target.terms.id, target]));
  return ({ terms, index }) => {
    const target = byJob.get(terms.id);
    return target !== undefined && (!target.indexes || index === undefined || includes(target.indexes, index));
  };
}
