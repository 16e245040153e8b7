import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { parseDuration } from "../../../src/model/duration.ts";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { insights } from "../../api/client.ts";
import { useAll } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { useAddress, useChoice } from "../../ui/address.ts";
import { Segments } from "../../ui/controls.tsx";
import { Page } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { useQueueColours } from "../../ui/queue-colours.ts";
import { BadNodes } from "./bad-nodes.tsx";
import { ClusterPanel } from "./cluster-panel.tsx";
import { busiestQueues } from "./gpu-counts.ts";
import { useNodeAddress } from "./node-address.ts";
import { NodeDialog } from "./node-dialog.tsx";
import { cursorKey, FILTERS, NodeFilters } from "./node-filters.tsx";

const VIEWS = ["map", "timeline"] as const;
const SPANS = ["6h", "30m", "2h", "24h", "6d"] as const;
/** Beside others, a cluster has shorter pages, so that the next one is not far down. */
const PAGE = { map: { alone: 120, beside: 48 }, timeline: { alone: 40, beside: 16 } };

export function NodesPage(): ReactNode {
  const clusters = useAll("clusters");
  const { open, close } = useNodeAddress();
  const [view, setView] = useChoice("view", VIEWS);
  const [span, setSpan] = useChoice("span", SPANS);
  const actions = (
    <>
      {view === "timeline" && (
        <Segments label="Window" choices={["30m", "2h", "6h", "24h", "6d"]} value={span} onChange={setSpan} />
      )}
      <Segments
        label="View"
        choices={VIEWS}
        value={view}
        onChange={setView}
        nameOf={(each) => (each === "map" ? "Map" : "Timeline")}
      />
    </>
  );
  return (
    <Page title="Nodes" actions={actions}>
      <Loaded query={clusters}>
        {(all) => <Clusters all={all} spanMs={view === "timeline" ? parseDuration(span) : undefined} />}
      </Loaded>
      {open && <NodeDialog {...open} onClose={close} />}
    </Page>
  );
}

interface ClustersProps {
  all: readonly Cluster[];
  spanMs: number | undefined;
}

/** The clusters are fetched together, since the filters' counts and the queues' colours are those of all of them. */
function Clusters({ all, spanMs }: ClustersProps): ReactNode {
  const [params] = useAddress();
  const { only } = useNodeAddress();
  const shown = all.filter(({ metadata }) => !only || metadata.name === only);
  const limit = PAGE[spanMs === undefined ? "map" : "timeline"][shown.length > 1 ? "beside" : "alone"];
  const filters = Object.fromEntries(FILTERS.flatMap((name) => (params.get(name) ? [[name, params.get(name)]] : [])));
  const pages = shown.map(({ metadata: { name } }) => ({ name, cursor: params.get(cursorKey(name)) ?? undefined }));
  const schedules = useQuery({
    queryKey: ["schedules", pages, filters, limit],
    async queryFn() {
      const query = { ...filters, limit, order: "topology", count: true } as const;
      const fetched = pages.map(async ({ name, cursor }) => ({
        name,
        schedule: await insights.schedule(name, { ...query, cursor }),
      }));
      return Promise.all(fetched);
    },
    placeholderData: keepPreviousData,
  });
  const tallies = schedules.data?.flatMap(({ schedule }) => schedule.tally ?? []) ?? [];
  const colourOf = useQueueColours(busiestQueues(tallies));
  if (all.length === 0) return <NoCluster />;
  return (
    <>
      <NodeFilters clusters={all.map(({ metadata }) => metadata.name)} tallies={tallies} />
      {shown.length === 0 && <NoCluster name={only} />}
      {Object.keys(filters).length === 0 && <BadNodes clusters={shown} />}
      <div className="stack" aria-busy={schedules.isPlaceholderData}>
        <Loaded query={schedules}>
          {(fetched) =>
            fetched.map(({ name, schedule }) => {
              const cluster = shown.find(({ metadata }) => metadata.name === name);
              return cluster && <ClusterPanel key={name} {...{ cluster, schedule, colourOf, spanMs }} />;
            })
          }
        </Loaded>
      </div>
    </>
  );
}

function NoCluster({ name }: { name?: string }): ReactNode {
  const { administer } = useRights();
  return (
    <div className="panel">
      <Empty title={name ? `There is no cluster ${name}` : "There is no cluster"}>
        {administer ? (
          <pre className="command">muster cluster add NAME --kubeconfig FILE</pre>
        ) : (
          <p>Nodes appear here once an admin has added their cluster.</p>
        )}
      </Empty>
    </div>
  );
}
