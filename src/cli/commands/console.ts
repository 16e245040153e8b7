import type { Command } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { openBrowser } from "../browser.ts";
import { connect } from "../connection/session.ts";
import { examples, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { note, print, printable } from "../output/terminal.ts";

export interface ConsoleOptions extends OutputOptions {
  readonly open: boolean;
}

export function addConsole(program: Command): void {
  program
    .command("console")
    .summary("Open the web console")
    .description("Open the web console in a browser, signed in. The link works once, within two minutes.")
    .option("--no-open", "only print the link")
    .addOption(outputOption())
    .addHelpText("after", examples("muster console", "BROWSER=firefox muster console"))
    .action(async (options: ConsoleOptions) => showConsole((await connect()).client, options));
}

export async function showConsole(client: MusterClient, { open, output }: ConsoleOptions): Promise<void> {
  const ticket = await client.ticket();
  const isOpened = open && (await openBrowser(ticket));
  if (output) return printData(output, ticket);
  note(isOpened ? "opening the console in your browser" : "open this link within two minutes; it signs you in once");
  print([printable(ticket.url)]);
}
