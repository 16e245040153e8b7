import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Job } from "../../../src/model/schemas/job.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { useList } from "../../api/queries.ts";
import { addressOf, jobAddress, useAddress, useChoice } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Select } from "../../ui/controls.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Elapsed } from "../../ui/time.tsx";

const PAGE = 25;
const STATES = ["", "active", "completed", "failed", "cancelled"] as const;

const PARAMETERS: Column<Task> = {
  name: "Parameters",
  kind: "fill",
  cell: ({ metadata: { parameters = {} } }) => {
    const text = Object.entries(parameters)
      .map(([name, value]) => `${name}=${value}`)
      .join(" ");
    return <span title={text}>{text}</span>;
  },
};

const NUMBER: Column<Task> = { name: "Number", kind: "number", needs: "wide", cell: ({ metadata }) => metadata.number };

/** A retry lists the tasks that succeeded before it, and has their logs even once that job is deleted. */
const columnsFor = (job: string, tasks: readonly Task[]): readonly Column<Task>[] => [
  {
    name: "Task",
    kind: "name",
    cell: ({ metadata: { name }, status }) => (
      <Link
        href={jobAddress(job, { tab: "logs", task: name, attempt: `${status.attempt}` })}
        title={status.pod ?? "Its log"}
      >
        {name}
      </Link>
    ),
  },
  ...(tasks.some(({ metadata }) => metadata.number) ? [NUMBER] : []),
  ...(tasks.some(({ metadata }) => metadata.parameters) ? [PARAMETERS] : []),
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  {
    name: "Why",
    kind: "fill",
    needs: "wide",
    cell: ({ status }) => <Reason reason={status.reason} message={status.message ?? status.rawStatus} />,
  },
  {
    name: "Node",
    needs: "wide",
    cell: ({ status: { cluster, node, party } }) =>
      party ? `at ${party}` : node && <Link href={addressOf("/nodes", { cluster, search: node })}>{node}</Link>,
  },
  { name: "Attempt", kind: "number", needs: "wider", cell: ({ status }) => status.attempt },
  { name: "Exit code", kind: "number", needs: "wide", cell: ({ status }) => status.exitCode },
  { name: "Ran for", kind: "number", cell: ({ status }) => <Elapsed from={status.startedAt} to={status.finishedAt} /> },
];

export function Tasks({ job: { metadata, status } }: { job: Job }): ReactNode {
  const [, change] = useAddress();
  const [state] = useChoice("tasks", STATES);
  const tasks = useList("tasks", {
    job: metadata.id,
    state: state || undefined,
    limit: PAGE,
  });
  const counts = Object.entries(status.tasks).map(([name, number]) => `${count(number)} ${name}`);
  const filter = (
    <Select
      label="Tasks' state"
      choices={STATES}
      value={state}
      nameOf={(each) => (each ? `Only ${each}` : "All tasks")}
      onChange={(each) => change({ tasks: each, cursor: undefined })}
    />
  );
  return (
    <Panel title="Tasks" note={counts.join(" · ")} actions={status.startedAt && filter}>
      <Loaded query={tasks}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table
                label="Tasks"
                columns={columnsFor(metadata.id, page.items)}
                rows={page.items}
                keyOf={(task) => task.metadata.id}
              />
            ) : (
              <Empty title={state ? "No task matches" : "No task has been given room"} />
            )}
            <Pager page={page} noun="task" />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
