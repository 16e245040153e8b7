import type { ReactNode } from "react";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { NODE, NUMBER, nameColumn, OUTCOME, STATE, stopColumn, WHY } from "./task-columns.tsx";
import { inOrder, taskCounts, useTasks } from "./task-filter.tsx";

const PAGE = 100;

export function Tasks({ job, allowed }: { job: Job; allowed: Allowed }): ReactNode {
  const { id } = job.metadata;
  const { query, picker, filter } = useTasks(job, PAGE);
  const columnsFor = (tasks: readonly Task[]): Column<Task>[] => [
    nameColumn(id, allowed),
    ...(tasks.some(({ metadata }) => metadata.number) ? [NUMBER] : []),
    STATE,
    WHY,
    NODE,
    ...OUTCOME,
    ...stopColumn(id, allowed, tasks),
  ];
  const unlisted = job.status.finishedAt ? "No task was started" : "A task is listed once it has been given room";
  const none = filter && (filter !== "queued" || job.status.finishedAt) ? "No task matches" : unlisted;
  return (
    <Panel title="Tasks" note={taskCounts(job)} actions={(job.status.startedAt || filter) && picker}>
      <Loaded query={query}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table
                label="Tasks"
                columns={columnsFor(page.items)}
                rows={inOrder(job, page.items)}
                isSortable={page.items.length === page.position?.total}
                keyOf={(task) => task.metadata.id}
              />
            ) : (
              <Empty title={none} />
            )}
            <Pager page={page} noun={filter === "attempts" ? "attempt" : "task"} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
