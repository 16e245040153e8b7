import type { ReactNode } from "react";
import type { NodeTally } from "../../../src/model/schemas/insights.ts";
import { type QueryChanges, useAddress } from "../../ui/address.ts";
import { count, sum } from "../../ui/amounts.ts";
import { Search, Segments, Select } from "../../ui/controls.tsx";
import { useTopQueues } from "../../ui/queue-colours.ts";
import { BAD } from "./bad-nodes.tsx";
import { useNodeAddress } from "./node-address.ts";

/** The page's address uses the API's own names for the filters. */
export const FILTERS = ["search", "state", "queue"] as const;

const STATES = new Map<string, { name: string; countIn: (tally: NodeTally) => number | undefined }>([
  ["", { name: "All", countIn: ({ states }) => sum(Object.values(states), (nodes) => nodes) }],
  ["healthy", { name: "Healthy", countIn: ({ states }) => states.Healthy }],
  ["stranded", { name: "Stranded", countIn: ({ stranded }) => stranded }],
  ["draining", { name: "Draining", countIn: ({ states }) => states.Draining }],
  [BAD, { name: "Bad", countIn: ({ states }) => (states.Quarantined ?? 0) + (states.Suspected ?? 0) }],
  ["rejected", { name: "Rejected", countIn: ({ states }) => states.Rejected }],
]);

export function cursorKey(cluster: string): string {
  return `cursor.${cluster}`;
}

interface FiltersProps {
  clusters: readonly string[];
  /** Those of the clusters that are shown. */
  tallies: readonly NodeTally[];
}

export function NodeFilters({ clusters, tallies }: FiltersProps): ReactNode {
  const [params, change] = useAddress();
  const { only } = useNodeAddress();
  const queues = useTopQueues();
  const state = params.get("state") ?? "";
  const firstPages = Object.fromEntries(clusters.map((name) => [cursorKey(name), undefined]));
  const filter = (changes: QueryChanges, replace = false): void => change({ ...changes, ...firstPages }, { replace });
  const nodesIn = (choice: string): number => sum(tallies, (tally) => STATES.get(choice)?.countIn(tally) ?? 0);
  const offered = [...STATES.keys()].filter((choice) => choice === "" || choice === state || nodesIn(choice) > 0);
  return (
    <search className="row filters node-filters">
      <Search
        label="Search nodes"
        placeholder="Name, label, model or state"
        value={params.get("search") ?? ""}
        onChange={(search) => filter({ search }, true)}
      />
      <Select
        label="Cluster"
        choices={["", ...clusters]}
        value={only}
        nameOf={(name) => name || "All clusters"}
        onChange={(cluster) => change({ cluster })}
      />
      <Select
        label="Queue"
        choices={["", ...queues]}
        value={params.get("queue") ?? ""}
        nameOf={(name) => name || "All queues"}
        onChange={(queue) => filter({ queue })}
      />
      <Segments
        label="State"
        choices={offered}
        value={state}
        onChange={(choice) => filter({ state: choice })}
        nameOf={(choice) => (
          <>
            {STATES.get(choice)?.name} {tallies.length > 0 && <small>{count(nodesIn(choice))}</small>}
          </>
        )}
      />
    </search>
  );
}
