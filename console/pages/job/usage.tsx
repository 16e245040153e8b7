import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Job } from "../../../src/model/schemas/job.ts";
import { MOST_SIZED_TASKS, type Sizing, sizingsOf } from "../../../src/model/sizing.ts";
import { client } from "../../api/client.ts";
import { count, resourceName } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { type Column, Table } from "../../ui/table.tsx";

/** Measurements come with no event, and this is as often as the server takes them. */
const REFRESH_MS = 10_000;

const GROUP: Column<Sizing> = { name: "Group", kind: "name", cell: ({ group }) => group };
const COLUMNS: readonly Column<Sizing>[] = [
  { name: "Resource", cell: ({ resource }) => resourceName(resource) },
  { name: "Asked", kind: "number", cell: ({ asked }) => asked },
  { name: "Used", cell: ({ used }) => used },
  { name: "Advice", kind: "fill", needs: "wide", cell: ({ advice }) => advice && <span title={advice}>{advice}</span> },
];

/** Sets what the job's tasks have used beside what they asked for. */
export function Usage({ job: { metadata, spec, status } }: { job: Job }): ReactNode {
  const { data } = useQuery({
    queryKey: ["usage", metadata.id, status.state],
    queryFn: () => client.list("tasks", { job: metadata.id, limit: MOST_SIZED_TASKS }),
    refetchInterval: status.finishedAt === undefined && REFRESH_MS,
    meta: { still: true },
  });
  const rows = sizingsOf(spec.groups, data?.items ?? [], Date.now());
  if (rows.length === 0) return null;
  return (
    <Panel title="Usage" note={data?.next && `of its first ${count(MOST_SIZED_TASKS)} tasks`}>
      <Table
        label="Usage"
        columns={spec.groups.length > 1 ? [GROUP, ...COLUMNS] : COLUMNS}
        rows={rows}
        keyOf={({ group, resource }) => `${group} ${resource}`}
      />
    </Panel>
  );
}
