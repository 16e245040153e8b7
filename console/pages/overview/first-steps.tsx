import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { useRights } from "../../api/rights.ts";
import { Panel } from "../../ui/layout.tsx";

export function FirstSteps({ clusters }: { clusters: readonly Cluster[] }): ReactNode {
  const { submit, administer } = useRights();
  const addCluster = administer && (
    <li>
      <h3>Add a cluster</h3>
      <p>Jobs that name an image run on Kubernetes.</p>
      <pre className="command">muster cluster add east --kubeconfig FILE</pre>
    </li>
  );
  const title = "Nothing has run here yet";
  if (!submit || (clusters.length === 0 && !administer)) {
    const lack = submit ? "Jobs can run once an admin has added a cluster." : "Jobs appear here as people submit them.";
    return (
      <Panel title={title}>
        <p className="padded muted">{lack}</p>
      </Panel>
    );
  }
  return (
    <Panel title={title}>
      <ol className="first-steps">
        {clusters.length === 0 && addCluster}
        <li>
          <h3>Run a first job</h3>
          <p>
            <Link href="/submit">Write one in the editor</Link>, or use a terminal.
          </p>
          <pre className="command">muster run -- echo hello</pre>
        </li>
        {clusters.length > 0 && addCluster}
        <li>
          <h3>See a busy site</h3>
          <p>A throwaway server with simulated GPUs and teams.</p>
          <pre className="command">muster demo</pre>
        </li>
      </ol>
    </Panel>
  );
}
