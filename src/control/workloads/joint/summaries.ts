// A member's tasks are summed up for the host, which keeps a record of each so that it can list them with its own.
import { type TaskEvent, type TaskState, taskLifecycle } from "../../../model/lifecycles/task.ts";
import { MOST_REPORTED_TASKS, reasonCode, type TaskSummary } from "../../../model/schemas/joint.ts";
import type { MemberRecord } from "../../../store/joint-records.ts";
import type { TaskCounts, TaskRecord } from "../../../store/records.ts";
import { type LiveJob, type LiveTask, taskName } from "../../jobs/live-job.ts";
import type { World } from "../../world.ts";

const EVENT_OF: Partial<Record<TaskState, TaskEvent>> = {
  Bound: "Bound",
  Killing: "Kill",
  Completed: "Complete",
  Failed: "Fail",
};

/** A cluster chooses some reasons, and one that is not a plain word might say too much. */
export function asCode(reason: string | undefined): string | undefined {
  return reason === undefined || reasonCode.safeParse(reason).success ? reason : "Other";
}

/** Notes the state of a member's task, once that has been handed to a node. */
export function summarize({ job, record }: LiveTask): void {
  const { group, index, attempt, state, reason, exitCode, boundAtMs, startedAtMs } = record;
  const tasks = job.record.part?.tasks;
  if (!tasks || boundAtMs === undefined) return;
  const at = tasks.findIndex((each) => each.group === group && each.index === index);
  if (at < 0 && tasks.length >= MOST_REPORTED_TASKS) return;
  const hasStarted = startedAtMs !== undefined;
  tasks[at < 0 ? tasks.length : at] = { group, index, attempt, state, hasStarted, reason: asCode(reason), exitCode };
}

/** Takes in only tasks that the party was given, and never changes one that has ended. */
export function mirror(world: World, job: LiveJob, member: MemberRecord, summaries: readonly TaskSummary[]): void {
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
      if (task) update(world, task, { state: "Killed", reason: "GangRestart" });
      task = firstRecord(world, job, member.party, summary);
      member.tasks[at] = task;
      positions.set(taskName(task), at);
    }
    update(world, task, summary);
  }
}

/** The job ends, and nothing more will be heard of these. */
export function abandonMirrored(world: World, { tasks }: MemberRecord): void {
  for (const task of tasks) update(world, task, { state: "Failed", reason: "Lost" });
}

export function countsAt(job: LiveJob, { party, report }: MemberRecord): TaskCounts {
  const size = groupsOf(job, party).reduce((sum, { replicas }) => sum + replicas, 0);
  const isPlausible = report && Object.values(report.counts).reduce((sum, count) => sum + count, 0) <= size;
  const counts = isPlausible ? report.counts : { Pending: size };
  if (job.state !== "Killed" && job.state !== "Failed" && job.state !== "Rejected" && job.state !== "Skipped")
    return counts;
  const ended: TaskCounts = {};
  for (const [state, count] of Object.entries(counts) as [TaskState, number][]) {
    const last = taskLifecycle.isFinal(state) ? state : job.state === "Rejected" ? "Rejected" : "Killed";
    ended[last] = (ended[last] ?? 0) + count;
  }
  return ended;
}

export function addCounts(total: TaskCounts, more: TaskCounts): TaskCounts {
  const sum = { ...total };
  for (const [state, count] of Object.entries(more) as [TaskState, number][]) sum[state] = (sum[state] ?? 0) + count;
  return sum;
}

function groupsOf(job: LiveJob, party: string): { name: string; replicas: number }[] {
  return job.definition.joint?.groups.filter((group) => group.party === party) ?? [];
}

function firstRecord(world: World, job: LiveJob, party: string, { group, index, attempt }: TaskSummary): TaskRecord {
  const now = world.clock.now();
  const id = `${job.id}-${group}-${index}-${attempt}`;
  const place = { id, arrival: world.ledger.nextEventId, job: job.id, group, index, attempt, party };
  const task: TaskRecord = { ...place, createdAtMs: now, boundAtMs: now, retriesSpent: 0, state: "Bound" };
  record(world, task);
  return task;
}

/** Its times are when the host heard, since no two clocks are compared. */
function update(world: World, task: TaskRecord, news: Pick<TaskSummary, "state"> & Partial<TaskSummary>): void {
  if (taskLifecycle.isFinal(task.state)) return;
  const { state, reason, exitCode, hasStarted } = news;
  const isNewState = state !== task.state;
  const isNewStart = hasStarted && task.startedAtMs === undefined;
  if (!isNewState && !isNewStart && reason === task.reason) return;
  Object.assign(task, { state, reason, exitCode });
  if (isNewStart) task.startedAtMs = world.clock.now();
  if (taskLifecycle.isFinal(state)) task.finishedAtMs = world.clock.now();
  if (isNewState) record(world, task);
  else world.ledger.changes.tasks.add(task);
}

function record(world: World, task: TaskRecord): void {
  const { job, attempt, state, reason, party } = task;
  const event = EVENT_OF[state] ?? state;
  world.ledger.record({
    kind: "Task",
    name: taskName(task),
    job,
    attempt,
    event,
    state,
    reason,
    message: `at ${party}`,
  });
  world.ledger.changes.tasks.add(task);
}
