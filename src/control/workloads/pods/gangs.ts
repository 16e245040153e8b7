// Which of a job's waiting pods must be placed in one step.

import type { Gang } from "../../../executors/pods.ts";
import type { LiveTask } from "../../jobs/index.ts";
import { memberOf, type ObservedJob } from "./observed-job.ts";
import { isNewRun, sizeAtStart, succeededInRun } from "./runs.ts";

/** A gang that is short of pods with a node. */
export interface ShortGang {
  readonly placed: readonly LiveTask[];
  /** The gang's pods that could be placed. None of them is until `step` has been. */
  readonly ready: readonly LiveTask[];
  /** The pods that would make the gang whole, or else why there are not enough. */
  readonly step: readonly LiveTask[] | string;
  /** How many more pods need a node. */
  readonly lacks: number;
  /** Some of the gang is placed or has succeeded. */
  readonly hasBegun: boolean;
  /** The gang has lost pods without which the rest are of no use. */
  readonly isBroken: boolean;
}

/** After a restart a task has no pod until its cluster has been read. */
export function isReady(job: ObservedJob, task: LiveTask): boolean {
  const pod = job.pods.get(task);
  return task.state === "Scheduling" && pod !== undefined && !pod.obstacle;
}

/** The short gangs that have a pod ready. Most jobs have one gang or none, but a Workflow or a JobSet may have many. */
export function shortGangs(job: ObservedJob): ShortGang[] {
  if (job.isArray || job.tasksIn("Scheduling").length === 0) return [];
  const gangs = new Map<string, { gang: Gang; tasks: LiveTask[] }>();
  for (const [task, { gang }] of job.pods) {
    if (!gang) continue;
    const known = gangs.get(gang.name) ?? { gang, tasks: [] };
    // Where pods disagree the largest size counts, since too large a size only makes the gang wait.
    if (gang.size > known.gang.size) known.gang = gang;
    known.tasks.push(task);
    gangs.set(gang.name, known);
  }
  return [...gangs.values()].flatMap(({ gang, tasks }) => shortfallOf(job, gang, tasks) ?? []);
}

function shortfallOf(job: ObservedJob, gang: Gang, tasks: readonly LiveTask[]): ShortGang | undefined {
  const { name, size, members = {} } = gang;
  const ready = tasks.filter((task) => isReady(job, task));
  if (ready.length === 0) return undefined;
  const placed = tasks.filter(({ state }) => state === "Allocated" || state === "Bound");
  const isAnew = placed.length === 0 && isNewRun(job, gang, ready);
  const done = (member?: string): number => (isAnew ? 0 : succeededInRun(job, { gang: name, member }));
  const finished = ready.reduce((most, task) => Math.max(most, job.pods.get(task)?.gang?.finished ?? 0), done());
  const having = placed.length + finished;
  const isBroken = !gang.survivesLoss && having < sizeAtStart(job, gang);
  const short = (step: ShortGang["step"]): ShortGang => ({
    placed,
    ready,
    step,
    lacks: size - having,
    hasBegun: having > 0,
    isBroken,
  });
  if (having + ready.length < size)
    return short(`its gang has ${having + ready.length} of ${size} pods ready to be placed`);

  const step = new Set<LiveTask>();
  for (const [member, least] of Object.entries(members)) {
    const isOne = (task: LiveTask): boolean =>
      [job.pods.get(task) ?? []].flat().some((pod) => memberOf(pod) === member);
    const [has, waiting] = [placed.filter(isOne).length + done(member), ready.filter(isOne)];
    if (has + waiting.length < least) {
      return short(`its gang has ${has + waiting.length} of ${least} ${member} pods ready to be placed`);
    }
    for (const task of waiting.slice(0, Math.max(least - has, 0))) step.add(task);
  }
  for (const task of ready) if (having + step.size < size) step.add(task);
  return step.size > 0 ? short([...step]) : undefined;
}
