import type { ReactNode } from "react";
import type { PartyStatus } from "../../../src/model/schemas/party.ts";
import { Panel } from "../../ui/layout.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Progress } from "../jobs/job-columns.tsx";

const COLUMNS: readonly Column<PartyStatus>[] = [
  { name: "Party", kind: "strong", cell: ({ party }) => party },
  { name: "State", cell: ({ state }) => <State state={state ?? "No answer yet"} /> },
  { name: "Why", kind: "fill wrap", needs: "wide", cell: (party) => <Reason {...party} /> },
  { name: "Link", needs: "wide", cell: ({ link }) => link && <State state={link} /> },
  { name: "Tasks done", cell: ({ tasks }) => <Progress tasks={tasks} /> },
];

export function Parties({ parties }: { parties: readonly PartyStatus[] }): ReactNode {
  return (
    <Panel title="Parties">
      <Table label="Parties" columns={COLUMNS} rows={parties} keyOf={({ party }) => party} />
    </Panel>
  );
}
