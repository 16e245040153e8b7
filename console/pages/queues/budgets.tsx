import type { ReactNode } from "react";
import { showBudgetSpec, showHours } from "../../../src/model/budget-wording.ts";
import { lineage } from "../../../src/model/queue-path.ts";
import type { BudgetSpec, BudgetUse } from "../../../src/model/schemas/budget.ts";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { Panel } from "../../ui/layout.tsx";
import { Meter } from "../../ui/meter.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";

const PAGE = 10;
/** Unless it is over the chosen queue, a budget for each user shows only those who have used the most. */
const USERS_IN_BRIEF = 3;

interface Row extends Partial<BudgetUse> {
  readonly key: string;
  readonly queue: string;
  readonly budget: BudgetSpec;
  readonly user?: string;
}

const hours = (amount: number | undefined): ReactNode =>
  amount === undefined ? <span className="muted">–</span> : showHours(amount);

const COLUMNS: Column<Row>[] = [
  { name: "For", kind: "name", cell: ({ queue, user }) => (user === undefined ? queue : `${user} in ${queue}`) },
  { name: "Budget", kind: "muted", needs: "wide", cell: ({ budget }) => showBudgetSpec(budget) },
  {
    name: "Share used",
    kind: "fill",
    needs: "wide",
    cell: (row) => <Meter parts={{ [row.spent ? "waiting" : "active"]: shareUsed(row) }} whole={1} />,
  },
  { name: "Used", kind: "number strong", needs: "wide", cell: ({ usedGpuHours }) => hours(usedGpuHours) },
  {
    name: "Left",
    kind: "number",
    cell: ({ spent, leftGpuHours }) => (spent ? <State state="Spent" tone="waiting" /> : hours(leftGpuHours)),
  },
];

const AVAILABLE: Column<Row> = {
  name: "Available",
  needs: "wide",
  cell: ({ availableAt }) => availableAt && <Relative at={availableAt} due />,
};

/** Shows the budgets that work in or under the chosen queue counts against, or else all. */
export function Budgets({ queues, chosen }: { queues: readonly Queue[]; chosen: string | undefined }): ReactNode {
  const rows = queues
    .flatMap((queue) => {
      const { name } = queue.metadata;
      if (chosen !== undefined && lineage(chosen).includes(name)) return rowsOf(queue, undefined);
      return chosen === undefined || lineage(name).includes(chosen) ? rowsOf(queue, USERS_IN_BRIEF) : [];
    })
    .sort((a, b) => shareUsed(b) - shareUsed(a));
  const page = usePageOf(rows, PAGE, "budgets");
  if (rows.length === 0) return undefined;
  return (
    <Panel title="Budgets" note="in GPU-hours">
      <Table
        label="Budgets"
        columns={page.items.some(AVAILABLE.cell) ? [...COLUMNS, AVAILABLE] : COLUMNS}
        rows={page.items}
        keyOf={({ key }) => key}
      />
      <Pager name="budgets" page={page} noun="budget">
        , most used first
      </Pager>
    </Panel>
  );
}

function shareUsed({ budget: { gpuHours }, usedGpuHours = 0, spent }: Row): number {
  return Math.max(gpuHours > 0 ? usedGpuHours / gpuHours : 0, spent ? 1 : 0);
}

function rowsOf({ metadata: { name: queue }, spec, status }: Queue, mostUsers: number | undefined): Row[] {
  return (spec.budgets ?? []).flatMap((budget, at): Row | Row[] => {
    const { users = [], ...own } = status.budgets?.[at] ?? {};
    const key = `${queue} ${at}`;
    if (users.length === 0) return { key, queue, budget, ...own };
    return users.slice(0, mostUsers).map((use) => ({ key: `${key} ${use.user}`, queue, budget, ...use }));
  });
}
