import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Allowed } from "../../../src/model/schemas/allowed.ts";
import type { Swarm, SwarmMember } from "../../../src/model/schemas/swarm.ts";
import { addressOf, useAddress } from "../../ui/address.ts";
import { count, counted } from "../../ui/amounts.ts";
import { Search } from "../../ui/controls.tsx";
import { Panel } from "../../ui/layout.tsx";
import { Empty } from "../../ui/loaded.tsx";
import { ManyTags } from "../../ui/many-tags.tsx";
import { Pager, usePageOf } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { KillMember } from "./kill-member.tsx";

const PAGE = 50;
const ITEMS_AT_FIRST = 24;

const TEMPLATE: Column<SwarmMember> = {
  name: "Template",
  kind: "muted",
  needs: "wide",
  cell: ({ upToDate }) => (upToDate ? "newest" : "older"),
};

/** A search narrows each member's items to those that match, and so shows who owns one. */
export function Members({ swarm, allowed }: { swarm: Swarm; allowed: Allowed }): ReactNode {
  const { metadata, spec, status } = swarm;
  const hasItems = status.itemCount > 0;
  // The server counts the items for everyone, and names them only to those who may see them.
  const areItemsHidden = hasItems && spec.items === undefined;
  const [params, change] = useAddress();
  const search = (spec.items && params.get("item")) ?? "";
  const matching = (items: readonly string[]): string[] =>
    items.filter((item) => item.toLowerCase().includes(search.toLowerCase()));
  const members = status.members
    .map((member) => ({ ...member, items: matching(member.items) }))
    .filter(({ items }) => !search || items.length > 0);
  const held = new Set(status.members.flatMap(({ items }) => items));
  const unowned = matching(spec.items ?? []).filter((item) => !held.has(item));
  const page = usePageOf(members, PAGE);
  const killable = new Map(allowed.killable?.map((target) => [target.task, target]));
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
      name: hasItems ? "Items" : "Address",
      kind: "fill wrap",
      needs: "wide",
      cell: (member) => (
        <>
          {!hasItems && member.address && <code>{member.address}</code>}
          {hasItems && (areItemsHidden ? counted(member.itemCount, "item") : <Items items={member.items} />)}
          {member.reason && (
            <p>
              <Reason {...member} />
            </p>
          )}
        </>
      ),
    },
    { name: "Node", kind: "node", needs: "wide", cell: ({ node }) => node && <bdi title={node}>{node}</bdi> },
    ...(status.members.every(({ upToDate }) => upToDate) ? [] : [TEMPLATE]),
    { name: "Restarts", kind: "number", needs: "wide", cell: ({ restarts }) => restarts },
  ];
  const actions: Column<SwarmMember> = {
    name: "Actions",
    kind: "number",
    cell({ task }) {
      const target = killable.get(task);
      return target && <KillMember swarm={metadata.id} target={target} />;
    },
  };
  const find = (
    <Search
      label="Find an item"
      value={search}
      onChange={(item) => change({ item, cursor: undefined }, { replace: true })}
    />
  );
  return (
    <div className="stack">
      <Panel title="Members" actions={spec.items && find}>
        {areItemsHidden && (
          <p className="notice">
            You may not see which items they hold. That is for {metadata.owner}, the admins of queue {spec.queue} and
            admins.
          </p>
        )}
        {members.length > 0 ? (
          <Table
            label="Members"
            columns={killable.size > 0 ? [...columns, actions] : columns}
            rows={page.items}
            keyOf={({ id }) => id}
          />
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
  return <ManyTags tags={items} atFirst={ITEMS_AT_FIRST} />;
}
