// The flags with which `update` and `retry` change a job.

import type { Command } from "commander";
import type { JobChange } from "../../model/schemas/job-change.ts";
import { pointAtFlags } from "../flag-faults.ts";
import { count, integer, nonEmpty } from "../options.ts";
import { dependencies, type JobFlags, resourcesFrom } from "./from-flags.ts";

export interface ChangeFlags
  extends Pick<JobFlags, "timeLimit" | "priority" | "queue" | "cpu" | "memory" | "gpu" | "parallelism"> {
  readonly group?: string;
  /** `--no-after` makes this false. */
  readonly after?: string[] | false;
}

const FLAGS_BY_FIELD = {
  timeLimit: "--time-limit",
  priority: "--priority",
  queue: "--queue",
  parallelism: "--parallelism",
  after: "--after",
  "resources.cpu": "--cpu",
  "resources.memory": "--memory",
  "resources.gpu": "--gpu",
  gpuModels: "--gpu",
  groups: "--queue",
  group: "--group",
};

/** The caller adds `--queue`, which to `retry` is also a filter. */
export function addChangeFlags(command: Command): Command {
  const another = (text: string, earlier: ChangeFlags["after"]): string[] => [...(earlier || []), nonEmpty(text)];
  return command
    .optionsGroup("Changes:")
    .option("--time-limit <duration>", "of each attempt, such as 90s or 1h30m")
    .option("--priority <number>", "higher goes first", integer)
    .option("--cpu <cores>", "for each task, such as 4 or 0.25")
    .option("--memory <size>", "for each task, such as 32Gi")
    .option("--gpu <count>", "for each task: 2, a share such as 0.5, or h100:8")
    .option("--group <group>", "whose resources, in a job of several groups", nonEmpty)
    .option("--parallelism <count>", "of an array: at most this many tasks at once", count)
    .option("--after <job[:condition]>", "wait for these jobs, and for no others (repeatable)", another)
    .option("--no-after", "wait for no job");
}

/** Returns undefined if no flag asks for a change. */
export function changeFromFlags(flags: ChangeFlags): JobChange | undefined {
  const { timeLimit, priority, queue, parallelism, group } = flags;
  const { resources: amounts, gpuModels } = resourcesFrom(flags);
  const resources = Object.keys(amounts).length > 0 ? amounts : undefined;
  const after = flags.after === undefined ? undefined : dependencies(flags.after || []);
  const change = { timeLimit, priority, queue, parallelism, after, resources, gpuModels, group };
  return Object.values(change).some((value) => value !== undefined) ? change : undefined;
}

export function blameChangeFlags(error: unknown): never {
  throw pointAtFlags(error, FLAGS_BY_FIELD, 0);
}
