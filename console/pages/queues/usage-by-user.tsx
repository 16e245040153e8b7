import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Summary } from "../../../src/model/schemas/insights.ts";
import { useSummary } from "../../api/queries.ts";
import { addressOf } from "../../ui/address.ts";
import { amountOf, count, resourceName, showAmount, sum } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Meter } from "../../ui/meter.tsx";
import { type Column, Table } from "../../ui/table.tsx";

interface Row {
  readonly user: string;
  readonly queues: string;
  readonly used: number;
  readonly running: number;
  readonly waiting: number;
}

export function UsageByUser({ queue, resource }: { queue: string | undefined; resource: string }): ReactNode {
  const summary = useSummary();
  return (
    <Panel
      title="Usage by user"
      note={`now, in ${queue ?? "all queues"}`}
      actions={queue && <Link href="/queues">All queues</Link>}
    >
      <Loaded query={summary}>
        {({ users }) => {
          const within = users.filter((each) => queue === undefined || `${each.queue}.`.startsWith(`${queue}.`));
          const rows = rowsOf(within, resource);
          const total = sum(rows, ({ used }) => used);
          const columns: Column<Row>[] = [
            {
              name: "User",
              kind: "name",
              cell: ({ user }) => <Link href={addressOf("/jobs", { owner: user, queue })}>{user}</Link>,
            },
            { name: "Queues", kind: "muted name", needs: "wider", cell: ({ queues }) => queues },
            {
              name: "Share of what is used",
              kind: "fill",
              cell: ({ used }) => <Meter parts={{ active: used }} whole={total} />,
            },
            { name: resourceName(resource), kind: "number strong", cell: ({ used }) => showAmount(resource, used) },
            { name: "Running jobs", kind: "number", needs: "wide", cell: ({ running }) => count(running) },
            { name: "Waiting jobs", kind: "number", needs: "wide", cell: ({ waiting }) => count(waiting) },
          ];
          if (rows.length === 0) return <Empty title="Nobody has work here just now" />;
          return <Table label="Usage by user" columns={columns} rows={rows} keyOf={({ user }) => user} />;
        }}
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
  }));
  return rows.sort((a, b) => b.used - a.used || a.user.localeCompare(b.user));
}
