import type { ReactNode } from "react";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { abridged } from "../../../src/model/wording.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { NODE, nameColumn, OUTCOME, STATE, stopColumn, WHY } from "./task-columns.tsx";
import { inOrder, taskCounts, useTasks } from "./task-filter.tsx";

/** Most sweeps fit on one page, and only those can be sorted. */
const PAGE = 500;

/** Sets each task's parameters beside its outcome. */
export function Sweep({ job, allowed }: { job: Job; allowed: Allowed }): ReactNode {
  const { id } = job.metadata;
  const { query, picker, filter } = useTasks(job, PAGE);
  const columnsFor = (tasks: readonly Task[]): Column<Task>[] => {
    const name = nameColumn(id, allowed);
    const rest = [STATE, WHY, { ...NODE, needs: "wider" as const }, ...OUTCOME, ...stopColumn(id, allowed, tasks)];
    const taken = [name, ...rest].map((column) => column.name);
    return [name, ...Object.keys(tasks[0]?.metadata.parameters ?? {}).map((each) => parameter(each, taken)), ...rest];
  };
  return (
    <Panel title="Sweep" note={taskCounts(job)} actions={picker}>
      <Loaded query={query}>
        {(page) => {
          const isWhole = page.items.length === page.position?.total;
          return (
            <>
              {page.items.length > 0 ? (
                <Table
                  label="Sweep"
                  columns={columnsFor(page.items)}
                  rows={inOrder(job, page.items)}
                  keyOf={(task) => task.metadata.id}
                  isSortable={isWhole}
                />
              ) : (
                <Empty title="No task matches" />
              )}
              <Pager page={page} noun={filter === "attempts" ? "attempt" : "task"} />
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}

/** No parameter has braces in its name, so with them a heading is like no other. */
function parameter(name: string, taken: readonly string[]): Column<Task> {
  const valueIn = ({ metadata }: Task): string => metadata.parameters?.[name] ?? "";
  return {
    name: taken.includes(name) ? `{${name}}` : name,
    kind: "parameter",
    needs: "wide",
    cell: (task) => <code>{abridged(revealed(valueIn(task)))}</code>,
    // Values such as 1e-3 and 0.01 are text to Muster, and numbers to the reader.
    sortBy: (task) => (Number.isFinite(Number(valueIn(task) || Number.NaN)) ? Number(valueIn(task)) : valueIn(task)),
  };
}
