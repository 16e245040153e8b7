import type { ReactNode } from "react";
import { Link } from "wouter";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { count, showAmount } from "../../ui/amounts.ts";
import { keepFocusNear } from "../../ui/focus.ts";
import { Icon } from "../../ui/icon.tsx";
import { pairsOf, Tags } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { type OutputsPlace, outputsAddress, SaveArchive } from "./outputs-place.tsx";
import { STATE } from "./task-columns.tsx";
import { inOrder, useTasks } from "./task-filter.tsx";

const PAGE = 100;

const PARAMETERS: Column<Task> = {
  name: "Parameters",
  kind: "fill",
  needs: "wide",
  cell: ({ metadata }) => <Tags tags={pairsOf(metadata.parameters).map(revealed)} />,
};

/** An array's folders. Each task says what it has saved, so the list of tasks serves for any number of them. */
export function OutputsByTask({ job, heading }: { job: Job; heading: ReactNode }): ReactNode {
  const { query, picker, filter } = useTasks(job, PAGE);
  const hasSaved = query.data?.items.some(({ status }) => status.outputs?.files);
  return (
    <>
      <header>
        {heading}
        <div className="row push">
          {picker}
          {hasSaved && !filter && <SaveArchive job={job} place={{}} label="Download all" />}
        </div>
      </header>
      <Loaded query={query}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table
                label="Tasks' outputs"
                columns={columnsFor(job, page.items)}
                rows={inOrder(job, page.items)}
                keyOf={({ metadata }) => metadata.id}
              />
            ) : (
              <Empty title={filter ? "No task matches" : "No outputs yet"} />
            )}
            <Pager page={page} noun={filter === "attempts" ? "attempt" : "task"} />
          </>
        )}
      </Loaded>
    </>
  );
}

function columnsFor(job: Job, tasks: readonly Task[]): Column<Task>[] {
  const hasParameters = tasks.some(({ metadata }) => metadata.parameters);
  const placeOf = ({ metadata, status }: Task): OutputsPlace => ({ task: metadata.name, attempt: status.attempt });
  const hasFiles = ({ status }: Task): boolean => Boolean(status.outputs?.files);
  const name = (task: Task): ReactNode => (
    <span className="entry">
      <Icon name="folder" />
      {hasFiles(task) ? (
        <Link ref={keepFocusNear} href={outputsAddress(job, placeOf(task))}>
          {task.metadata.name}
        </Link>
      ) : (
        task.metadata.name
      )}
    </span>
  );
  return [
    { name: "Task", kind: hasParameters ? undefined : "fill", cell: name },
    ...(hasParameters ? [PARAMETERS] : []),
    { ...STATE, sortBy: undefined, needs: "wide" },
    { name: "Attempt", kind: "number", needs: "wide", cell: ({ status }) => status.attempt },
    {
      name: "Files",
      kind: "number",
      needs: "wide",
      cell: ({ status: { outputs } }) => outputs && count(outputs.files),
    },
    { name: "Size", kind: "number", cell: ({ status: { outputs } }) => outputs && showAmount("memory", outputs.bytes) },
    { name: "Save", kind: "number", cell: (task) => hasFiles(task) && <SaveArchive job={job} place={placeOf(task)} /> },
  ];
}
