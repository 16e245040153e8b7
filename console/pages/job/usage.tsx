import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode, Suspense } from "react";
import type { Job } from "../../../src/model/schemas/job.ts";
import { MOST_SIZED_TASKS, type Sizing, sizingsOf } from "../../../src/model/sizing.ts";
import { client, insights } from "../../api/client.ts";
import { useChoice } from "../../ui/address.ts";
import { count, resourceName } from "../../ui/amounts.ts";
import { Select } from "../../ui/controls.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Failure } from "../../ui/loaded.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const UsagePlots = lazy(() => import("./usage-plots.tsx"));

/** Measurements come with no event, and this is as often as the server takes them. */
const REFRESH_MS = 10_000;

const GROUP: Column<Sizing> = { name: "Group", kind: "name", cell: ({ group }) => group };
const COLUMNS: readonly Column<Sizing>[] = [
  { name: "Resource", cell: ({ resource }) => resourceName(resource) },
  { name: "Asked", kind: "number", cell: ({ asked }) => asked },
  { name: "Used", kind: "measured", cell: ({ used }) => used },
  { name: "Advice", kind: "fill wrap", needs: "wide", cell: ({ advice }) => advice },
];

/** Sets what the job's tasks have used beside what they asked for: over time, and in all. */
export function Usage({ job }: { job: Job }): ReactNode {
  const { metadata, spec } = job;
  const [first = "", ...others] = spec.groups.map(({ name }) => name);
  const [group, setGroup] = useChoice("group", [first, ...others]);
  const { data } = useMeasured(job, ["usage"], () =>
    client.list("tasks", { job: metadata.id, limit: MOST_SIZED_TASKS }),
  );
  const rows = sizingsOf(spec.groups, data?.items ?? [], Date.now());
  if (rows.length === 0) return null;
  const picker = others.length > 0 && (
    <Select label="Group to plot" choices={[first, ...others]} value={group} onChange={setGroup} />
  );
  return (
    <Panel
      title="Usage"
      note={data?.next && `the table is of its first ${count(MOST_SIZED_TASKS)} tasks`}
      actions={picker}
    >
      <Plots job={job} group={group} />
      <Table
        label="Usage"
        columns={others.length > 0 ? [GROUP, ...COLUMNS] : COLUMNS}
        rows={rows}
        keyOf={({ group, resource }) => `${group} ${resource}`}
      />
    </Panel>
  );
}

function Plots({ job, group }: { job: Job; group: string }): ReactNode {
  const { metadata, spec } = job;
  const { data, error, refetch } = useMeasured(job, ["measurements", group], () =>
    insights.measurements(metadata.id, group),
  );
  if (!data) return error && <Failure error={error} retry={refetch} />;
  if (data.items.length < 2) return <p className="plots-note muted">There are too few readings to plot.</p>;
  const hasSeveralTasks = spec.groups.some(({ name, replicas }) => name === data.group && replicas > 1);
  return (
    <Suspense>
      <UsagePlots measurements={data} hasSeveralTasks={hasSeveralTasks} />
    </Suspense>
  );
}

function useMeasured<Data>(
  { metadata, status }: Job,
  key: readonly string[],
  queryFn: () => Promise<Data>,
): UseQueryResult<Data> {
  return useQuery({
    queryKey: [...key, metadata.id, status.state],
    queryFn,
    placeholderData: keepPreviousData,
    refetchInterval: status.finishedAt === undefined && REFRESH_MS,
    meta: { still: true },
  });
}
