// Cancels some of an array's tasks. They count as not having succeeded, so a retry of the job runs them.

import type { Actor } from "../../auth/actor.ts";
import { MusterError } from "../../model/errors.ts";
import {
  allIndexes,
  entriesOf,
  type IndexRange,
  includes,
  merged,
  parseRange,
  shared,
  sizeOf,
} from "../../model/indexes.ts";
import { isEndingState } from "../../model/lifecycles/job.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import { list, plural, quote } from "../../model/wording.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import {
  describeTasks,
  type Jobs,
  killJob,
  type LiveJob,
  type LiveTask,
  taskName,
  unmadeIndexes,
} from "../jobs/index.ts";

export function* cancelTasks(jobs: Jobs, actor: Actor, stored: StoredJob, selection: string): Steps {
  const job = requireArray(jobs, stored);
  const chosen = chosenIndexes(job.spec, selection);
  const why = { reason: "Cancelled", message: `cancelled by ${actor.user}` };
  const isChosen = ({ group, record }: LiveTask): boolean =>
    record.reason !== why.reason && includes(chosen[group] ?? [], record.index);
  const live = [...job.tasks].filter(isChosen);
  const unmade = chosen.map((set, at) => (job.unmade(at) > 0 ? shared(set, unmadeIndexes(job, at)) : []));
  const [first] = [
    ...live.slice(0, 1).map(({ record }) => taskName(record)),
    ...unmade.flatMap(([range], at) => (range ? `${job.group(at).name}-${range[0]}` : [])),
  ];
  if (first === undefined) return;
  const count = sizeOf(unmade.flat());
  if (count > 0) {
    const { definition, record } = job;
    job.revise({
      ...definition,
      cancelled: unmade.map((set, at) => merged([...(definition.cancelled?.[at] ?? []), ...set])),
    });
    job.update({ ended: { ...record.ended, Killed: (record.ended.Killed ?? 0) + count } });
  }
  job.update({ failure: job.record.failure ?? { ...why, message: `${first}: ${why.message}` } });
  job.recordEvent("TasksCancelled", { message: `${plural(live.length + count, "task")} ${why.message}` });
  // Tasks may end between two steps, and be replaced by their retries, which this loop then comes to.
  for (const task of job.tasks) {
    if (!isChosen(task)) continue;
    // A task that is being stopped for another reason would be tried again.
    if (task.state === "Killing") task.update(why);
    else task.stop("Cancelled", why.message);
    yield;
  }
  if (job.isEmpty && job.record.startedAtMs === undefined) killJob(job, why);
}

export function requireArray(jobs: Jobs, { record: { id, name, state } }: StoredJob): LiveJob {
  const job = jobs.get(id);
  if (!job || isEndingState(state))
    throw new MusterError("Conflict", `job ${name} is ${state}, and has no task to cancel`);
  const { widerGang, hasPendingPods } = job.workload;
  if (job.isArray && !widerGang && !hasPendingPods && !job.spec.object) return job;
  const why = job.isArray ? "is not an array whose tasks are started here" : "is a gang, whose tasks need each other";
  throw new MusterError(
    "Unsupported",
    `job ${name} ${why}; cancel all of it, or stop one task with: muster kill ${id} --task`,
  );
}

/** Reads a list such as `3,5-8,worker-2` into a set for each group. A range may reach past the group's last index. */
function chosenIndexes(spec: JobSpec, selection: string): IndexRange[][] {
  const groups = spec.groups.map(({ name }, at) => ({ name, all: allIndexes(spec, at), ranges: [] as IndexRange[] }));
  // With groups called "a" and "a-1", "a-1-2" is a task of the second.
  const longestFirst = groups.toSorted((a, b) => b.name.length - a.name.length);
  for (const entry of entriesOf(selection)) {
    const isBare = !/^[a-z]/i.test(entry);
    if (isBare && groups.length > 1) {
      const names = list(groups.map(({ name }) => name));
      throw new MusterError("Invalid", `the job has the groups ${names}; write ${quote(entry)} as GROUP-INDEX`);
    }
    const group = isBare ? groups[0] : longestFirst.find(({ name }) => entry.startsWith(`${name}-`));
    const range = group && parseRange(isBare ? entry : entry.slice(group.name.length + 1));
    if (!range || !group.all.some(([first, last]) => first <= range[1] && range[0] <= last)) {
      throw new MusterError("NotFound", `the job has no task ${quote(entry)}, only ${describeTasks(spec)}`);
    }
    group.ranges.push(range);
  }
  return groups.map(({ ranges }) => merged(ranges));
}
