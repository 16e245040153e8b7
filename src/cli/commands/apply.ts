import type { Command } from "commander";
import type { Manifest } from "../../model/schemas/manifest.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import { connect, serversJobKinds } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { pointIntoFiles, readManifestFiles } from "../files.ts";
import { reportFailures, titleOf } from "../jobs/outcome.ts";
import { withSnapshots } from "../jobs/snapshots.ts";
import { withSweepFiles } from "../jobs/sweep-files.ts";
import { examples, type OutputOptions, outputOption, repeated } from "../options.ts";
import { printData } from "../output/data.ts";
import { print, printable } from "../output/terminal.ts";

export function addApply(program: Command): void {
  program
    .command("apply")
    .summary("Create or update queues, clusters, swarms and jobs")
    .description(
      "Create or update queues, clusters, swarms and jobs by name, all or none. Applying twice changes nothing. It also takes the queues of Volcano, YuniKorn and Kueue.",
    )
    .argument("[file...]", "YAML or JSON; - is standard input")
    .option("-f, --file <file>", "the same, as kubectl spells it (repeatable)", repeated)
    .addOption(outputOption())
    .addHelpText("after", examples("muster apply queues.yaml", "muster apply -f clusters.yaml -f queues.yaml"))
    .action(apply);
}

async function apply(named: string[], { file = [], output }: OutputOptions & { file?: string[] }): Promise<void> {
  const files = [...file, ...named];
  if (files.length === 0) throw new UsageError("name a file to apply, or - for standard input");
  const manifests = await readManifestFiles(files, {}, serversJobKinds);
  if (manifests.length === 0) return output ? printData(output, { items: [] }) : undefined;
  const values = await withSweepFiles(manifests.map(({ value }) => value as Manifest));
  const { client, caller } = await connect();
  const items = await client
    .apply(await withSnapshots(client, values), { caller: caller() })
    .catch((error) => Promise.reject(pointIntoFiles(error, manifests)));
  reportFailures(
    items.flatMap(({ result, object }) => (object.kind === "Job" && result !== "unchanged" ? object : [])),
  );
  if (output) await printData(output, { items });
  else print(items.map(summary));
}

function summary({ result, object }: Applied): string {
  const name = object.kind === "Job" ? titleOf(object) : object.metadata.name;
  return printable(`${object.kind.toLowerCase()} ${name} ${result}`);
}
