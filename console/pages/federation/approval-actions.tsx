import type { ReactNode } from "react";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { Refusal } from "./refusal.tsx";
import { whereItRuns } from "./request.tsx";

/** Shows the decisions that the server says are open. Each names the work by its id, which means one exact spec. */
export function ApprovalActions({ approval }: { approval: Approval }): ReactNode {
  const { id, name, party } = approval.metadata;
  const { actions, swarm } = approval.status;
  return (
    <>
      {actions.includes("reject") && (
        <Refusal verb={swarm ? "Stop" : "Reject"} of={name} tells={party} run={(why) => client.reject(id, why)}>
          {swarm && <p>Its members here are stopped. It runs again only if you approve a new version.</p>}
        </Refusal>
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
