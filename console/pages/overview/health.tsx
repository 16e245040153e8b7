import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { useAll } from "../../api/queries.ts";
import { addressOf } from "../../ui/address.ts";
import { count, counted, sum } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { countBad } from "../nodes/bad-nodes.tsx";
import { ClusterState, clusterSummary } from "../nodes/cluster-state.tsx";

const ROLES = { host: "may ask to run work here", member: "runs work for this site" } as const;

export function Health({ clusters }: { clusters: readonly Cluster[] }): ReactNode {
  return (
    <div className="stack">
      <Panel title="Clusters">
        {clusters.length === 0 && <Empty title="There is no cluster" />}
        <ul className="health">
          {clusters.map((cluster) => {
            const { metadata, status } = cluster;
            return (
              <li key={metadata.name}>
                <Link href={addressOf("/nodes", { cluster: metadata.name })}>{metadata.name}</Link>
                <ClusterState cluster={cluster} />
                <p className="muted">{clusterSummary(cluster)}</p>
                <UnwellNodes cluster={cluster} />
                {status.message && <p>{status.message}</p>}
              </li>
            );
          })}
        </ul>
      </Panel>
      <Links />
    </div>
  );
}

function UnwellNodes({ cluster: { status } }: { cluster: Cluster }): ReactNode {
  const unwell = Object.entries(status.nodeStates).filter(([state]) => state !== "Healthy");
  if (unwell.length === 0) return null;
  return (
    <p className="muted">{unwell.map(([state, nodes]) => `${count(nodes)} ${state.toLowerCase()}`).join(" · ")}</p>
  );
}

export function BadNodesNotice({ clusters }: { clusters: readonly Cluster[] }): ReactNode {
  const bad = sum(clusters, countBad);
  if (bad === 0) return null;
  const quarantined = sum(clusters, ({ status }) => status.nodeStates.Quarantined ?? 0);
  const are = (nodes: number): string => `${counted(nodes, "node")} ${nodes === 1 ? "is" : "are"}`;
  const facts = [
    quarantined > 0 && `${are(quarantined)} quarantined.`,
    bad > quarantined && `${are(bad - quarantined)} suspected.`,
  ];
  return (
    <p className="panel bad-nodes">
      <State state={facts.filter(Boolean).join(" ")} tone="bad" /> <Link href="/nodes">See the evidence</Link>
    </p>
  );
}

/** Shows the links to other parties. A site that has none gets no panel. */
function Links(): ReactNode {
  const links = useAll("links");
  if (links.isPending || links.data?.length === 0) return null;
  return (
    <Panel title="Links">
      <Loaded query={links}>
        {(all) => (
          <ul className="health">
            {all.map(({ metadata: { name }, status }) => (
              <li key={name}>
                <b>{name}</b>
                <State state={status.state} />
                <p className="muted">{status.roles.map((role) => ROLES[role]).join(" · ")}</p>
                {status.message && <p>{status.message}</p>}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Panel>
  );
}
