import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { TASK_STATES } from "../../../src/model/lifecycles/task.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Page } from "../../../src/model/schemas/requests.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { useList } from "../../api/queries.ts";
import { useAddress, useChoice } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Select } from "../../ui/controls.tsx";

const FILTERS = ["", "queued", "active", "completed", "failed", "cancelled", "attempts"] as const;
const NAMES: Readonly<Record<string, string>> = {
  "": "All tasks",
  queued: "Only waiting",
  active: "Only running",
  cancelled: "Only killed",
  attempts: "Every attempt",
};

interface FilteredTasks {
  readonly query: UseQueryResult<Page<Task>>;
  /** The control that chooses the filter. */
  readonly picker: ReactNode;
  readonly filter: (typeof FILTERS)[number];
}

/** Fetches a page of the job's tasks, each by its last attempt unless every attempt is asked for. */
export function useTasks({ metadata: { id } }: Job, limit: number): FilteredTasks {
  const [, change] = useAddress();
  const [filter] = useChoice("tasks", FILTERS);
  const allAttempts = filter === "attempts";
  const query = useList("tasks", { job: id, state: allAttempts ? undefined : filter || undefined, allAttempts, limit });
  const picker = (
    <Select
      label="Tasks' state"
      choices={FILTERS}
      value={filter}
      nameOf={(each) => NAMES[each] ?? `Only ${each}`}
      onChange={(each) => change({ tasks: each, cursor: undefined })}
    />
  );
  return { query, picker, filter };
}

/** The server lists tasks as they start, so one that was tried again would come last. */
export function inOrder({ spec: { groups } }: Job, tasks: readonly Task[]): Task[] {
  const groupOf = ({ metadata }: Task): number => groups.findIndex(({ name }) => name === metadata.group);
  return tasks.toSorted((a, b) => groupOf(a) - groupOf(b) || a.metadata.index - b.metadata.index);
}

export function taskCounts({ status: { tasks } }: Job): string {
  return TASK_STATES.flatMap((state) => (tasks[state] ? `${count(tasks[state])} ${state}` : [])).join(" · ");
}
