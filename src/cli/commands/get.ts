import type { Command } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { tasksCsv } from "../../formats/tasks-csv.ts";
import { unlessNotFound } from "../../model/errors.ts";
import { list } from "../../model/wording.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { meansTask } from "../jobs/target.ts";
import {
  addJobFilters,
  count,
  examples,
  type Format,
  flagOf,
  type JobFilters,
  nonEmpty,
  outputOption,
} from "../options.ts";
import { printData, printStreamed } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import { note, print, write } from "../output/terminal.ts";
import { DETAIL_VIEWS, KINDS, kindArgument, type ObjectKind, VIEWS } from "../views/kinds.ts";
import { fetchUpTo, type Query } from "../views/listing.ts";
import { columnsUsed, header, type ListedItem, type ListedKind, row } from "../views/view.ts";
import { newestEventId, watchObjects } from "../views/watch.ts";

/** History grows without end, so a table shows only its newest part unless more is asked for. */
const NEWEST_FIRST: readonly ListedKind[] = ["jobs", "events"];
const NEWEST_SHOWN = 100;

interface GetOptions extends JobFilters {
  readonly job?: string;
  readonly cluster?: string;
  readonly endedSince?: string;
  readonly allAttempts?: boolean;
  readonly decided?: boolean;
  readonly limit?: number;
  readonly watch?: boolean;
  readonly output?: Format | "wide" | "csv";
}

export function addGet(program: Command): void {
  const command = program
    .command("get")
    .summary("List jobs, tasks, swarms, queues, clusters, nodes, links and more")
    .description("List objects, or show one. Jobs are your own, newest first, each with the reason for its state.")
    .addArgument(kindArgument(KINDS))
    .argument("[name]", "only this one; for a job, an id, a name or a number")
    .option("-w, --watch", "go on printing what changes")
    .option("--limit <count>", `at most this many (default: ${NEWEST_SHOWN} in a table of jobs or events)`, count)
    .addOption(outputOption("wide", "csv"));
  addJobFilters(command)
    .option("--job <job>", "tasks or events of this job", nonEmpty)
    .option("--ended-since <time>", "tasks that have ended since a time, or within a duration such as 2h", nonEmpty)
    .option("--all-attempts", "with --state failed or -o csv: also the attempts that were followed by another")
    .option("--cluster <cluster>", "nodes of this cluster", nonEmpty)
    .option("--decided", "approvals that have been decided, latest first, also of work that has started")
    .addHelpText(
      "after",
      examples(
        "muster get jobs --state queued --watch",
        "muster get job train -o yaml",
        "muster get tasks --job train --state failed",
        "muster get tasks --job sweep -o csv",
        "muster get nodes -o wide",
      ),
    )
    .action(get);
}

async function get(kind: ListedKind, name: string | undefined, options: GetOptions): Promise<void> {
  const { watch, limit, output, ...filters } = options;
  checkFilters(kind, name, Object.keys(filters));
  if (output === "csv") return printCsv(kind, name, options);
  const { client } = await connect();
  if (kind === "jobs" && name !== undefined && (await meansTask(client, name))) return get("tasks", name, options);
  const format = output === "wide" ? undefined : output;
  const most = limit ?? (NEWEST_FIRST.includes(kind) && !format ? NEWEST_SHOWN : undefined);
  const query = kind === "jobs" && !format ? { ...filters, brief: true } : filters;
  const show = printer(kind, options);

  if (watch) {
    const changes =
      kind === "events" ? eventStream(client, filters, most) : await objectStream(client, kind, name, query, most);
    for await (const items of changes) await show(items);
  } else if (name !== undefined && kind !== "events") {
    const item = await client.get(kind, name);
    await (format ? printData(format, item) : show([item]));
  } else {
    const page = await fetchUpTo(client, kind, query, most);
    if (format) return printData(format, page);
    if (page.items.length === 0) return note(await whyEmpty(client, kind, filters));
    await show(kind === "events" ? page.items.toReversed() : page.items);
    if (page.next !== undefined && limit === undefined) note(`These are the newest ${most}; --limit shows more.`);
  }
}

async function printCsv(kind: ListedKind, name: string | undefined, options: GetOptions): Promise<void> {
  const { watch, limit, output: _, ...filters } = options;
  if (kind !== "tasks") throw new UsageError(`-o csv is for tasks; ${kind} can be had as json or yaml`);
  if (watch) throw new UsageError("-o csv writes one whole table, and cannot watch");
  const { client } = await connect();
  const tasks =
    name === undefined ? (await fetchUpTo(client, kind, filters, limit)).items : [await client.get(kind, name)];
  await write(process.stdout, tasksCsv(tasks, filters));
}

/** Jobs whose pods something else makes belong to their namespace, so nobody finds them among their own. */
async function whyEmpty(client: MusterClient, kind: ListedKind, filters: JobFilters): Promise<string> {
  const match = Object.keys(filters).length > 0 ? " match" : "";
  const othersHave =
    kind === "jobs" &&
    !filters.allUsers &&
    (await client.list(kind, { ...filters, allUsers: true, limit: 1 })).items[0];
  return othersHave ? `no jobs of yours${match}; --all-users shows those of others` : `no ${kind}${match}`;
}

function checkFilters(kind: ListedKind, name: string | undefined, given: readonly string[]): void {
  const allowed: readonly string[] = VIEWS[kind].filters;
  const wrong = given.find((key) => !allowed.includes(key));
  if (wrong) {
    throw new UsageError(`${kind} have no filter ${flagOf(wrong)}; they have ${list(allowed.map(flagOf)) || "none"}`);
  }
  if (name === undefined) return;
  if (kind === "events") throw new UsageError("events have no names; for a job's, use --job");
  if (given.length > 0) throw new UsageError(`give a name or ${list(given.map(flagOf))}, not both`);
}

/** Prints batches of items: as one table that grows, or as a stream of values. */
function printer<K extends ListedKind>(
  kind: K,
  { output, allUsers }: GetOptions,
): (items: ListedItem<K>[]) => Promise<void> {
  const columns = VIEWS[kind].columns.filter(
    ({ title, wide }) => !wide || output === "wide" || (allUsers && title === "OWNER"),
  );
  const table = new TextTable();
  let used: typeof columns | undefined;
  return async (items) => {
    if (output === "json" || output === "yaml") for (const item of items) await printStreamed(output, item);
    else if (items.length > 0) {
      // The first batch decides which columns the table has.
      const shown = used ?? columnsUsed(columns, items);
      print(table.lines([...(used ? [] : [header(shown)]), ...items.map((item) => row(shown, item))]));
      used = shown;
    }
  };
}

async function* eventStream(
  client: MusterClient,
  query: Query<"events">,
  most: number | undefined,
): AsyncGenerator<ListedItem<"events">[]> {
  const before = await newestEventId(client);
  const { items } = await fetchUpTo(client, "events", query, most ?? NEWEST_SHOWN);
  yield items.toReversed();
  for await (const event of client.watch({ job: query.job, cursor: items[0]?.id ?? before })) yield [event];
}

async function objectStream<K extends ObjectKind>(
  client: MusterClient,
  kind: K,
  name: string | undefined,
  query: Query<K>,
  most: number | undefined,
): Promise<AsyncGenerator<ListedItem<K>[]>> {
  if (name === undefined)
    return watchObjects(client, kind, async () => (await fetchUpTo(client, kind, query, most)).items);
  // A job's name may come to mean a newer job, so the watch holds on to its id.
  const key = DETAIL_VIEWS[kind].key(await client.get(kind, name));
  return watchObjects(client, kind, async () => {
    const item = await client.get(kind, key).catch(unlessNotFound);
    return item ? [item] : [];
  });
}
