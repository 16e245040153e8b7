import type { ReactNode } from "react";
import { Link } from "wouter";
import { taskLifecycle } from "../../../src/model/lifecycles/task.ts";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { addressOf, jobAddress } from "../../ui/address.ts";
import { Reason, State } from "../../ui/state.tsx";
import type { Column } from "../../ui/table.tsx";
import { Elapsed } from "../../ui/time.tsx";

/** A retry lists the tasks that succeeded before it, and has their logs even once that job is deleted. */
export function nameColumn(job: string, { actions }: Allowed): Column<Task> {
  const cell = ({ metadata: { name }, status }: Task): ReactNode => {
    if (!actions.includes("logs") || !(status.node ?? status.party)) return name;
    return (
      <Link
        href={jobAddress(job, { tab: "logs", task: name, attempt: `${status.attempt}` })}
        title={status.pod ?? "Its log"}
      >
        {name}
      </Link>
    );
  };
  return { name: "Task", kind: "name", cell, sortBy: ({ metadata }) => metadata.name };
}

export const NUMBER: Column<Task> = {
  name: "Number",
  kind: "number",
  needs: "wide",
  cell: ({ metadata }) => metadata.number,
};

export const STATE: Column<Task> = {
  name: "State",
  cell: ({ status }) => <State state={status.state} />,
  sortBy: ({ status }) => status.state,
};

export const WHY: Column<Task> = {
  name: "Why",
  kind: "fill wrap clamp",
  needs: "wide",
  cell: ({ status: { reason, message, rawStatus } }) =>
    reason !== "Succeeded" && <Reason reason={reason} message={message ?? rawStatus} />,
};

export const NODE: Column<Task> = {
  name: "Node",
  kind: "node",
  needs: "wide",
  cell({ status: { cluster, node, party } }) {
    if (party) return `at ${party}`;
    return (
      node && (
        <Link href={addressOf("/nodes", { cluster, node })} title={node}>
          <bdi>{node}</bdi>
        </Link>
      )
    );
  },
};

export const OUTCOME: readonly Column<Task>[] = [
  figure("Attempt", ({ status }) => status.attempt),
  figure("Exit code", ({ status }) => status.exitCode),
  {
    name: "Ran for",
    kind: "number",
    cell: ({ status }) => <Elapsed from={status.startedAt} to={status.finishedAt} />,
    sortBy: ({ status: { startedAt, finishedAt } }) =>
      startedAt && (finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt),
  },
];

function figure(name: string, read: (task: Task) => number | undefined): Column<Task> {
  return { name, kind: "number", needs: "wide", cell: read, sortBy: read };
}

/** Returns a column of buttons that stop one task, unless none of these tasks can be stopped. */
export function stopColumn(job: string, { actions }: Allowed, tasks: readonly Task[]): Column<Task>[] {
  const cell = ({ metadata: { name }, status: { state, attempt, party } }: Task): ReactNode => {
    if (party || state === "Killing" || taskLifecycle.isFinal(state)) return false;
    const question = (verb: string) => ({ title: `${verb} ${name}?`, yes: `${verb} the task` });
    const [canKill, canCancel] = [actions.includes("kill") && state === "Bound", actions.includes("cancelTasks")];
    if (!canKill && !canCancel) return false;
    return (
      <>
        {canKill && (
          <Action name="Kill" kind="danger" question={question("Kill")} run={() => client.kill(job, name, { attempt })}>
            <p>That counts as its failure, so the job's retries and policies decide what follows.</p>
          </Action>
        )}{" "}
        {canCancel && (
          <Action name="Cancel" kind="danger" question={question("Cancel")} run={() => client.cancelTasks(job, name)}>
            <p>It is not tried again. The other tasks go on, and a retry of the job runs it.</p>
          </Action>
        )}
      </>
    );
  };
  return tasks.some(cell) ? [{ name: "Action", kind: "number", needs: "wide", cell }] : [];
}
