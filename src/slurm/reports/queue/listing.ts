// What squeue prints.

import type { Surroundings } from "../../command.ts";
import { type Format, parseLayout, parseOrder, rowLine } from "../formats/columns.ts";
import { type Headings, headingLines } from "../formats/headings.ts";
import { writeLines } from "../formats/lines.ts";
import { shortSpan } from "../formats/spans.ts";
import { valueWriter } from "../formats/values.ts";
import { readContext } from "../jobs/context.ts";
import { estimatesOf, FIELDS, needFullJobs } from "../jobs/fields.ts";
import { NO_SUCH_JOB } from "../jobs/ids.ts";
import { readRecords } from "../jobs/progress.ts";
import { isRemembered, remembered, rememberedSinceMs } from "../jobs/recent.ts";
import { unfolded } from "../jobs/record.ts";
import { isOnNodes, type Selection, select } from "../jobs/selection.ts";
import { OUTCOMES, type State, shownState } from "../jobs/states.ts";
import { Users } from "../jobs/users.ts";
import { QUEUE_COLUMNS, sortKey } from "./columns.ts";

export interface QueueRequest {
  readonly selection: Selection;
  /** Default: those of jobs that have not ended. */
  readonly states?: readonly State[];
  readonly format: Format;
  readonly order: string;
  readonly headings?: Headings;
  /** Whether each waiting element of an array has its own line. */
  readonly unfolds: boolean;
  readonly keepsUnits: boolean;
}

const DIALECT = { noText: "(null)", noTime: "N/A", span: shortSpan };
const LIKELY = "START_TIME is the likely start, from past run times; -O StartByLimits gives that from time limits";

export async function listQueue(request: QueueRequest, surroundings: Surroundings): Promise<number> {
  const { selection, states, keepsUnits } = request;
  const { env, connect, write, complain } = surroundings;
  const layout = parseLayout(request.format, QUEUE_COLUMNS, "job");
  const getters = layout.columns.map(({ field }) => field.get);
  const wantsEnded = states?.some((state) => OUTCOMES.includes(state)) ?? false;

  const { client } = await connect();
  const users = await Users.of(client, env);
  const search = { isFull: needFullJobs(getters), endedSinceMs: wantsEnded ? rememberedSinceMs() : undefined };
  const { named, targets } = await select(client, users, selection, search);
  if (named.length === 1 && !(named[0] && isRemembered(named[0]))) {
    return complain(`slurm_load_jobs error: ${NO_SUCH_JOB}`);
  }
  const all = await readRecords(
    client,
    targets.filter(isRemembered),
    wantsEnded ? "all" : "unfinished",
    search.endedSinceMs,
  );
  const records = remembered(all).filter(
    (record) => (states?.includes(shownState(record)) ?? true) && isOnNodes(record, selection),
  );

  const context = await readContext(client, records, getters, { users, keepsUnits });
  records.sort(parseOrder(request.order, (letter) => sortKey(letter, context)));
  const textOf = valueWriter(DIALECT, surroundings);
  await writeLines(write, headingLines(layout, request.headings));
  const rows = request.unfolds ? unfolded(records) : records;
  await writeLines(write, rows, (record) => [rowLine(layout, ({ get }) => textOf(get(record, context)))]);
  // The table is Slurm's own, which programs read, so the kind of its times is said beside it.
  const showsStarts = request.headings && getters.includes(FIELDS.expectedStart);
  if (showsStarts && records.some((record) => estimatesOf(record).likelyStartAt)) surroundings.note(LIKELY);
  return 0;
}
