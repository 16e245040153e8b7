import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Approval } from "../../../src/model/schemas/link.ts";
import { client } from "../../api/client.ts";
import { useList, usePage } from "../../api/queries.ts";
import { Action } from "../../ui/action.tsx";
import { jobAddress } from "../../ui/address.ts";
import { counted } from "../../ui/amounts.ts";
import { Facts, Page, Panel, Tags } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { programFacts } from "../work/program.tsx";
import { toYaml } from "../work/to-yaml.ts";

const DECIDED: readonly Column<Approval>[] = [
  {
    name: "Work",
    kind: "name",
    cell: ({ metadata: { id, name, of } }) => (of === "Job" ? <Link href={jobAddress(id)}>{name}</Link> : name),
  },
  { name: "From", cell: ({ metadata }) => metadata.party },
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  { name: "Why", kind: "fill", needs: "wide", cell: ({ status }) => <Reason message={status.message} /> },
  { name: "Asked", kind: "number", needs: "wide", cell: ({ metadata }) => <Relative at={metadata.createdAt} /> },
];

export default function ApprovalsPage(): ReactNode {
  const waiting = useList("approvals", { state: "waiting", limit: 20 });
  const decided = usePage("approvals", { state: "approved,rejected", limit: 50 }).data?.items ?? [];
  return (
    <Page title="Approvals" summary="Work that another party asks to run here. None of it starts until it is approved.">
      <Loaded query={waiting}>
        {(page) => (
          <>
            {page.items.map((approval) => (
              <Request key={approval.metadata.id} approval={approval} />
            ))}
            {page.items.length === 0 && (
              <div className="panel">
                <Empty title="Nothing waits for approval" />
              </div>
            )}
            <Pager page={page} noun="request" />
          </>
        )}
      </Loaded>
      {decided.length > 0 && (
        <Panel title="Decided" note="a job leaves this list once it has started">
          <Table label="Decided" columns={DECIDED} rows={decided} keyOf={({ metadata }) => metadata.id} />
        </Panel>
      )}
    </Page>
  );
}

/** Shows a request for approval. The summary is only a first look; what is approved is the whole text beside it. */
function Request({ approval: { metadata, spec, status } }: { approval: Approval }): ReactNode {
  const { id, name, of, party } = metadata;
  const where = status.runsLocally ? "on this server's own machine, as its user" : "in containers on your clusters";
  const reject = (fields: FormData): Promise<unknown> =>
    client.reject(id, { reason: `${fields.get("reason")}` || undefined });
  const actions = (
    <>
      <Action name="Reject" kind="danger" question={{ title: `Reject ${name}?`, yes: "Reject it" }} run={reject}>
        <label className="field">
          A reason, which {party} is told
          <input name="reason" maxLength={512} />
        </label>
      </Action>
      <Action
        name="Approve"
        kind="primary"
        question={{ title: `Approve ${name}?`, yes: "Approve it" }}
        run={() => client.approve(id)}
      >
        <p>
          Code that {party} chose will run {where}.
        </p>
      </Action>
    </>
  );
  const note = (
    <>
      {of.toLowerCase()} from {party}, <Relative at={metadata.createdAt} />
    </>
  );
  return (
    <Panel title={name} note={note} actions={actions}>
      {status.runsLocally && (
        <p className="notice waiting">
          <b>No container.</b> It would run {where}.
        </p>
      )}
      <div className="request">
        <div>
          <Facts
            facts={{
              State: <State state={status.state} />,
              Why: status.message && status.message,
              Queue: spec.queue,
              "Time limit": spec.timeLimit ?? "None",
            }}
          />
          {spec.groups.map((group) => (
            <Facts
              key={group.name}
              facts={{
                Group: `${group.name}, ${counted(group.replicas, "task")}`,
                Datasets: group.inputs?.length ? <Tags tags={group.inputs} /> : undefined,
                ...programFacts(group),
              }}
            />
          ))}
        </div>
        <div>
          <h3>All that would run</h3>
          <pre>{toYaml(spec)}</pre>
        </div>
      </div>
    </Panel>
  );
}
