import type { ReactNode } from "react";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { useList } from "../../api/queries.ts";
import { Page, Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Relative } from "../../ui/time.tsx";
import { ApprovalActions } from "./approval-actions.tsx";
import { Decided } from "./decided.tsx";
import { Request } from "./request.tsx";

export default function ApprovalsPage(): ReactNode {
  const waiting = useList("approvals", { state: "waiting", limit: 20 });
  return (
    <Page title="Approvals" summary="Work that another party asks to run here. None of it starts until it is approved.">
      <Loaded query={waiting}>
        {(page) => (
          <>
            {page.items.map((approval) => (
              <Waiting key={approval.metadata.id} approval={approval} />
            ))}
            {page.items.length === 0 && (
              <div className="panel">
                <Empty title="Nothing waits for approval" />
              </div>
            )}
            <Pager page={page} noun="request" />
            <Decided />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Waiting({ approval }: { approval: Approval }): ReactNode {
  const { name, of, party, createdAt } = approval.metadata;
  const note = (
    <>
      {of.toLowerCase()} from {party}, <Relative at={createdAt} />
    </>
  );
  return (
    <Panel title={name} note={note} actions={<ApprovalActions approval={approval} />}>
      <Request approval={approval} />
    </Panel>
  );
}
