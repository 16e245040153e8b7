import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { useAll } from "../../api/queries.ts";
import { addressOf, useAddress, useChoice } from "../../ui/address.ts";
import { amountOf, MAIN_RESOURCES, resourceName, showAmount, sum, withUnit } from "../../ui/amounts.ts";
import { Segments } from "../../ui/controls.tsx";
import { Legend, Page, Panel } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Budgets } from "./budgets.tsx";
import { Policy } from "./policy.tsx";
import { type Quota, QuotaBar, quotasOf } from "./quota.tsx";
import { UsageByUser } from "./usage-by-user.tsx";

const LEGEND = [
  { name: "Used", kind: "used" },
  { name: "Borrowed", kind: "borrowed" },
  { name: "Waiting", kind: "pending" },
  { name: "Min", kind: "min" },
  { name: "Max", kind: "max" },
];

export function QueuesPage(): ReactNode {
  const [queues, clusters] = [useAll("queues"), useAll("clusters")];
  const [params] = useAddress();
  const capacityOf = (resource: string): number =>
    sum(clusters.data ?? [], ({ status }) => amountOf(status.capacity, resource));
  const limited = queues.data?.flatMap(({ spec }) => Object.keys({ ...spec.min, ...spec.max })) ?? [];
  const [first = "cpu", ...others] = new Set([...MAIN_RESOURCES.filter(capacityOf), ...limited]);
  const [resource, setResource] = useChoice("resource", [first, ...others]);
  const choice = (
    <Segments
      label="Resource"
      choices={[first, ...others]}
      value={resource}
      onChange={setResource}
      nameOf={resourceName}
    />
  );
  return (
    <Page
      title="Queues"
      summary="A queue is guaranteed its min. While others are idle it borrows, up to its max."
      actions={choice}
    >
      <Loaded query={queues}>
        {(all) => {
          const chosen = all.find(({ metadata }) => metadata.name === params.get("queue"));
          return (
            <>
              <Tree queues={all} chosen={chosen} resource={resource} capacity={capacityOf(resource)} />
              <Budgets queues={all} chosen={chosen?.metadata.name} />
              <div className={chosen && "columns"}>
                <UsageByUser queue={chosen?.metadata.name} resource={resource} />
                {chosen && <Policy queue={chosen} />}
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

interface TreeProps {
  queues: readonly Queue[];
  chosen: Queue | undefined;
  resource: string;
  capacity: number;
}

function Tree({ queues, chosen, resource, capacity }: TreeProps): ReactNode {
  const [params] = useAddress();
  const quotas = quotasOf(queues, resource);
  const reach = ({ used, min = 0, max = 0 }: Quota): number => Math.max(used, min, capacity > 0 ? 0 : max);
  const scale = quotas.reduce((most, quota) => Math.max(most, reach(quota)), capacity);
  const figure = (name: string, read: (quota: Quota) => number | undefined): Column<Quota> => ({
    name,
    kind: "number",
    needs: "wide",
    cell(quota) {
      const amount = read(quota);
      return amount === undefined ? <span className="muted">–</span> : showAmount(resource, amount);
    },
  });
  const nameOf = ({ queue: { metadata, status } }: Quota): ReactNode => {
    const path = metadata.name.split(".");
    return (
      <span
        className={path.length > 1 ? "row branch" : "row"}
        style={{ marginLeft: Math.max(path.length - 2, 0) * 18 }}
      >
        <Link
          href={addressOf("/queues", { ...Object.fromEntries(params), queue: metadata.name })}
          aria-label={metadata.name}
        >
          {path.at(-1)}
        </Link>
        {status.state !== "Open" && <State state={status.state} />}
      </span>
    );
  };
  const columns: Column<Quota>[] = [
    { name: "Queue", kind: "name", cell: nameOf },
    {
      name: capacity > 0 ? `Share of ${withUnit(resource, capacity)}` : "Share",
      kind: "fill",
      cell: (quota) => <QuotaBar quota={quota} scale={scale} />,
    },
    { ...figure("Used", ({ used }) => used), kind: "number strong", needs: undefined },
    figure("Min", ({ min }) => min),
    figure("Max", ({ max }) => max),
    figure("Borrowed", ({ borrowed }) => borrowed || undefined),
    figure("Waiting", ({ pending }) => pending || undefined),
  ];
  return (
    <Panel title="Quotas" actions={<Legend entries={LEGEND} />}>
      <Table
        label="Queues"
        columns={columns}
        rows={quotas}
        keyOf={({ queue }) => queue.metadata.name}
        isChosen={({ queue }) => queue === chosen}
      />
    </Panel>
  );
}
