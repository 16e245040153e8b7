import type { Command } from "commander";
import type { MusterClient } from "../../client/client.ts";
import type { JobOrTask } from "../../client/job-or-task.ts";
import { formatDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { jobLifecycle } from "../../model/lifecycles/job.ts";
import { taskLifecycle } from "../../model/lifecycles/task.ts";
import { SWARM_JOB_PREFIX } from "../../model/swarm-names.ts";
import { systemClock } from "../../runtime/clock.ts";
import { connect, retryOnOutage } from "../connection/session.ts";
import { EXIT } from "../exit.ts";
import { FEW, findAll, JOBS_TO_A_REQUEST, readAgain } from "../jobs/many-jobs.ts";
import { awaitEnd, reportFailures, stateOf, titleOf } from "../jobs/outcome.ts";
import { isLatest, selectJobs, usesFilters } from "../jobs/selection.ts";
import { awaitTask, lastAttemptOf, reportTaskFailure, taskTitleOf } from "../jobs/task-outcome.ts";
import { addJobFilters, durationMs, examples, type JobFilters, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { complain, note, print, printable } from "../output/terminal.ts";

export function addWait(program: Command): void {
  const command = program
    .command("wait")
    .summary("Wait until jobs have ended")
    .description("Wait until jobs have ended. The exit code is 0 only if all of them completed.")
    .argument("[job...]", "ids, names or numbers, of which NUMBER_INDEX is one task; or use filters")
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
  const found: JobOrTask[] = isFiltered
    ? (await selectJobs(client, filters))
        .filter(isLatest)
        .reverse()
        .map((job) => ({ job }))
    : await findAll(client, names);
  if (found.length === 0) note("no jobs to wait for");
  const swarm = found.find(({ job }) => job.metadata.name.startsWith(SWARM_JOB_PREFIX))?.job;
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
  const ended = await Promise.race([awaitAll(client, found, timer.signal), timedOut]);
  timer.abort();
  const all = ended ?? (await latestOf(client, found));

  for (const { job, task } of all) {
    if (task) reportTaskFailure(job, task);
    else reportFailures([job]);
  }
  for (const { job, task } of ended ? [] : all) {
    const own = job.spec.gang === "none" ? task : undefined;
    if (own ? taskLifecycle.isFinal(own.status.state) : jobLifecycle.isFinal(job.status.state)) continue;
    const title = own ? taskTitleOf(job, own) : titleOf(job);
    complain(`timed out after ${formatDuration(timeout ?? 0)}: ${title} is still ${(own ?? job).status.state}`);
    process.exitCode = EXIT.failed;
  }
  const items = all.map(({ job, task }) => task ?? job);
  if (output) return printData(output, names.length === 1 ? items[0] : { items });
  print(
    all.map(({ job, task }) => printable(task ? `${taskTitleOf(job, task)} is ${task.status.state}` : stateOf(job))),
  );
}

/** Once the last of some jobs has ended, one request mostly finds that the others have too. */
async function awaitAll(client: MusterClient, all: readonly JobOrTask[], signal: AbortSignal): Promise<JobOrTask[]> {
  const ended: JobOrTask[] = [];
  for (let at = 0; at < all.length; at += JOBS_TO_A_REQUEST) {
    let some = all.slice(at, at + JOBS_TO_A_REQUEST);
    const live = some.filter(({ job, task }) => !task && !jobLifecycle.isFinal(job.status.state));
    if (live.length > FEW) {
      await awaitOne(client, live.at(-1) as JobOrTask, signal);
      some = await retryOnOutage(() => readAgain(client, some));
    }
    for (const each of some) ended.push(await awaitOne(client, each, signal));
  }
  return ended;
}

async function awaitOne(client: MusterClient, { job, task }: JobOrTask, signal: AbortSignal): Promise<JobOrTask> {
  if (task) return { job, task: await awaitTask(client, job, task, signal) };
  const [ended = job] = await awaitEnd(client, [job], signal);
  return { job: ended };
}

async function latestOf(client: MusterClient, all: readonly JobOrTask[]): Promise<JobOrTask[]> {
  const latest: JobOrTask[] = [];
  for (const { job, task } of await readAgain(client, all)) {
    latest.push({ job, task: task && (await lastAttemptOf(client, job, task)) });
  }
  return latest;
}
