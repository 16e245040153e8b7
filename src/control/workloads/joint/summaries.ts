// A member's tasks are summed up for the host, which keeps a record of each so that it can list them with its own.
import { type TaskEvent, type TaskState, taskLifecycle } from "../../../model/lifecycles/task.ts";
import { MOST_REPORTED_TASKS, type TaskSummary } from "../../../model/schemas/joint.ts";
import type { Committer } from "../../../store/committer.ts";
import type { MemberPartyRecord } from "../../../store/joint-records.ts";
import type { TaskCounts, TaskRecord } from "../../../store/records.ts";
import { taskName } from "../../jobs/index.ts";
import { asCode } from "../../parties/index.ts";
import type { JointJob } from "./joint-job.ts";

const EVENT_OF: Partial<Record<TaskState, TaskEvent>> = {
  Bound: "Bound",
  Killing: "Kill",
  Completed: "Complete",
  Failed: "Fail",
};

/** Notes the state of a member's task, once that has been handed to a node. */
export function summarizeTask(job: JointJob, record: TaskRecord): void {
  const { group, index, attempt, state, reason, exitCode, boundAtMs, startedAtMs } = record;
  const { tasks } = job.part;
  if (boundAtMs === undefined) return;
  const at = tasks.findIndex((each) => each.group === group && each.index === index);
  if (at < 0 && tasks.length >= MOST_REPORTED_TASKS) return;
  const hasStarted = startedAtMs !== undefined;
  const summary = { group, index, attempt, state, hasStarted, reason: asCode(reason), exitCode };
  job.derive(job.part, { tasks: at < 0 ? [...tasks, summary] : tasks.with(at, summary) });
}

/** Copies a member's tasks into the host's records: only those that it was given, and none that has ended. */
export function mirror(
  committer: Committer,
  job: JointJob,
  member: MemberPartyRecord,
  summaries: readonly TaskSummary[],
): void {
  const sizes = new Map(groupsOf(job, member.party).map(({ name, replicas }) => [name, replicas]));
  const positions = new Map(member.tasks.map((task, at) => [taskName(task), at]));
  const mostAttempts = job.isArray ? Number.POSITIVE_INFINITY : (job.record.joint?.attempt ?? 0);
  for (const summary of summaries) {
    const { group, index, attempt } = summary;
    const at = positions.get(`${group}-${index}`) ?? member.tasks.length;
    if (index >= (sizes.get(group) ?? 0) || attempt > mostAttempts || at >= MOST_REPORTED_TASKS) continue;
    let task = member.tasks[at];
    if (task && task.attempt > attempt) continue;
    if (task?.attempt !== attempt) {
      if (task) update(committer, job, task, { state: "Killed", reason: "GangRestart" });
      task = firstMirrored(committer, job, member.party, summary);
      job.updateIn(member, { tasks: member.tasks.toSpliced(at, 1, task) });
      positions.set(taskName(task), at);
    }
    update(committer, job, task, summary);
  }
}

/** Marks a member's unfinished tasks as lost, since the job has ended and no more will be heard of them. */
export function abandonMirrored(committer: Committer, job: JointJob, { tasks }: MemberPartyRecord): void {
  for (const task of tasks) update(committer, job, task, { state: "Failed", reason: "Lost" });
}

export function countsAt(job: JointJob, { party, report }: MemberPartyRecord): TaskCounts {
  const size = groupsOf(job, party).reduce((sum, { replicas }) => sum + replicas, 0);
  const isPlausible = report && Object.values(report.counts).reduce((sum, count) => sum + count, 0) <= size;
  const counts = isPlausible ? report.counts : { Pending: size };
  if (!["Killed", "Failed", "Rejected", "Skipped"].includes(job.state)) return counts;
  const ended: TaskCounts = {};
  for (const [state, count] of Object.entries(counts) as [TaskState, number][]) {
    const last = taskLifecycle.isFinal(state) ? state : job.state === "Rejected" ? "Rejected" : "Killed";
    ended[last] = (ended[last] ?? 0) + count;
  }
  return ended;
}

function groupsOf(job: JointJob, party: string): { name: string; replicas: number }[] {
  return job.definition.joint?.groups.filter((group) => group.party === party) ?? [];
}

function firstMirrored(
  committer: Committer,
  job: JointJob,
  party: string,
  { group, index, attempt }: TaskSummary,
): TaskRecord {
  const { nowMs } = job;
  const id = `${job.id}-${group}-${index}-${attempt}`;
  const place = { id, arrival: committer.nextEventId, job: job.id, group, index, attempt, party };
  const task: TaskRecord = { ...place, createdAtMs: nowMs, boundAtMs: nowMs, retriesSpent: 0, state: "Bound" };
  record(committer, task);
  return task;
}

/** A mirrored task's times are when the host heard of each change, since no two parties' clocks are compared. */
function update(
  committer: Committer,
  job: JointJob,
  task: TaskRecord,
  news: Pick<TaskSummary, "state"> & Partial<TaskSummary>,
): void {
  if (taskLifecycle.isFinal(task.state)) return;
  const { state, reason, exitCode, hasStarted } = news;
  const isNewState = state !== task.state;
  const isNewStart = hasStarted && task.startedAtMs === undefined;
  if (!isNewState && !isNewStart && reason === task.reason) return;
  job.derive(task, { state, reason, exitCode });
  if (isNewStart) job.derive(task, { startedAtMs: job.nowMs });
  if (taskLifecycle.isFinal(state)) job.derive(task, { finishedAtMs: job.nowMs });
  if (isNewState) record(committer, task);
  else committer.changes.tasks.add(task);
}

function record(committer: Committer, task: TaskRecord): void {
  const { job, attempt, state, reason, party } = task;
  const event = EVENT_OF[state] ?? state;
  committer.record({ kind: "Task", name: taskName(task), job, attempt, event, state, reason, message: `at ${party}` });
  committer.changes.tasks.add(task);
}
