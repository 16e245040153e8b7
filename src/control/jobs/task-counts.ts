import type { JobState } from "../../model/lifecycles/job.ts";
import { TASK_STATES, type TaskState } from "../../model/lifecycles/task.ts";
import type { TaskCounts } from "../../store/records.ts";
import type { LiveJob } from "./live-job.ts";

const UNMADE_TASKS_ARE: Partial<Record<JobState, TaskState>> = {
  Accepted: "Scheduling",
  Reserving: "Scheduling",
  Running: "Scheduling",
  Failing: "Killed",
  Failed: "Killed",
  Killing: "Killed",
  Killed: "Killed",
  Skipped: "Killed",
  Rejected: "Rejected",
};

/** The state of the tasks that have no record, in a job of this state. */
export function stateOfUnmade(state: JobState): TaskState {
  return UNMADE_TASKS_ARE[state] ?? "Pending";
}

/** The job's tasks here by state, with those that are still only a count. */
export function countTasks(job: LiveJob): TaskCounts {
  const counts = { ...job.record.ended };
  const add = (state: TaskState, count: number): void => {
    if (count > 0) counts[state] = (counts[state] ?? 0) + count;
  };
  for (const { state } of job.tasks) add(state, 1);
  add(stateOfUnmade(job.state), job.allUnmade);
  return counts;
}

/** Brings the counts in the job's record up to date. */
export function recount(job: LiveJob): void {
  const tasks = countTasks(job);
  for (const more of job.workload.tasksElsewhere?.(job) ?? []) {
    for (const [state, count] of Object.entries(more) as [TaskState, number][])
      tasks[state] = (tasks[state] ?? 0) + count;
  }
  if (!areSameCounts(tasks, job.record.tasks)) job.derive(job.record, { tasks });
}

export function areSameCounts(a: TaskCounts, b: TaskCounts | undefined): boolean {
  return b !== undefined && TASK_STATES.every((state) => a[state] === b[state]);
}
