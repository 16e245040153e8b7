import type { Command } from "commander";
import type { Deletion, DeletionQuery } from "../../model/schemas/requests.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { reportRefusal, selectJobs, usesFilters } from "../jobs/selection.ts";
import { addJobFilters, examples, type JobFilters, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { note, print, printable } from "../output/terminal.ts";
import { kindArgument, singular } from "../views/kinds.ts";

const KINDS = ["jobs", "swarms", "queues", "clusters", "links", "datasets", "grants"] as const;

export function addDelete(program: Command): void {
  const command = program
    .command("delete")
    .summary("Delete a job, swarm, queue, cluster, link, dataset or grant")
    .description(
      "Delete a job with its logs, a queue or a cluster. One that still has work needs --force. A swarm's members are stopped.",
    )
    .addArgument(kindArgument(KINDS))
    .argument("[name]", "for a job, an id, a name or a number; or use filters")
    .option(
      "--force",
      "even if it has work: stop a job, drain a queue, or stop watching a cluster; give up on a swarm's unreachable members",
    )
    .option(
      "--reason <text>",
      "why a grant is revoked, or why another party's swarm is stopped, which its host is told",
    )
    .addOption(outputOption());
  addJobFilters(command)
    .addHelpText(
      "after",
      examples(
        "muster delete job train",
        "muster delete jobs --state finished -l sweep=7",
        "muster delete queue research.vision --force",
        'muster delete grant scans-for-a --reason "the study has ended"',
      ),
    )
    .action(remove);
}

async function remove(
  kind: (typeof KINDS)[number],
  name: string | undefined,
  { force, reason, output, ...filters }: OutputOptions & JobFilters & DeletionQuery,
): Promise<void> {
  if (reason !== undefined && kind !== "grants" && kind !== "swarms")
    throw new UsageError("--reason is for a grant, or for a swarm that runs for another party");
  if (kind === "jobs") usesFilters(name === undefined ? [] : [name], filters, "delete", "--state finished");
  else if (Object.keys(filters).length > 0)
    throw new UsageError(`filters are for jobs; name the ${singular(kind)} to delete`);
  else if (name === undefined) throw new UsageError(`name the ${singular(kind)} to delete`);
  const { client } = await connect();
  if (name !== undefined) {
    const deletion = await client.delete(kind, name, { force, reason });
    return output ? printData(output, deletion) : report(deletion);
  }
  const jobs = await selectJobs(client, { ...filters, brief: true });
  if (jobs.length === 0) note("no jobs to delete");
  const items: Deletion[] = [];
  for (const { metadata } of jobs) {
    const deletion = await client
      .delete(kind, metadata.id, { force })
      .catch((error) => reportRefusal(error, ["NotFound"]));
    if (deletion) items.push(deletion);
    if (deletion && !output) report(deletion);
  }
  if (output) await printData(output, { items });
}

function report({ kind, name, id, deleted }: Deletion): void {
  const title = id === undefined ? name : `${name} (${id})`;
  print([
    printable(`${kind.toLowerCase()} ${title} ${deleted ? "deleted" : "will be deleted once its work has ended"}`),
  ]);
}
