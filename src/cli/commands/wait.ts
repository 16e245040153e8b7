import type { Command } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { formatDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Job } from "../../model/schemas/job.ts";
import { SWARM_JOB_PREFIX } from "../../model/swarm-names.ts";
import { systemClock } from "../../runtime/clock.ts";
import { connect } from "../connection/session.ts";
import { EXIT } from "../exit.ts";
import { awaitEnd, reportFailures, stateOf, titleOf } from "../jobs/outcome.ts";
import { isLatest, selectJobs, usesFilters } from "../jobs/selection.ts";
import { addJobFilters, durationMs, examples, type JobFilters, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { complain, note, print, printable } from "../output/terminal.ts";

export function addWait(program: Command): void {
  const command = program
    .command("wait")
    .summary("Wait until jobs have ended")
    .description("Wait until jobs have ended. The exit code is 0 only if all of them completed.")
    .argument("[job...]", "ids or names; or use filters")
    .option("--timeout <duration>", "give up after this long; the jobs go on", durationMs)
    .addOption(outputOption());
  addJobFilters(command)
    .addHelpText(
      "after",
      examples("muster wait train --timeout 2h", "muster wait -l sweep=7", "muster wait $(muster submit sweep.yaml)"),
    )
    .action(wait);
}

async function wait(names: string[], options: OutputOptions & JobFilters & { timeout?: number }): Promise<void> {
  const { timeout, output, ...filters } = options;
  const isFiltered = usesFilters(names, filters, "wait for", "-l sweep=7");
  const { client } = await connect();
  const found = isFiltered
    ? (await selectJobs(client, filters)).filter(isLatest).reverse()
    : await getAll(client, names);
  if (found.length === 0) note("no jobs to wait for");
  const swarm = found.find(({ metadata }) => metadata.name.startsWith(SWARM_JOB_PREFIX));
  if (swarm) {
    const name = swarm.metadata.name.slice(SWARM_JOB_PREFIX.length);
    throw new MusterError(
      "Unsupported",
      `${name} is a swarm, and never ends; a job with --after ${name} starts once it is ready`,
    );
  }
  const timer = new AbortController();
  const timedOut = new Promise<undefined>((resolve) => {
    if (timeout !== undefined) systemClock.after(timeout, () => resolve(undefined));
  });
  const ended = await Promise.race([awaitEnd(client, found, timer.signal), timedOut]);
  timer.abort();
  const ids = found.map(({ metadata }) => metadata.id);
  const jobs = ended ?? (await getAll(client, ids));

  reportFailures(jobs);
  for (const job of jobs.filter(({ status }) => !jobLifecycle.isFinal(status.state))) {
    complain(`timed out after ${formatDuration(timeout ?? 0)}: ${titleOf(job)} is still ${job.status.state}`);
    process.exitCode = EXIT.failed;
  }
  if (output) return printData(output, names.length === 1 ? jobs[0] : { items: jobs });
  print(jobs.map((job) => printable(stateOf(job))));
}

async function getAll(client: MusterClient, names: readonly string[]): Promise<Job[]> {
  const jobs: Job[] = [];
  for (const name of names) jobs.push(await client.get("jobs", name));
  return jobs;
}
