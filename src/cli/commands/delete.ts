import type { Command } from "commander";
import { connect } from "../connection/session.ts";
import { examples, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { print, printable } from "../output/terminal.ts";
import { kindArgument, singular } from "../views/kinds.ts";

const KINDS = ["jobs", "swarms", "queues", "clusters", "links", "datasets", "grants"] as const;

export function addDelete(program: Command): void {
  program
    .command("delete")
    .summary("Delete a job, swarm, queue, cluster, link, dataset or grant")
    .description(
      "Delete a job with its logs, a queue or a cluster. One that still has work needs --force. A swarm's members are stopped.",
    )
    .addArgument(kindArgument(KINDS))
    .argument("<name>", "for a job, an id or a name")
    .option(
      "--force",
      "even if it has work: stop a job, drain a queue, or stop watching a cluster; give up on a swarm's unreachable members",
    )
    .addOption(outputOption())
    .addHelpText("after", examples("muster delete job train", "muster delete queue research.vision --force"))
    .action(remove);
}

async function remove(
  kind: (typeof KINDS)[number],
  name: string,
  { force, output }: OutputOptions & { force?: boolean },
): Promise<void> {
  const { client } = await connect();
  const deletion = await client.delete(kind, name, { force });
  if (output) return printData(output, deletion);
  const title = deletion.id === undefined ? deletion.name : `${deletion.name} (${deletion.id})`;
  const outcome = deletion.deleted ? "deleted" : "will be deleted once its work has ended";
  print([printable(`${singular(kind)} ${title} ${outcome}`)]);
}
