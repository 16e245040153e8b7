import { type Command, Option } from "commander";
import type { MusterClient } from "../../client/client.ts";
import { isEndingState, JOB_STATES, type JobState, jobLifecycle } from "../../model/lifecycles/job.ts";
import type { Job } from "../../model/schemas/job.ts";
import type { JobChange } from "../../model/schemas/job-change.ts";
import { connect } from "../connection/session.ts";
import { UsageError } from "../exit.ts";
import { addChangeFlags, blameChangeFlags, type ChangeFlags, changeFromFlags } from "../jobs/change-flags.ts";
import { reportFailures, stateOf } from "../jobs/outcome.ts";
import { isLatest, reportRefusal, selectJobs, usesFilters } from "../jobs/selection.ts";
import { retryOnce } from "../jobs/submission.ts";
import { targetOf } from "../jobs/target.ts";
import {
  addJobFilters,
  examples,
  filtersIn,
  type JobFilters,
  joined,
  type OutputOptions,
  outputOption,
} from "../options.ts";
import { printData } from "../output/data.ts";
import { note, print, printable } from "../output/terminal.ts";
import { taskCounts } from "../views/cells.ts";

interface Action {
  readonly name: string;
  readonly description: string;
  readonly example: string;
  /** When filters choose the jobs, the action applies only to those in these states. */
  readonly states: readonly JobState[];
  /** And only to those for which this holds. */
  suits?(job: Job): boolean;
  /** Waiting jobs go first, so that they do not start on the resources that older ones free. */
  readonly isNewestFirst?: boolean;
  /** Whether it can be for one task. The server refuses a task's number for any other action. */
  readonly takesTask?: boolean;
  /** Whether the action returns new jobs, and not the job that it was applied to. */
  readonly makesJobs?: boolean;
  perform(client: MusterClient, job: string, flags: Flags): Promise<Job[]>;
}

interface Flags {
  readonly force?: boolean;
  readonly task?: string;
  readonly fromScratch?: boolean;
  readonly change?: JobChange;
}

const WAVE = 32;
const LIVE_STATES = JOB_STATES.filter((state) => !isEndingState(state));

const ACTIONS: readonly Action[] = [
  {
    name: "cancel",
    description: "Stop jobs for good, and keep their records",
    example: "--queue research --state queued",
    states: JOB_STATES.filter((state) => jobLifecycle.next(state, "Kill")),
    isNewestFirst: true,
    takesTask: true,
    async perform(client, job, { force, task }) {
      if (force && task !== undefined) throw new UsageError("--force is for a whole job, and not for one task");
      return [await (task === undefined ? client.cancel(job, { force }) : client.cancelTasks(job, task))];
    },
  },
  {
    name: "hold",
    description: "Start no more of jobs' tasks, and leave those that run",
    example: "-l sweep=7",
    states: LIVE_STATES,
    suits: ({ status }) => !status.held,
    isNewestFirst: true,
    perform: async (client, job) => [await client.hold(job)],
  },
  {
    name: "release",
    description: "Let held jobs start tasks again",
    example: "-l sweep=7",
    states: LIVE_STATES,
    suits: ({ status }) => status.held === true,
    perform: async (client, job) => [await client.release(job)],
  },
  {
    name: "suspend",
    description: "Stop jobs' tasks and free their room, until they are resumed",
    example: "-l sweep=7",
    states: JOB_STATES.filter((state) => jobLifecycle.next(state, "Suspend")),
    isNewestFirst: true,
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
    perform: (client, job, { fromScratch, change }) =>
      retryOnce(client, job, { fromScratch, change }).catch(blameChangeFlags),
  },
];

interface ActionOptions extends JobFilters, OutputOptions, ChangeFlags, Omit<Flags, "change"> {}

export function addActions(program: Command): void {
  for (const action of ACTIONS) {
    const { name, description, example } = action;
    const command = program
      .command(name)
      .description(description)
      .argument("[job...]", "ids, names or numbers; or use filters");
    command.addOption(outputOption());
    if (name === "cancel") {
      const tasks = new Option("--task <indexes>", "only these tasks of an array: 3, 1-8, 2,5 or GROUP-INDEX");
      command.option("--force", "give up on tasks that cannot be reached");
      command.addOption(tasks.argParser(joined).conflicts("force"));
    }
    if (name === "retry") {
      addChangeFlags(command.option("--from-scratch", "run every task again, on new volumes"));
      command.addHelpText(
        "after",
        "\nWith jobs that are named, --queue is not a filter, but the queue for their retries.",
      );
    }
    addJobFilters(command)
      .addHelpText("after", examples(`muster ${name} train`, `muster ${name} ${example}`))
      .action((jobs: string[], options: ActionOptions) => act(action, jobs, options));
  }
}

async function act(action: Action, names: string[], options: ActionOptions): Promise<void> {
  const { force, task, fromScratch, output } = options;
  const movesQueue = action.makesJobs && names.length > 0;
  const filters = filtersIn(movesQueue ? { ...options, queue: undefined } : options);
  const isFiltered = usesFilters(names, filters, action.name, action.example);
  if (task !== undefined && isFiltered) throw new UsageError("--task is for a job that is named, and not for filters");
  const change = changeFromFlags(movesQueue ? options : { ...options, queue: undefined });
  const { client } = await connect();
  const waves = isFiltered ? await select(client, action, filters) : names.map((name) => [name]);
  if (waves.length === 0) note(`no jobs to ${action.name}`);

  const results: Job[] = [];
  const remade = new Set<string | undefined>();
  const actOn = async (target: string): Promise<Job[]> => {
    // Retrying a job also makes again those that were skipped because of it.
    if (remade.has(target)) return [];
    // A matched job that has moved on since is no failure, but one that cannot have a change is.
    const harmless = isFiltered && !change ? (["Conflict", "NotFound"] as const) : [];
    const meant = action.takesTask ? await targetOf(client, target, task).catch(reportRefusal) : { job: target, task };
    if (!meant) return [];
    const performing = action.perform(client, meant.job, { force, task: meant.task, fromScratch, change });
    const jobs = (await performing.catch((error) => reportRefusal(error, harmless))) ?? [];
    if (action.makesJobs) for (const { metadata } of jobs) remade.add(metadata.retryOf);
    if (!output) print(jobs.map((job) => printable(action.makesJobs ? job.metadata.id : outcomeOf(job, meant.task))));
    return jobs;
  };
  for (const wave of waves) results.push(...(await Promise.all(wave.map(actOn))).flat());
  reportFailures(results.filter(({ status }) => status.state === "Rejected"));
  const isOne = names.length === 1 && !action.makesJobs;
  if (output && (!isOne || results[0])) await printData(output, isOne ? results[0] : { items: results });
}

function outcomeOf(job: Job, task: string | undefined): string {
  const counts = task === undefined ? "" : `; its tasks: ${taskCounts(job.status.tasks)}`;
  return `${stateOf(job)}${job.status.held ? ", and held" : ""}${counts}`;
}

/** Returns the ids in waves, each of which is sent at once and shares commits. Order matters only between states. */
async function select(client: MusterClient, action: Action, filters: JobFilters): Promise<string[][]> {
  const { states, suits = () => true, isNewestFirst } = action;
  const jobs = (await selectJobs(client, { state: states.join(), ...filters, brief: true })).filter(
    (job) => states.includes(job.status.state) && isLatest(job) && suits(job),
  );
  // Jobs that ask for room again get it in the order in which they ask, and a few print in order.
  const most = isNewestFirst && jobs.length > WAVE ? WAVE : 1;
  const waves: Job[][] = [];
  for (const job of isNewestFirst ? jobs : jobs.reverse()) {
    const wave = waves.at(-1) ?? [];
    if (wave.length < most && wave[0]?.status.state === job.status.state) wave.push(job);
    else waves.push([job]);
  }
  return waves.map((wave) => wave.map(({ metadata }) => metadata.id));
}
