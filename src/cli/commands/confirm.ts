import type { Command } from "commander";
import type { Unconfirmed } from "../../model/schemas/unconfirmed.ts";
import { list, quote } from "../../model/wording.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { examples, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { TextTable } from "../output/table.ts";
import { note, print, printable } from "../output/terminal.ts";

const KINDS: readonly Unconfirmed["kind"][] = ["Token", "Link", "Grant", "Swarm", "Job"];
const WORDS = KINDS.map((kind) => `${kind.toLowerCase()}s`);

export function addConfirm(program: Command): void {
  program
    .command("confirm")
    .summary("List or release what a restore holds")
    .description("After a restore, list what is held in case it has changed since the backup, or release some of it.")
    .argument("[kind]", list(WORDS, "or"))
    .argument("[name...]", "as the list shows them")
    .option("--all", "all of that kind")
    .option("--completed", "record that the jobs succeeded after the backup, and do not run them")
    .addOption(outputOption())
    .addHelpText("after", examples("muster confirm", "muster confirm token 3f9c01d27b4e", "muster confirm jobs --all"))
    .action(confirm);
}

async function confirm(
  word: string | undefined,
  names: string[],
  options: OutputOptions & { all?: boolean; completed?: boolean },
): Promise<void> {
  const { all = false, completed, output } = options;
  if (word === undefined && !all && !completed) return show(options);
  const kind = KINDS[WORDS.findIndex((each) => each === word || each === `${word}s`)];
  if (!kind)
    throw new UsageError(
      `${word ? `${quote(word)} is not a kind that is held` : "name a kind"}; write ${list(WORDS, "or")}`,
    );
  if (all === names.length > 0) throw new UsageError("give either names, or --all");
  const items = await (await connect()).client.confirm({ kind, names: all ? undefined : names, completed });
  if (output) return printData(output, { items });
  if (items.length === 0) return note(`no ${kind.toLowerCase()} is held`);
  print(items.map(({ name }) => printable(`${kind.toLowerCase()} ${name} confirmed`)));
}

async function show({ output }: OutputOptions): Promise<void> {
  const items = await (await connect()).client.unconfirmed();
  if (output) return printData(output, { items });
  if (items.length === 0) return note("nothing is held");
  print(
    new TextTable().lines([
      ["KIND", "NAME", "DETAIL"],
      ...items.map(({ kind, name, detail }) => [kind.toLowerCase(), name, detail]),
    ]),
  );
}
