import type { ReactNode } from "react";
import type { Swarm, SwarmPartyStatus } from "../../../src/model/schemas/swarm.ts";
import { count } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";

export function Parties({ swarm: { spec, status } }: { swarm: Swarm }): ReactNode {
  if (!status.parties?.length) return null;
  const share = (part: number, party: string): string =>
    `${count(part)} of ${count(spec.parties?.find((each) => each.party === party)?.replicas ?? 0)}`;
  const columns: Column<SwarmPartyStatus>[] = [
    { name: "Party", kind: "strong", cell: ({ party }) => party },
    { name: "State", cell: ({ state }) => <State state={state} /> },
    { name: "Why", kind: "fill wrap", needs: "wide", cell: (party) => <Reason {...party} /> },
    { name: "Link", needs: "wide", cell: ({ link }) => link && <State state={link} /> },
    { name: "Ready", kind: "number", cell: ({ party, readyReplicas }) => share(readyReplicas, party) },
    {
      name: "Up to date",
      kind: "number",
      needs: "wide",
      cell: ({ party, updatedReplicas }) => share(updatedReplicas, party),
    },
  ];
  return (
    <Panel title="At other parties">
      <Table label="At other parties" columns={columns} rows={status.parties} keyOf={({ party }) => party} />
    </Panel>
  );
}
