import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Job } from "../../../src/model/schemas/job.ts";
import { jobAddress } from "../../ui/address.ts";
import { amountOf, count, namesIn, sum, withUnit } from "../../ui/amounts.ts";
import { Meter } from "../../ui/meter.tsx";
import { Reason, State } from "../../ui/state.tsx";
import type { Column } from "../../ui/table.tsx";
import { Elapsed, Relative } from "../../ui/time.tsx";

/** Reasons that say no more than the state does. */
export const PLAIN_REASONS = ["Started", "Recovered", "Succeeded", "Completed"];

export const NAME: Column<Job> = {
  name: "Job",
  kind: "name",
  cell: ({ metadata: { id, name } }) => (
    <Link href={jobAddress(id)} title={id} className="whole">
      {name}
    </Link>
  ),
};

export const REQUEST: Column<Job> = { name: "Asks for", cell: requestOf };

export const JOB_COLUMNS: readonly Column<Job>[] = [
  NAME,
  { name: "Number", kind: "number", needs: "wide", cell: ({ metadata }) => metadata.number },
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  { name: "Why", kind: "fill wrap clamp", needs: "wide", cell: (job) => <Why job={job} /> },
  { name: "Queue", needs: "wider", cell: ({ spec }) => <span className="whole short">{spec.queue}</span> },
  {
    name: "Owner",
    kind: "short",
    needs: "wider",
    cell: ({ metadata: { owner } }) => <span title={owner}>{owner}</span>,
  },
  { ...REQUEST, kind: "number", needs: "widest" },
  {
    name: "Ran for",
    kind: "number",
    needs: "widest",
    cell: ({ status }) => <Elapsed from={status.startedAt} to={status.finishedAt} />,
  },
  { name: "Submitted", kind: "number", cell: ({ metadata }) => <Relative at={metadata.createdAt} /> },
];

/** Formats the job's request for its scarcest resource: for all tasks together, or for each task of an array. */
function requestOf({ spec: { groups, gang } }: Job): string {
  const [resource] = namesIn(Object.assign({}, ...groups.map(({ resources }) => resources)));
  if (resource === undefined) return "";
  const tasks = sum(groups, ({ replicas }) => replicas);
  const total = sum(groups, ({ replicas, resources }) => replicas * amountOf(resources, resource));
  const isUniformArray = gang === "none" && groups.length === 1 && tasks > 1;
  return isUniformArray ? `${count(tasks)} × ${withUnit(resource, total / tasks)}` : withUnit(resource, total);
}

export function Why({ job: { spec, status } }: { job: Job }): ReactNode {
  const isUnderWay = status.state === "Running" && (status.reason === "Started" || status.reason === "Parallelism");
  if (isUnderWay && spec.gang === "none") return <Progress tasks={status.tasks} />;
  if (PLAIN_REASONS.includes(status.reason ?? "")) return <Reason message={status.cluster && `on ${status.cluster}`} />;
  // The job's request has a column of its own, so it is cut from the message to let the rest show.
  return <Reason reason={status.reason} message={status.message?.replace(/needs [^;]*; /, "")} />;
}

export function Progress({ tasks }: Pick<Job["status"], "tasks">): ReactNode {
  const { Completed = 0, Failed = 0, Bound = 0 } = tasks;
  const all = sum(Object.values(tasks), (each) => each);
  return (
    <span className="progress">
      <Meter parts={{ good: Completed, bad: Failed, active: Bound }} whole={all} />
      {count(Completed)}/{count(all)}
    </span>
  );
}
