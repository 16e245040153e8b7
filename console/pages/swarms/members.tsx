import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Swarm, SwarmMember } from "../../../src/model/schemas/swarm.ts";
import { addressOf, useAddress } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Search } from "../../ui/controls.tsx";
import { Panel, Tags } from "../../ui/layout.tsx";
import { Empty } from "../../ui/loaded.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const PAGE = 50;
const MOST_ITEMS = 24;

/** A search narrows each member's items to those that match, and so shows who owns one. */
export function Members({ swarm: { metadata, spec, status } }: { swarm: Swarm }): ReactNode {
  const [params, change] = useAddress();
  const search = params.get("item") ?? "";
  const matching = (items: readonly string[]): string[] =>
    items.filter((item) => item.toLowerCase().includes(search.toLowerCase()));
  const members = status.members
    .map((member) => ({ ...member, items: matching(member.items) }))
    .filter(({ items }) => !search || items.length > 0);
  const held = new Set(status.members.flatMap(({ items }) => items));
  const unowned = matching(spec.items ?? []).filter((item) => !held.has(item));
  const page = usePageOf(members, PAGE);
  const columns: Column<SwarmMember>[] = [
    {
      name: "Member",
      kind: "name",
      cell: ({ task, address }) => (
        <Link href={addressOf(`/swarms/${metadata.name}`, { tab: "logs", task })} title={address}>
          {task}
        </Link>
      ),
    },
    {
      name: "State",
      cell: ({ state, ready }) => <State state={state !== "Running" ? state : ready ? "Ready" : "Not ready"} />,
    },
    {
      name: status.itemCount > 0 ? "Items" : "Address",
      kind: "fill wrap",
      cell: (member) => (
        <>
          {status.itemCount > 0 ? <Items items={member.items} /> : <code>{member.address}</code>}
          {member.message && <Reason {...member} />}
        </>
      ),
    },
    { name: "Node", needs: "wide", cell: ({ node }) => node },
    { name: "Template", kind: "muted", needs: "wide", cell: ({ upToDate }) => (upToDate ? "newest" : "older") },
    { name: "Restarts", kind: "number", needs: "wide", cell: ({ restarts }) => restarts },
  ];
  const find = (
    <Search
      label="Find an item"
      value={search}
      onChange={(item) => change({ item, cursor: undefined }, { replace: true })}
    />
  );
  return (
    <div className="stack">
      <Panel title="Members" actions={status.itemCount > 0 && find}>
        {members.length > 0 ? (
          <Table label="Members" columns={columns} rows={page.items} keyOf={({ id }) => id} />
        ) : (
          <Empty title={search ? "No member holds such an item" : "It has no members here"} />
        )}
        <Pager page={page} noun="member" />
      </Panel>
      {unowned.length > 0 && (
        <Panel title="Items with no owner" note={count(unowned.length)}>
          <div className="padded">
            <Items items={unowned} />
          </div>
        </Panel>
      )}
    </div>
  );
}

function Items({ items }: { items: readonly string[] }): ReactNode {
  return (
    <>
      <Tags tags={items.slice(0, MOST_ITEMS)} />
      {items.length > MOST_ITEMS && <small className="muted">and {count(items.length - MOST_ITEMS)} more</small>}
    </>
  );
}
