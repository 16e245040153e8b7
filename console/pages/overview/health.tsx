import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { useAll } from "../../api/queries.ts";
import { addressOf } from "../../ui/address.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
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
