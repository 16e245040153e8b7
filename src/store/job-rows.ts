// Reads jobs so that no statement brings in much: a long text is left out of its batch, and read by itself.

import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import { parseInSteps } from "../model/parse-in-steps.ts";
import { Semaphore } from "../runtime/semaphore.ts";
import { OUTLINED_PAST_BYTES, type ProgramPart, withPart } from "./outlines.ts";
import { rowsOf, type Source } from "./pace.ts";
import type { JobDefinition, StoredJob } from "./records.ts";
import type { Rows } from "./scan.ts";
import { attachTexts, hasSharedTexts } from "./shared-texts.ts";
import type { Tables } from "./tables.ts";

const SHORT_BYTES = 8192;
/** A job that an earlier version took may have 16 MiB, and any number of commands may name it at once. */
const LONG_READS = new Semaphore(2);

/** With "outline", a job that has one comes with that in place of its definition. */
export type Detail = "outline" | "whole";

export interface FoundJob extends StoredJob {
  readonly isOutline?: boolean;
}

/** A text is null if it is long. */
export interface JobRow {
  readonly key: number;
  readonly id: string;
  readonly body: string | null;
  readonly definition: string | null;
  readonly outline: string | null;
}

/** Neither database reads a text to learn its length. */
export function bodyIfAtMost(bytes: number): RawBuilder<string | null> {
  return sql`case when octet_length(body) <= ${sql.lit(bytes)} then body end`;
}

/** This uses subqueries, since with a join SQLite would sort every job in several states to find the newest. */
export function selectJobs(jobs: Rows<"jobs">, detail: Detail): SelectQueryBuilder<Tables, "jobs", JobRow> {
  const from = (table: keyof Tables, bytes: number): RawBuilder<string | null> =>
    sql`(select ${bodyIfAtMost(bytes)} from ${sql.table(table)} where job = jobs.id)`;
  const isWhole = detail === "whole";
  return jobs.select([
    "arrival as key",
    "id",
    bodyIfAtMost(SHORT_BYTES).as("body"),
    from("job_definitions", isWhole ? SHORT_BYTES : OUTLINED_PAST_BYTES).as("definition"),
    (isWhole ? sql<null>`null` : from("job_outlines", SHORT_BYTES)).as("outline"),
  ]);
}

/** Yields the rows' jobs, but for any that is deleted meanwhile. A job with a long text ends its batch. */
export async function* jobsIn(source: Source, rows: readonly JobRow[], detail: Detail): AsyncGenerator<FoundJob[]> {
  let batch: FoundJob[] = [];
  for (const row of rows) {
    const { id, body, outline } = row;
    const short: JobDefinition | undefined = row.definition === null ? undefined : JSON.parse(row.definition);
    const whole = short && !hasSharedTexts(short) ? short : undefined;
    if (body !== null && (whole ?? outline) !== null) {
      batch.push({ record: JSON.parse(body), definition: whole ?? JSON.parse(outline ?? ""), isOutline: !whole });
      continue;
    }
    const record = body === null ? await readRecord(source, id) : JSON.parse(body);
    const outlined =
      detail === "outline" && !whole ? await readLong<JobDefinition>(source, "job_outlines", "body", id) : undefined;
    const found = outlined ?? (await readDefinition(source, id, short));
    if (record && found) batch.push({ record, definition: found, isOutline: outlined !== undefined });
    yield batch;
    batch = [];
  }
  yield batch;
}

/** Gives an outline what it lacks: all of the definition, or these parts of it. */
export async function fillOutline(
  source: Source,
  job: FoundJob,
  wanted: "whole" | readonly ProgramPart[],
): Promise<StoredJob> {
  let { record, definition } = job;
  if (!job.isOutline) return job;
  if (wanted === "whole") {
    return { record, definition: (await readDefinition(source, record.id)) ?? definition };
  }
  for (const part of wanted) {
    definition = withPart(definition, (await readLong(source, "job_outlines", part, record.id)) ?? []);
  }
  return { record, definition };
}

async function readDefinition(source: Source, id: string, short?: JobDefinition): Promise<JobDefinition | undefined> {
  const stored = short ?? (await readLong<JobDefinition>(source, "job_definitions", "body", id));
  return stored && (await attachTexts(source, [stored])) ? stored : undefined;
}

async function readRecord(source: Source, id: string): Promise<unknown> {
  const [row] = await rowsOf(source, source.db.selectFrom("jobs").select("body").where("id", "=", id));
  return row && JSON.parse(row.body);
}

/** Reads JSON of any length by itself, and one that is very long only once there is memory for it. */
export async function readLong<Value>(
  source: Source,
  table: "job_definitions" | "job_outlines",
  column: "body" | ProgramPart,
  job: string,
): Promise<Value | undefined> {
  const row = source.db.selectFrom(table).where("job", "=", job);
  const text = sql.ref<string>(column);
  const bytes = sql<number>`octet_length(${text})`;
  const ifSmall = sql<string | null>`case when ${bytes} <= ${sql.lit(16 * SHORT_BYTES)} then ${text} end`;
  const [first] = await rowsOf(source, row.select([bytes.as("bytes"), ifSmall.as("text")]));
  if (!first) return undefined;
  if (first.text !== null) return JSON.parse(first.text);
  await source.pace.hold(first.bytes);
  return LONG_READS.run(async () => {
    const [second] = await rowsOf(source, row.select(text.as("text")));
    if (!second) return undefined;
    for (const steps = parseInSteps(second.text); ; ) {
      await source.pace.pause();
      const step = steps.next();
      if (step.done) return step.value as Value;
    }
  });
}
