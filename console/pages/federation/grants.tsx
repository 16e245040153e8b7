import type { ReactNode } from "react";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Grant } from "../../../src/model/schemas/dataset.ts";
import { client } from "../../api/client.ts";
import { useList } from "../../api/queries.ts";
import { count } from "../../ui/amounts.ts";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { keyOf, ownerOf } from "./owned.tsx";
import { Refusal } from "./refusal.tsx";

const COLUMNS: readonly Column<Grant>[] = [
  { name: "Grant", kind: "name strong", cell: ({ metadata }) => metadata.name },
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  { name: "Why", kind: "fill wrap", needs: "wide", cell: revocationOf },
  { name: "Dataset", needs: "wider", cell: ({ spec }) => spec.dataset },
  { name: "From", needs: "wider", cell: ownerOf },
  { name: "To", needs: "wide", cell: ({ spec }) => spec.party },
  {
    name: "Jobs started",
    kind: "number",
    needs: "wide",
    cell: ({ spec, status }) => `${count(status.used)}${spec.uses ? ` of ${count(spec.uses)}` : ""}`,
  },
  {
    name: "Expires",
    kind: "number",
    needs: "wide",
    cell: ({ spec: { expiresAt } }) => (expiresAt ? <Relative at={expiresAt} /> : "never"),
  },
];

const ACTIONS: Column<Grant> = {
  name: "Actions",
  kind: "number",
  cell: (grant) => canRevoke(grant) && <Revoke grant={grant} />,
};

export function Grants(): ReactNode {
  const grants = useList("grants", { limit: 50 }, "grants");
  return (
    <Panel title="Grants">
      <Loaded query={grants}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table
                label="Grants"
                columns={page.items.some(canRevoke) ? [...COLUMNS, ACTIONS] : COLUMNS}
                rows={page.items}
                keyOf={keyOf}
              />
            ) : (
              <Empty title="No grant has been given or received" />
            )}
            <Pager name="grants" page={page} noun="grant" />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function canRevoke({ status }: Grant): boolean {
  return status.actions.includes("revoke");
}

function revocationOf({ status: { revokedAt, revokedBy, message } }: Grant): ReactNode {
  return (
    revokedAt && (
      <span className="reason">
        revoked <Relative at={revokedAt} />
        {revokedBy && ` by ${revokedBy}`}
        {message && `: ${revealed(message)}`}
      </span>
    )
  );
}

function Revoke({ grant: { metadata, spec } }: { grant: Grant }): ReactNode {
  return (
    <Refusal verb="Revoke" of={metadata.name} run={(why) => client.delete("grants", metadata.name, why)}>
      <p>
        Under this grant, {spec.party} can no longer start or restart a job with {spec.dataset}, or see its description.
        Jobs that run go on.
      </p>
    </Refusal>
  );
}
