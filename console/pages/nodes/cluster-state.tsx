import type { ReactNode } from "react";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { amountOf, counted, namesIn, showAmount, withUnit } from "../../ui/amounts.ts";
import { State } from "../../ui/state.tsx";

export function ClusterState({ cluster: { spec, status } }: { cluster: Cluster }): ReactNode {
  if (status.state !== "Running") return <State state={status.state} tone={status.reason ? "bad" : "waiting"} />;
  return spec.state === "paused" ? <State state="Paused" /> : <State state="Running" tone="good" />;
}

export function clusterSummary({ spec, status: { nodes, capacity, used } }: Cluster): string {
  const [resource] = namesIn(capacity);
  const use =
    resource &&
    `${showAmount(resource, amountOf(used, resource))} of ${withUnit(resource, amountOf(capacity, resource))} used`;
  return [spec.executor, counted(nodes, "node"), use].filter(Boolean).join(" · ");
}
