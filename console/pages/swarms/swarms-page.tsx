import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Swarm } from "../../../src/model/schemas/swarm.ts";
import { useList } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { count, sum } from "../../ui/amounts.ts";
import { Page } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Meter } from "../../ui/meter.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";

const COLUMNS: readonly Column<Swarm>[] = [
  { name: "Swarm", kind: "name", cell: ({ metadata: { name } }) => <Link href={`/swarms/${name}`}>{name}</Link> },
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  { name: "Why", kind: "fill wrap clamp", needs: "wide", cell: ({ status }) => <Reason {...status} /> },
  { name: "Members ready", cell: membersReady },
  {
    name: "Items held",
    needs: "wide",
    cell: ({ status }) => status.itemCount > 0 && <Share part={status.heldItemCount} whole={status.itemCount} />,
  },
  { name: "Queue", needs: "wider", cell: ({ spec }) => spec.queue },
  {
    name: "Owner",
    kind: "short",
    needs: "widest",
    cell: ({ metadata: { owner } }) => <span title={owner}>{owner}</span>,
  },
  { name: "Cluster", needs: "widest", cell: ({ status }) => status.cluster },
  { name: "Made", kind: "number", needs: "wider", cell: ({ metadata }) => <Relative at={metadata.createdAt} /> },
];

export function SwarmsPage(): ReactNode {
  const { submit } = useRights();
  const swarms = useList("swarms", { brief: true, limit: 50 });
  return (
    <Page
      title="Swarms"
      summary="Pools of lasting members. Each of a swarm's items has at most one owner at any moment."
    >
      <div className="panel">
        <Loaded query={swarms}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table label="Swarms" columns={COLUMNS} rows={page.items} keyOf={({ metadata }) => metadata.id} />
              ) : (
                <Empty title="There is no swarm">
                  {submit && (
                    <>
                      <p>Write a manifest of the kind Swarm, and apply it.</p>
                      <pre className="command">muster apply swarm.yaml</pre>
                    </>
                  )}
                </Empty>
              )}
              <Pager page={page} noun="swarm" />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

/** Shows how many members are ready, here and at other parties together. */
function membersReady({ spec, status }: Swarm): ReactNode {
  const ready = sum([status, ...(status.parties ?? [])], ({ readyReplicas }) => readyReplicas);
  return <Share part={ready} whole={sum([spec, ...(spec.parties ?? [])], ({ replicas }) => replicas)} />;
}

function Share({ part, whole }: { part: number; whole: number }): ReactNode {
  return (
    <span className="progress">
      <Meter parts={{ good: part }} whole={whole} />
      {count(part)}/{count(whole)}
    </span>
  );
}
