import type { ReactNode } from "react";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import type { Schedule } from "../../../src/model/schemas/insights.ts";
import { counted } from "../../ui/amounts.ts";
import { Legend, Panel } from "../../ui/layout.tsx";
import { Empty } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import type { ColourOf } from "../../ui/queue-colours.ts";
import { ClusterState, clusterSummary } from "./cluster-state.tsx";
import { Domains } from "./domains.tsx";
import { allGpus, holdersLegend, roomLegend } from "./gpu-counts.ts";
import { cursorKey } from "./node-filters.tsx";
import { NodeMap } from "./node-map.tsx";
import { NodeTimeline } from "./node-timeline.tsx";
import { shortNames } from "./short-names.ts";

const TIMELINE_LEGEND = [
  { name: "Reserved", kind: "pending" },
  { name: "Backfilled: it went ahead, and ends before the reservation starts", kind: "backfilled" },
];

interface ClusterPanelProps {
  cluster: Cluster;
  schedule: Schedule;
  colourOf: ColourOf;
  /** The timeline's window. With none, the map is shown. */
  spanMs: number | undefined;
}

export function ClusterPanel({ cluster, schedule, colourOf, spanMs }: ClusterPanelProps): ReactNode {
  const { metadata, spec, status } = cluster;
  const { items, tally, position } = schedule;
  const total = position?.total ?? 0;
  const drawing = { colourOf, shortNames: shortNames(items.map(({ node }) => node.metadata.name)) };
  const scope = total < status.nodes ? counted(total, "matching node") : "the whole cluster";
  return (
    <Panel title={metadata.name} note={clusterSummary(cluster)} actions={<ClusterState cluster={cluster} />}>
      {status.message && <p className="notice waiting">{status.message}</p>}
      {items.length === 0 || !tally ? (
        <Empty title={status.nodes > 0 ? "No node matches" : "No node has been reported"} />
      ) : (
        <div className="padded">
          <div className="node-legend">
            {allGpus(tally.gpus) > 0 && <span className="muted">GPUs of {scope}</span>}
            <Legend entries={holdersLegend(tally, colourOf)} />
            <Legend entries={spanMs === undefined ? roomLegend(tally) : TIMELINE_LEGEND} />
          </div>
          {spanMs === undefined ? (
            <Domains levels={spec.topology ?? []} nodes={items} domains={tally.domains}>
              {(nodes) => <NodeMap nodes={nodes} {...drawing} />}
            </Domains>
          ) : (
            <NodeTimeline nodes={items} spanMs={spanMs} {...drawing} />
          )}
        </div>
      )}
      <Pager name={cursorKey(metadata.name)} page={schedule} noun="node" />
    </Panel>
  );
}
