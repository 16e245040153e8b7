import type { ReactNode } from "react";
import { Link } from "wouter";
import { lineage, parentOf } from "../../../src/model/queue-path.ts";
import { splitResource } from "../../../src/model/quota-resources.ts";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { addressOf, useAddress } from "../../ui/address.ts";
import { count, showAmount, withUnit } from "../../ui/amounts.ts";
import { Search } from "../../ui/controls.tsx";
import { Legend, Panel } from "../../ui/layout.tsx";
import { Empty } from "../../ui/loaded.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { type Quota, QuotaBar, quotasOf } from "./quota.tsx";

/** Of a tree that does not fit on a page, the top is shown, or else the way to the chosen queue and those under it. */
const PAGE = 40;

const LEGEND = [
  { name: "Used", kind: "used" },
  { name: "Borrowed", kind: "borrowed" },
  { name: "Waiting", kind: "pending" },
  { name: "Min", kind: "min" },
  { name: "Max", kind: "max" },
];

interface TreeProps {
  queues: readonly Queue[];
  chosen: Queue | undefined;
  /** A resource, or its part in a node group. */
  limited: string;
  capacity: number;
}

export function Tree({ queues, chosen, limited, capacity }: TreeProps): ReactNode {
  const [params, change] = useAddress();
  const { resource } = splitResource(limited);
  const quotas = quotasOf(queues, limited);
  const search = params.get("search")?.trim().toLowerCase() ?? "";
  const unfolded = chosen ? lineage(chosen.metadata.name) : [];
  const isLarge = queues.length > PAGE;
  const isOpen = (name: string): boolean => !isLarge || unfolded.includes(name);
  const isShown = (name: string): boolean => {
    if (search) return name.toLowerCase().includes(search);
    const parent = parentOf(name);
    return parent === undefined ? !chosen || isOpen(name) : isOpen(parent);
  };
  const rows = quotas.filter(({ queue }) => isShown(queue.metadata.name));
  const page = usePageOf(rows, PAGE);
  // Each of many queues has a sliver of the site, so their bars are drawn against the longest.
  const whole = isLarge ? 0 : capacity;
  const reach = ({ used, pending, min = 0, max = 0 }: Quota): number =>
    whole > 0 ? Math.max(used, min) : Math.max(used + Math.min(pending, used || pending), min, max);
  const scale = rows.reduce((most, quota) => Math.max(most, reach(quota)), whole);
  const figure = (name: string, read: (quota: Quota) => number | undefined): Column<Quota> => ({
    name,
    kind: "number",
    needs: "wide",
    cell(quota) {
      const amount = read(quota);
      return amount === undefined ? undefined : showAmount(resource, amount);
    },
  });
  const nameOf = ({ queue, children }: Quota): ReactNode => {
    const { name } = queue.metadata;
    const path = search ? [name] : name.split(".");
    // Choosing the chosen queue again leads back up. The lists that it narrows start anew.
    const choice = {
      queue: queue === chosen ? parentOf(name) : name,
      cursor: search ? (params.get("cursor") ?? undefined) : undefined,
      users: undefined,
      budgets: undefined,
      idle: undefined,
    };
    return (
      <span
        className={path.length > 1 ? "row branch" : "row"}
        style={{ marginLeft: Math.max(path.length - 2, 0) * 18 }}
      >
        <Link href={addressOf("/queues", { ...Object.fromEntries(params), ...choice })} aria-label={name}>
          {path.at(-1)}
        </Link>
        {children > 0 && !search && !isOpen(name) && (
          <small className="muted" title="The queues under it, which choosing it shows">
            +{count(children)}
          </small>
        )}
        {queue.status.state !== "Open" && <State state={queue.status.state} />}
      </span>
    );
  };
  const columns: Column<Quota>[] = [
    { name: "Queue", kind: "name", cell: nameOf },
    {
      name: scale > 0 ? `Out of ${withUnit(resource, scale)}` : "Share",
      kind: "fill",
      cell: (quota) => <QuotaBar quota={quota} scale={scale} />,
    },
    { ...figure("Used", ({ used }) => used), kind: "number strong", needs: undefined },
    figure("Min", ({ min }) => min),
    figure("Max", ({ max }) => max),
    figure("Borrowed", ({ borrowed }) => borrowed || undefined),
    figure("Waiting", ({ pending }) => pending || undefined),
  ];
  const actions = (
    <>
      <Legend entries={LEGEND} />
      {(isLarge || search) && (
        <Search
          label="Search queues"
          value={params.get("search") ?? ""}
          onChange={(text) => change({ search: text, cursor: undefined }, { replace: true })}
        />
      )}
    </>
  );
  return (
    <Panel title="Quotas" actions={actions}>
      {page.items.length === 0 ? (
        <Empty title="No queue matches" />
      ) : (
        <Table
          label="Queues"
          columns={columns}
          rows={page.items}
          keyOf={({ queue }) => queue.metadata.name}
          isChosen={({ queue }) => queue === chosen}
        />
      )}
      <Pager page={page} noun="queue">
        {rows.length < queues.length && `, out of ${count(queues.length)} in all`}
      </Pager>
    </Panel>
  );
}
