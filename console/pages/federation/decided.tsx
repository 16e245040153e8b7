import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { client } from "../../api/client.ts";
import { useList } from "../../api/queries.ts";
import { jobAddress, useAddress } from "../../ui/address.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { ApprovalActions } from "./approval-actions.tsx";
import { Request } from "./request.tsx";

export function Decided(): ReactNode {
  const [params, change] = useAddress();
  const opened = params.get("approval");
  const decided = useList("approvals", { decided: true, limit: 20 }, "decided");
  const columns: Column<Approval>[] = [
    { name: "Work", kind: "name strong", cell: nameOf },
    { name: "State", cell: ({ status }) => <State state={status.state} /> },
    { name: "Why", kind: "fill wrap", needs: "wide", cell: ({ status }) => <Reason message={status.message} /> },
    { name: "Kind", needs: "wider", cell: ({ metadata }) => metadata.of },
    { name: "From", needs: "wide", cell: ({ metadata }) => metadata.party },
    { name: "By", kind: "short", needs: "wider", cell: ({ status }) => status.decidedBy },
    {
      name: "When",
      kind: "number",
      needs: "wide",
      cell: ({ metadata, status }) => <Relative at={status.decidedAt ?? metadata.createdAt} />,
    },
    {
      name: "Actions",
      kind: "number buttons",
      cell: (approval) => (
        <>
          <ApprovalActions approval={approval} />
          <button type="button" onClick={() => change({ approval: approval.metadata.id })}>
            Details
          </button>
        </>
      ),
    },
  ];
  return (
    <Panel title="Decided" note="latest first">
      <Loaded query={decided}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table label="Decided" columns={columns} rows={page.items} keyOf={({ metadata }) => metadata.id} />
            ) : (
              <Empty title="Nothing has been decided yet" />
            )}
            <Pager name="decided" page={page} noun="decision" />
          </>
        )}
      </Loaded>
      {opened && <Opened id={opened} onClose={() => change({ approval: undefined })} />}
    </Panel>
  );
}

function Opened({ id, onClose }: { id: string; onClose: () => void }): ReactNode {
  const approval = useQuery({ queryKey: ["approval", id], queryFn: () => client.get("approvals", id) });
  const metadata = approval.data?.metadata;
  return (
    <Dialog title={metadata ? `${metadata.name}, from ${metadata.party}` : id} onClose={onClose}>
      <Loaded query={approval}>{(data) => <Request approval={data} />}</Loaded>
    </Dialog>
  );
}

function nameOf({ metadata: { id, name, of }, status: { swarm } }: Approval): ReactNode {
  const address = of === "Job" ? jobAddress(id) : swarm && `/swarms/${swarm}`;
  return address ? <Link href={address}>{name}</Link> : name;
}
