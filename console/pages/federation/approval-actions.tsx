import type { ReactNode } from "react";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { ReasonField, reasonIn } from "./reason-field.tsx";
import { whereItRuns } from "./request.tsx";

/** Shows the decisions that the server says are open. Each names the work by its id, which means one exact spec. */
export function ApprovalActions({ approval }: { approval: Approval }): ReactNode {
  const { id, name, party } = approval.metadata;
  const { actions, swarm } = approval.status;
  const verb = swarm ? "Stop" : "Reject";
  return (
    <>
      {actions.includes("reject") && (
        <Action
          name={verb}
          kind="danger"
          question={{ title: `${verb} ${name}?`, yes: `${verb} it` }}
          run={(fields) => client.reject(id, reasonIn(fields))}
        >
          {swarm && <p>Its members here are stopped. It runs again only if you approve a new version.</p>}
          <ReasonField label={`A reason, which ${party} is told`} />
        </Action>
      )}
      {actions.includes("approve") && (
        <Action
          name="Approve"
          kind="primary"
          question={{ title: `Approve ${name}?`, yes: "Approve it" }}
          run={() => client.approve(id)}
        >
          <p>
            Code that {party} chose will run {whereItRuns(approval)}.
          </p>
        </Action>
      )}
    </>
  );
}
