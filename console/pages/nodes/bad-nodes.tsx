import { useQuery } from "@tanstack/react-query";
import { Fragment, type ReactNode } from "react";
import { Link } from "wouter";
import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import type { Node } from "../../../src/model/schemas/node.ts";
import { insights } from "../../api/client.ts";
import { addressOf, jobAddress } from "../../ui/address.ts";
import { count, sum } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { useNodeAddress } from "./node-address.ts";
import { shortNames } from "./short-names.ts";

/** The filter for the nodes that have been found bad. */
export const BAD = "quarantined,suspected";

const MOST = { nodes: 4, jobs: 3 };

export function countBad({ status: { nodeStates } }: Cluster): number {
  return (nodeStates.Quarantined ?? 0) + (nodeStates.Suspected ?? 0);
}

/** Lists the first few bad nodes with the evidence against them. A site that has none gets no panel. */
export function BadNodes({ clusters }: { clusters: readonly Cluster[] }): ReactNode {
  const { only, addressOfNode } = useNodeAddress();
  const total = sum(clusters, countBad);
  const names = clusters.filter(countBad).map(({ metadata }) => metadata.name);
  const query = useQuery({
    queryKey: ["bad nodes", names],
    async queryFn() {
      const pages = await Promise.all(names.map((name) => insights.schedule(name, { state: BAD, limit: MOST.nodes })));
      return pages.flatMap(({ items }) => items.map(({ node }) => node)).slice(0, MOST.nodes);
    },
  });
  if (total === 0) return null;
  const short = shortNames(query.data?.map(({ metadata }) => metadata.name) ?? []);
  const columns: Column<Node>[] = [
    {
      name: "Node",
      kind: "name",
      cell: ({ metadata }) => (
        <Link href={addressOfNode(metadata)} title={metadata.name}>
          {short.get(metadata.name)}
        </Link>
      ),
    },
    { name: "Cluster", needs: "wider", cell: ({ metadata }) => metadata.cluster },
    { name: "State", cell: ({ status }) => <State state={status.state} /> },
    { name: "Evidence", kind: "fill wrap", needs: "wide", cell: (node) => <Evidence {...node} /> },
    {
      name: "Since",
      kind: "number",
      needs: "wide",
      cell: ({ status: { trouble } }) => trouble && <Relative at={trouble.since} />,
    },
  ];
  const all = total > MOST.nodes && (
    <Link href={addressOf("/nodes", { cluster: only, state: BAD })}>All {count(total)} on the map</Link>
  );
  return (
    <Panel title="Bad nodes" note="A quarantined node is given no work" actions={all}>
      <Loaded query={query}>
        {(nodes) => (
          <Table
            label="Bad nodes"
            columns={columns}
            rows={nodes}
            keyOf={({ metadata }) => `${metadata.cluster}/${metadata.name}`}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Evidence({ status: { trouble } }: Node): ReactNode {
  const jobs = trouble?.evidence ?? [];
  return (
    <p>
      {trouble?.message}
      {jobs.slice(0, MOST.jobs).map(({ job, name }, at) => (
        <Fragment key={job}>
          {at === 0 ? ": " : ", "}
          <Link href={jobAddress(job)}>{name}</Link>
        </Fragment>
      ))}
      {jobs.length > MOST.jobs && ", …"}
    </p>
  );
}
