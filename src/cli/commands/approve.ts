import type { Command } from "commander";
import type { Approval } from "../../model/schemas/link.ts";
import { connect } from "../connection/session.ts";
import { examples, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { print, printable } from "../output/terminal.ts";

const REFERENCE = "its id here, its id at the host, or its name";

export function addApprove(program: Command): void {
  program
    .command("approve")
    .summary("Let another party's job or swarm run here")
    .description("Let a host's work run here. The id from `describe approval` means exactly what was shown there.")
    .argument("<job>", REFERENCE)
    .addOption(outputOption())
    .addHelpText("after", examples("muster get approvals", "muster describe approval train", "muster approve train"))
    .action(async (job: string, options: OutputOptions) => show(await (await connect()).client.approve(job), options));
  program
    .command("reject")
    .description("Refuse to run another party's job or swarm")
    .argument("<job>", REFERENCE)
    .option("--reason <text>", "what the host is told")
    .addOption(outputOption())
    .addHelpText("after", examples('muster reject train --reason "the image has not been reviewed"'))
    .action(async (job: string, options: OutputOptions & { reason?: string }) =>
      show(await (await connect()).client.reject(job, { reason: options.reason }), options),
    );
}

async function show(approval: Approval, { output }: OutputOptions): Promise<void> {
  if (output) return printData(output, approval);
  const { metadata, status } = approval;
  const until = status.expiresAt === undefined ? "" : `; it may start until ${status.expiresAt}`;
  const title = `${metadata.of.toLowerCase()} ${metadata.name} (${metadata.id}) of ${metadata.party}`;
  print([printable(`${title} is ${status.state.toLowerCase()}${until}`)]);
}
