import { type Command, Option } from "commander";
import type { AuditQuery } from "../../model/schemas/audit.ts";
import { list } from "../../model/wording.ts";
import { connect } from "../connection/session.ts";
import { count, examples, nonEmpty, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import { note, print } from "../output/terminal.ts";
import { readPages } from "../views/listing.ts";

const COLUMNS = ["TIME", "USER", "TOKEN", "ADDRESS", "ACTION", "OUTCOME", "OBJECTS", "DETAIL"];

export function addAudit(program: Command): void {
  program
    .command("audit")
    .description("Show who changed what, and who was refused, newest first")
    .option("--user <name>", "by this user", nonEmpty)
    .option("--action <action>", "such as cancelJob", nonEmpty)
    .addOption(new Option("--outcome <outcome>").choices(["done", "refused"]))
    .option("--object <kind/name>", "such as queue/research, or job/ID", nonEmpty)
    .option("--since <time>", "since a time, or within a duration such as 2h", nonEmpty)
    .option("--limit <count>", "at most this many", count, 100)
    .addOption(outputOption())
    .addHelpText("after", examples("muster audit --object queue/research", "muster audit --outcome refused --since 1d"))
    .action(audit);
}

async function audit({ output, limit, ...filters }: OutputOptions & AuditQuery): Promise<void> {
  const { client } = await connect();
  const { items, next } = await readPages((page) => client.audit({ ...filters, ...page }), limit);
  if (output) return printData(output, { items, next });
  if (items.length === 0) return note("there are no such entries");
  const rows = items.map(({ at, user, token, address, action, outcome, objects, detail }) => {
    return [at, user, token, address, action, outcome, list(objects, "and", 2), detail];
  });
  print(new TextTable().lines([COLUMNS, ...rows]));
  if (next !== undefined) note(`these are the newest ${limit}; --limit shows more`);
}
