import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { showHours } from "../../../src/model/budget-wording.ts";
import { lineage } from "../../../src/model/queue-path.ts";
import type { Summary } from "../../../src/model/schemas/insights.ts";
import type { Hours, UsageReport } from "../../../src/model/schemas/usage.ts";
import { client } from "../../api/client.ts";
import { useSummary } from "../../api/queries.ts";
import { addressOf } from "../../ui/address.ts";
import { amountOf, count } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Meter } from "../../ui/meter.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const PAGE = 10;
const PERIOD = "24h";
/** The report reads every task that has ended in its period, and its figures move slowly. */
const REPORT_EVERY_MS = 300_000;

interface Row {
  readonly queue: string;
  held: number;
  measured: number;
  idle: number;
  hours?: Hours;
}

const COLUMNS: readonly Column<Row>[] = [
  {
    name: "Queue",
    kind: "name",
    cell: ({ queue }) => <Link href={addressOf("/jobs", { queue, state: "active" })}>{queue}</Link>,
  },
  {
    name: "Share idle",
    kind: "fill",
    cell: ({ idle, held, measured }) => measured > 0 && <Meter parts={{ waiting: idle }} whole={held} />,
  },
  { name: "Idle now", kind: "number", cell: ({ idle, measured, held }) => outOf(idle, measured, held, count) },
  {
    name: `Idle GPU-hours in ${PERIOD}`,
    kind: "number",
    needs: "wide",
    cell: ({ hours }) => hours && outOf(hours.idleGpuHours ?? 0, hours.measuredGpuHours, hours.gpuHours, showHours),
  },
];

/** Says how much is idle of what was measured. What was not measured is never taken for busy, nor for idle. */
function outOf(idle: number, measured: number, all: number, show: (amount: number) => string): ReactNode {
  if (measured === 0) return <span className="muted">{all > 0 ? "not measured" : "holds none"}</span>;
  return (
    <>
      <b>{show(idle)}</b>{" "}
      <span className="muted">
        of {show(measured)}
        {measured < 0.9 * all && " measured"}
      </span>
    </>
  );
}

/** Shows each queue's own jobs and swarms, and not those of the queues under it. */
export function IdleGpus({ queue }: { queue: string | undefined }): ReactNode {
  const summary = useSummary();
  const report = useQuery({
    queryKey: ["usage report", PERIOD],
    queryFn: () => client.usage({ since: PERIOD, by: "queue" }),
    staleTime: REPORT_EVERY_MS,
    refetchInterval: REPORT_EVERY_MS,
    meta: { still: true },
  });
  const all = rowsOf(summary.data?.users ?? [], report.data?.items ?? []);
  const rows = all.filter((row) => queue === undefined || lineage(row.queue).includes(queue));
  const page = usePageOf(rows, PAGE, "idle");
  return (
    <Panel title="Idle GPUs" note={`held but hardly used, in ${queue ?? "all queues"}`}>
      <Loaded query={summary}>
        {() =>
          rows.length === 0 ? (
            <Empty title="No GPU is held here" />
          ) : (
            <>
              <Table label="Idle GPUs" columns={COLUMNS} rows={page.items} keyOf={(row) => row.queue} />
              <Pager name="idle" page={page} noun="queue">
                , most idle first
              </Pager>
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}

function rowsOf(holdings: Summary["users"], past: UsageReport["items"]): Row[] {
  const rows = new Map<string, Row>();
  const rowOf = (queue: string): Row => {
    const row = rows.get(queue) ?? { queue, held: 0, measured: 0, idle: 0 };
    rows.set(queue, row);
    return row;
  };
  for (const { queue, used, measuredGpus, idleGpus = 0 } of holdings) {
    const row = rowOf(queue);
    row.held += amountOf(used, "gpu");
    row.measured += measuredGpus;
    row.idle += idleGpus;
  }
  for (const hours of past) if (hours.gpuHours > 0) rowOf(hours.queue ?? "").hours = hours;
  const idleHours = ({ hours }: Row): number => hours?.idleGpuHours ?? 0;
  return [...rows.values()]
    .filter(({ held, hours }) => held > 0 || hours)
    .sort((a, b) => b.idle - a.idle || idleHours(b) - idleHours(a) || a.queue.localeCompare(b.queue));
}
