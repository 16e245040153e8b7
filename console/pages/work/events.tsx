import type { ReactNode } from "react";
import type { Event } from "../../../src/model/schemas/event.ts";
import type { EventQuery } from "../../../src/model/schemas/requests.ts";
import { usePage } from "../../api/queries.ts";
import { useAddress } from "../../ui/address.ts";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Pager, Table } from "../../ui/table.tsx";
import { Moment, shortTime } from "../../ui/time.tsx";

const COLUMNS: readonly Column<Event>[] = [
  {
    name: "Time",
    kind: "muted",
    cell: ({ at }) => (
      <>
        <span className="wide">
          <Moment at={at} />
        </span>
        <span className="narrow">{shortTime(Date.parse(at))}</span>
      </>
    ),
  },
  { name: "Of", cell: ({ kind, name }) => (kind === "Task" ? name : <b>{kind}</b>) },
  { name: "Event", kind: "wide", cell: ({ event }) => event },
  { name: "State", kind: "wide", cell: ({ state }) => state && <State state={state} /> },
  { name: "Why", kind: "fill wrap wide", cell: (event) => <Reason {...event} /> },
  {
    name: "What happened",
    kind: "fill wrap narrow",
    cell: (event) => (
      <>
        <p>{event.state ? <State state={event.state} /> : event.event}</p>
        <Reason {...event} />
      </>
    ),
  },
];

export function Events({ filter }: { filter: Partial<EventQuery> }): ReactNode {
  const [params] = useAddress();
  const events = usePage("events", { ...filter, limit: 100, cursor: params.get("cursor") ?? undefined });
  return (
    <div className="panel">
      <Loaded query={events}>
        {({ items, next }) => (
          <>
            {items.length > 0 ? (
              <Table label="Events" columns={COLUMNS} rows={items} keyOf={({ id }) => id} />
            ) : (
              <Empty title="No event is stored" />
            )}
            <Pager name="cursor" next={next}>
              Newest first
            </Pager>
          </>
        )}
      </Loaded>
    </div>
  );
}
