// Muster's own history: `muster get jobs -o json`, and perhaps `muster get tasks -o json` after it.

import { parseDuration } from "../../model/duration.ts";
import { gpusIn, isGpu } from "../../model/gpus.ts";
import { sparesOwn } from "../../model/preemption.ts";
import { toAmounts } from "../../model/resources.ts";
import { type Group, type Job, job as jobSchema } from "../../model/schemas/job.ts";
import { type Task, task as taskSchema } from "../../model/schemas/task.ts";
import { validate } from "../../model/schemas/validate.ts";
import { setOf } from "../../model/topology.ts";
import { plural, quote } from "../../model/wording.ts";
import { readExport } from "./exported.ts";
import { needsOf } from "./needs.ts";
import { malformed, Trace, type TraceGroup, type TraceRow } from "./trace.ts";

/** What a replay has no use for is not checked: others' variables are hidden, and an observed job has no command. */
const { metadata, spec, status } = jobSchema.shape;
const recorded = jobSchema.extend({
  metadata: metadata.pick({ id: true, owner: true, createdAt: true }),
  spec: spec.strip(),
  status: status.pick({ startedAt: true, finishedAt: true }),
});
type Recorded = Pick<Job, "spec"> & ReturnType<typeof recorded.parse>;

export function readHistory(file: string, text: string): Trace {
  const trace = new Trace(file, "history");
  // Exports that were joined may overlap, and the later one knows more.
  const jobs = new Map<string, { line: number; job: Recorded }>();
  const lastAttempts = new Map<string, Map<string, Task>>();
  for (const { line, value } of readExport(file, text)) {
    trace.add(line, () => {
      if (Object(value).kind === "Task") {
        const task = validate(taskSchema, value);
        const tasks = lastAttempts.get(task.metadata.job) ?? new Map<string, Task>();
        lastAttempts.set(task.metadata.job, tasks);
        const known = tasks.get(task.metadata.name)?.status.attempt ?? 0;
        if (task.status.startedAt && task.status.attempt >= known) tasks.set(task.metadata.name, task);
      } else {
        if (Object(value).kind !== "Job") throw malformed("expected a Job or a Task, as muster get prints them");
        const job = validate(recorded, value);
        jobs.set(job.metadata.id, { line, job });
      }
      return undefined;
    });
  }

  let guessed = 0;
  // The list is newest first, and jobs of one call share a time.
  for (const { line, job } of [...jobs.values()].reverse()) {
    const tasks = [...(lastAttempts.get(job.metadata.id)?.values() ?? [])];
    trace.add(line, () => {
      const row = readJob(job, line, tasks);
      if (typeof row !== "string" && job.spec.gang === "none" && tasks.length === 0 && taskCount(job) > 1) guessed++;
      return row;
    });
  }
  if (guessed > 0) {
    trace.notes.push(
      `the run times of the tasks of ${plural(guessed, "array")} are estimated; ` +
        "for the real ones, append the output of: muster get tasks -o json",
    );
  }
  trace.malformed.sort((a, b) => a.line - b.line);
  return trace;
}

function readJob(job: Recorded, line: number, tasks: readonly Task[]): TraceRow {
  const { metadata, spec, status } = job;
  if (status.startedAt === undefined) return "of jobs that never started";
  if (status.finishedAt === undefined) return "of jobs that had not ended";
  const isArray = spec.gang === "none";
  const rounds = isArray && spec.parallelism ? Math.ceil(taskCount(job) / spec.parallelism) : 1;
  const longestMs = tasks.reduce((longest, task) => Math.max(longest, runOf(task.status)), 0);
  const groupOf = (group: Group): TraceGroup => {
    const { name, replicas, minReplicas = replicas, resources, nodeSelector, gpuModels } = group;
    const { amount: gpu, model } = gpusIn(resources);
    const others = Object.fromEntries([...toAmounts(resources)].filter(([resource]) => !isGpu(resource)));
    const needs = {
      ...needsOf({ ...others, gpu }, model === undefined ? gpuModels : [model]),
      rules: nodeSelector && { nodeSelector },
    };
    if (!isArray) return { needs, count: replicas, minimum: minReplicas, topology: setOf(group) };
    if (tasks.length === 0) return { needs, count: replicas, minimum: 0 };
    const runsMs = tasks.filter((task) => task.metadata.group === name).map((task) => runOf(task.status));
    return { needs, count: runsMs.length, minimum: 0, runsMs };
  };
  return {
    line,
    name: metadata.id,
    user: metadata.owner,
    queues: [spec.queue],
    priority: spec.priority,
    sparesOwn: sparesOwn(metadata.owner, spec),
    times: {
      submitMs: msOf(metadata.createdAt),
      runMs: tasks.length > 0 ? longestMs : Math.round(runOf(status) / rounds),
    },
    timeLimitMs: spec.timeLimit === undefined ? undefined : parseDuration(spec.timeLimit),
    parallelism: spec.parallelism,
    topology: spec.topology,
    clusters: spec.clusters,
    after: spec.after?.map((dependency) => dependency.job),
    groups: spec.groups.map(groupOf),
  };
}

function taskCount({ spec }: Recorded): number {
  return spec.groups.reduce((sum, { replicas }) => sum + replicas, 0);
}

/** A node's clock may be a little behind the server's. */
function runOf({ startedAt = "", finishedAt = startedAt }: { startedAt?: string; finishedAt?: string }): number {
  return Math.max(msOf(finishedAt) - msOf(startedAt), 0);
}

/** `Date.parse` alone would make a date of almost any number. */
function msOf(time: string): number {
  const ms = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/.test(time) ? Date.parse(time) : Number.NaN;
  if (Number.isNaN(ms)) throw malformed(`${quote(time)} is not a time`);
  return ms;
}
