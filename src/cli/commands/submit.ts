import type { Command } from "commander";
import type { JobManifest } from "../../model/schemas/job.ts";
import { connect } from "../connection/session.ts";
import { pointIntoFiles, readManifestFiles } from "../files.ts";
import { awaitEnd, reportFailures } from "../jobs/outcome.ts";
import { submitOnce } from "../jobs/submission.ts";
import { examples, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { print, printable } from "../output/terminal.ts";

export function addSubmit(program: Command): void {
  program
    .command("submit")
    .summary("Make new jobs from manifests")
    .description("Make new jobs from manifests, all of them or none, and print their ids.")
    .argument("<file...>", "YAML or JSON; - is standard input")
    .option("--wait", "wait until they have ended, and fail unless all completed")
    .addOption(outputOption())
    .addHelpText("after", examples("muster submit train.yaml", "./make-sweep | muster submit --wait -"))
    .action(submit);
}

async function submit(files: string[], { wait, output }: OutputOptions & { wait?: boolean }): Promise<void> {
  const manifests = await readManifestFiles(files);
  const session = await connect();
  const items = manifests.map(({ value }) => value as JobManifest);
  let jobs = await submitOnce(session, items).catch((error) => Promise.reject(pointIntoFiles(error, manifests)));
  if (!output) print(jobs.map(({ metadata }) => printable(metadata.id)));
  if (wait) jobs = await awaitEnd(session.client, jobs);
  reportFailures(jobs);
  if (output) await printData(output, { items: jobs });
}
