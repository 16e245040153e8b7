import type { ReactNode } from "react";
import { Link } from "wouter";
import { lineage } from "../../../src/model/queue-path.ts";
import type { Summary } from "../../../src/model/schemas/insights.ts";
import { useSummary } from "../../api/queries.ts";
import { addressOf } from "../../ui/address.ts";
import { amountOf, count, resourceName, showAmount, sum } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Meter } from "../../ui/meter.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const PAGE = 15;

interface Row {
  readonly user: string;
  readonly queues: string;
  readonly used: number;
  readonly running: number;
  readonly waiting: number;
  readonly swarms: number;
}

export function UsageByUser({ queue, resource }: { queue: string | undefined; resource: string }): ReactNode {
  const summary = useSummary();
  const within = summary.data?.users.filter((each) => queue === undefined || lineage(each.queue).includes(queue));
  const rows = rowsOf(within ?? [], resource);
  const page = usePageOf(rows, PAGE, "users");
  const most = rows[0]?.used ?? 0;
  const figure = (name: string, read: (row: Row) => number): Column<Row> => ({
    name,
    kind: "number",
    needs: "wide",
    cell: (row) => count(read(row)),
  });
  const columns: Column<Row>[] = [
    {
      name: "User",
      kind: "name",
      cell: ({ user }) => <Link href={addressOf("/jobs", { owner: user, queue })}>{user}</Link>,
    },
    { name: "Queues", kind: "muted name", needs: "wider", cell: ({ queues }) => <span title={queues}>{queues}</span> },
    { name: "Use", kind: "fill", cell: ({ used }) => <Meter parts={{ active: used }} whole={most} /> },
    { name: resourceName(resource), kind: "number strong", cell: ({ used }) => showAmount(resource, used) },
    figure("Running jobs", ({ running }) => running),
    figure("Waiting jobs", ({ waiting }) => waiting),
    ...(rows.some(({ swarms }) => swarms > 0) ? [figure("Swarms", ({ swarms }) => swarms)] : []),
  ];
  return (
    <Panel title="Usage by user" note={`now, in ${queue ?? "all queues"}`}>
      <Loaded query={summary}>
        {() =>
          rows.length === 0 ? (
            <Empty title="Nobody has work here just now" />
          ) : (
            <>
              <Table label="Usage by user" columns={columns} rows={page.items} keyOf={({ user }) => user} />
              <Pager name="users" page={page} noun="user">
                , heaviest first
              </Pager>
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}

function rowsOf(entries: Summary["users"], resource: string): Row[] {
  const byUser = new Map<string, Summary["users"]>();
  for (const entry of entries) byUser.set(entry.user, [...(byUser.get(entry.user) ?? []), entry]);
  const rows = [...byUser].map(([user, own]) => ({
    user,
    queues: own.map(({ queue }) => queue).join(", "),
    used: sum(own, ({ used }) => amountOf(used, resource)),
    running: sum(own, ({ runningJobs }) => runningJobs),
    waiting: sum(own, ({ waitingJobs }) => waitingJobs),
    swarms: sum(own, ({ swarms }) => swarms),
  }));
  return rows
    .filter(({ used, running, waiting, swarms }) => used + running + waiting + swarms > 0)
    .sort((a, b) => b.used - a.used || a.user.localeCompare(b.user));
}
