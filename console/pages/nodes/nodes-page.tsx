import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { parseDuration } from "../../../src/model/duration.ts";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import type { NodeSchedule } from "../../../src/model/schemas/insights.ts";
import { insights } from "../../api/client.ts";
import { useAll } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { useAddress, useChoice } from "../../ui/address.ts";
import { count, sum } from "../../ui/amounts.ts";
import { Search, Segments, Select } from "../../ui/controls.tsx";
import { Legend, type LegendEntry, Page, Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { topOf, useQueueColours } from "../../ui/queue-colours.ts";
import { ClusterState, clusterSummary } from "./cluster-state.tsx";
import { NodeDialog } from "./node-dialog.tsx";
import { NodeMap } from "./node-map.tsx";
import { NodeTimeline } from "./node-timeline.tsx";
import { idleReserved, usageOf } from "./node-usage.ts";

const VIEWS = ["map", "timeline"] as const;
const SPANS = ["6h", "30m", "2h", "24h", "6d"] as const;
const PAGE = { map: 120, timeline: 40 };
const TIMELINE_LEGEND = [
  { name: "Reserved", kind: "pending" },
  { name: "Backfilled: it went ahead, and ends before the reservation starts", kind: "backfilled" },
];

export function NodesPage(): ReactNode {
  const clusters = useAll("clusters");
  const [params, change] = useAddress();
  const [view, setView] = useChoice("view", VIEWS);
  const [span, setSpan] = useChoice("span", SPANS);
  const [only, search] = [params.get("cluster") ?? "", params.get("search") ?? ""];
  const names = clusters.data?.map(({ metadata }) => metadata.name) ?? [];
  const firstPages = Object.fromEntries(names.map((name) => [cursorKey(name), undefined]));
  return (
    <Page title="Nodes">
      <search className="row filters">
        <Segments
          label="View"
          choices={VIEWS}
          value={view}
          onChange={setView}
          nameOf={(each) => (each === "map" ? "Map" : "Timeline")}
        />
        <Search
          label="Search nodes"
          value={search}
          onChange={(text) => change({ search: text, ...firstPages }, { replace: true })}
        />
        <Select
          label="Cluster"
          choices={["", ...names]}
          value={only}
          nameOf={(name) => name || "All clusters"}
          onChange={(name) => change({ cluster: name })}
        />
        {view === "timeline" && (
          <Segments label="Window" choices={["30m", "2h", "6h", "24h", "6d"]} value={span} onChange={setSpan} />
        )}
      </search>
      <Loaded query={clusters}>
        {(all) => {
          const shown = all.filter(({ metadata }) => !only || metadata.name === only);
          if (shown.length > 0) {
            return shown.map((cluster) => (
              <ClusterPanel
                key={cluster.metadata.name}
                cluster={cluster}
                view={view}
                spanMs={parseDuration(span)}
                search={search}
              />
            ));
          }
          return (
            <div className="panel">
              <Empty title={only ? `There is no cluster ${only}` : "There is no cluster"}>
                <pre className="command">muster cluster add NAME --kubeconfig FILE</pre>
              </Empty>
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function cursorKey(cluster: string): string {
  return `cursor.${cluster}`;
}

interface ClusterPanelProps {
  cluster: Cluster;
  view: (typeof VIEWS)[number];
  spanMs: number;
  search: string;
}

function ClusterPanel({ cluster, view, spanMs, search }: ClusterPanelProps): ReactNode {
  const { name } = cluster.metadata;
  const [params] = useAddress();
  const [chosen, setChosen] = useState<string>();
  const colourOf = useQueueColours();
  const mayChange = useRights().administer && cluster.status.capabilities.includes("nodeChanges");
  const query = {
    limit: PAGE[view],
    count: true,
    search: search.trim() || undefined,
    cursor: params.get(cursorKey(name)) ?? undefined,
  };
  const schedule = useQuery({
    queryKey: ["schedule", name, query],
    queryFn: () => insights.schedule(name, query),
    placeholderData: keepPreviousData,
  });
  const open = schedule.data?.items.find(({ node }) => node.metadata.name === chosen);
  return (
    <Panel title={name} note={clusterSummary(cluster)} actions={<ClusterState cluster={cluster} />}>
      {cluster.status.message && <p className="notice waiting">{cluster.status.message}</p>}
      <Loaded query={schedule}>
        {({ items, ...page }) => (
          <>
            {items.length === 0 ? (
              <Empty title={search ? "No node matches" : "No node has been reported"} />
            ) : (
              <div className="padded">
                <Legend entries={legendOf(items, colourOf, view === "timeline")} />
                {view === "map" ? (
                  <NodeMap nodes={items} onChoose={setChosen} />
                ) : (
                  <NodeTimeline nodes={items} spanMs={spanMs} onChoose={setChosen} />
                )}
              </div>
            )}
            <Pager name={cursorKey(name)} page={{ items, ...page }} noun="node" />
          </>
        )}
      </Loaded>
      {open && <NodeDialog schedule={open} mayChange={mayChange} onClose={() => setChosen(undefined)} />}
    </Panel>
  );
}

/** On the map, each entry has its count of GPUs. */
function legendOf(
  nodes: readonly NodeSchedule[],
  colourOf: (queue: string) => string,
  isTimeline: boolean,
): LegendEntry[] {
  const usages = nodes.map((each) => ({
    ...usageOf(each),
    isOpen: ["Healthy", "Suspected"].includes(each.node.status.state),
  }));
  const ofGpus = usages.filter(({ resource }) => resource === "gpu");
  const gpus = (amount: (usage: (typeof usages)[number]) => number): string | undefined =>
    isTimeline || ofGpus.length === 0 ? undefined : count(sum(ofGpus, amount));
  const holderOf = ({ slot }: (typeof usages)[number]["shares"][number]): string =>
    slot ? topOf(slot.queue) : "Others' pods";
  const holders = [...new Set(usages.flatMap(({ shares }) => shares.map(holderOf)))].sort();
  return [
    ...holders.map((name) => ({
      name,
      colour: colourOf(name),
      value: gpus(({ shares }) => sum(shares, (share) => (holderOf(share) === name ? share.amount : 0))),
    })),
    ...(isTimeline
      ? TIMELINE_LEGEND
      : [
          {
            name: "Free",
            kind: "free",
            value: gpus((usage) => (usage.isOpen ? Math.max(usage.capacity - usage.used - idleReserved(usage), 0) : 0)),
          },
          { name: "Reserved and idle", kind: "pending", value: gpus(idleReserved) },
          {
            name: "Reserved once its work ends",
            kind: "promised",
            value: gpus((usage) => usage.reserved - idleReserved(usage)),
          },
        ]),
  ];
}
