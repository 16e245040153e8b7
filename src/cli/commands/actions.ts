import type { Command } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { MusterError } from "../../model/errors.ts";
import { JOB_STATES, type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Job } from "../../model/schemas/job.ts";
import { connect } from "../connection/session.ts";
import { EXIT, UsageError } from "../exit.ts";
import { reportFailures, stateOf } from "../jobs/outcome.ts";
import { retryOnce } from "../jobs/submission.ts";
import { addJobFilters, examples, type JobFilters, type OutputOptions, outputOption } from "../options.ts";
import { printData } from "../output/data.ts";
import { complain, note, print, printable } from "../output/terminal.ts";
import { fetchUpTo } from "../views/listing.ts";

interface Action {
  readonly name: string;
  readonly description: string;
  readonly example: string;
  /** When filters choose the jobs, the action applies only to those in these states. */
  readonly states: readonly JobState[];
  /** Whether the action returns new jobs, and not the job that it was applied to. */
  readonly makesJobs?: boolean;
  perform(client: MusterClient, job: string, flags: Flags): Promise<Job[]>;
}

interface Flags {
  readonly force?: boolean;
  readonly fromScratch?: boolean;
}

const ACTIONS: readonly Action[] = [
  {
    name: "cancel",
    description: "Stop jobs for good, and keep their records",
    example: "--queue research --state queued",
    states: JOB_STATES.filter((state) => jobLifecycle.next(state, "Kill")),
    perform: async (client, job, { force }) => [await client.cancel(job, { force })],
  },
  {
    name: "suspend",
    description: "Stop jobs' tasks and free their room, until they are resumed",
    example: "-l sweep=7",
    states: JOB_STATES.filter((state) => jobLifecycle.next(state, "Suspend")),
    perform: async (client, job) => [await client.suspend(job)],
  },
  {
    name: "resume",
    description: "Put suspended jobs back in their queues",
    example: "-l sweep=7",
    states: ["Suspended"],
    async perform(client, job) {
      const resumed = await client.resume(job);
      const { name, joint } = resumed.metadata;
      if (joint && resumed.status.state === "Suspended") note(`${name} goes on once ${joint.host} has heard of this`);
      return [resumed];
    },
  },
  {
    name: "retry",
    description: "Continue ended jobs as new ones, with their volumes, and print the new ids",
    example: "--state failed --since 2h",
    states: jobLifecycle.final.filter((state) => state !== "Completed"),
    makesJobs: true,
    perform: (client, job, { fromScratch }) => retryOnce(client, job, fromScratch),
  },
];

interface ActionOptions extends JobFilters, OutputOptions, Flags {}

export function addActions(program: Command): void {
  for (const action of ACTIONS) {
    const { name, description, example } = action;
    const command = program.command(name).description(description).argument("[job...]", "ids or names; or use filters");
    if (name === "cancel") command.option("--force", "give up on tasks that cannot be reached");
    if (name === "retry") command.option("--from-scratch", "run every task again, on new volumes");
    addJobFilters(command.addOption(outputOption()))
      .addHelpText("after", examples(`muster ${name} train`, `muster ${name} ${example}`))
      .action((jobs: string[], options: ActionOptions) => act(action, jobs, options));
  }
}

async function act(action: Action, names: string[], options: ActionOptions): Promise<void> {
  const { force, fromScratch, output, ...filters } = options;
  const isFiltered = Object.keys(filters).length > 0;
  if (isFiltered && names.length > 0) throw new UsageError("give jobs or filters, not both");
  if (!isFiltered && names.length === 0) {
    throw new UsageError(`name a job to ${action.name}, or give filters such as ${action.example}`);
  }
  const { client } = await connect();
  const targets = isFiltered ? await select(client, action, filters) : names;
  if (targets.length === 0) note(`no jobs to ${action.name}`);

  const results: Job[] = [];
  const remade = new Set<string | undefined>();
  for (const target of targets) {
    // Retrying a job also makes again those that were skipped because of it.
    if (remade.has(target)) continue;
    const jobs = await action
      .perform(client, target, { force, fromScratch })
      .catch((error) => reportRefusal(error, isFiltered));
    results.push(...jobs);
    if (action.makesJobs) for (const { metadata } of jobs) remade.add(metadata.retryOf);
    if (!output) print(jobs.map((job) => printable(action.makesJobs ? job.metadata.id : stateOf(job))));
  }
  reportFailures(results.filter(({ status }) => status.state === "Rejected"));
  const isOne = names.length === 1 && !action.makesJobs;
  if (output && (!isOne || results[0])) await printData(output, isOne ? results[0] : { items: results });
}

/**
 * Returns the ids of the jobs that the filters match. Cancel and suspend go newest first, so that waiting jobs do not
 * start on the resources that older ones free. The other actions go oldest first.
 */
async function select(client: MusterClient, { name, states }: Action, filters: JobFilters): Promise<string[]> {
  const { items } = await fetchUpTo(client, "jobs", { state: states.join(), ...filters });
  // The work of a job that has been retried is its retry's now.
  const ids = items
    .filter(({ status }) => states.includes(status.state) && !status.retriedBy)
    .map(({ metadata }) => metadata.id);
  return name === "cancel" || name === "suspend" ? ids : ids.reverse();
}

/** Reports one job's refusal, so that the others go on. A matched job that has moved on since is no failure. */
function reportRefusal(error: unknown, isFiltered: boolean): Job[] {
  if (!(error instanceof MusterError) || error.code === "Unavailable" || error.code === "Unauthorized") throw error;
  if (isFiltered && (error.code === "Conflict" || error.code === "NotFound")) {
    note(error.message);
  } else {
    complain(error.message);
    process.exitCode = EXIT.failed;
  }
  return [];
}
