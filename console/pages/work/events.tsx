import type { ReactNode } from "react";
import type { Event } from "../../../src/model/schemas/event.ts";
import type { EventQuery } from "../../../src/model/schemas/requests.ts";
import { useList } from "../../api/queries.ts";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Reason, State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Moment } from "../../ui/time.tsx";

const COLUMNS: readonly Column<Event>[] = [
  { name: "Time", kind: "muted", cell: ({ at }) => <Moment at={at} /> },
  { name: "Of", cell: ({ kind, name }) => (kind === "Task" ? name : <b>{kind}</b>) },
  { name: "Event", cell: ({ event }) => event },
  { name: "State", needs: "wide", cell: ({ state }) => state && <State state={state} /> },
  { name: "Why", kind: "fill wrap", needs: "wide", cell: (event) => <Reason {...event} /> },
];

export function Events({ filter }: { filter: Partial<EventQuery> }): ReactNode {
  const events = useList("events", { ...filter, limit: 100 });
  return (
    <div className="panel">
      <Loaded query={events}>
        {(page) => (
          <>
            {page.items.length > 0 ? (
              <Table label="Events" columns={COLUMNS} rows={page.items} keyOf={({ id }) => id} />
            ) : (
              <Empty title="No event is stored" />
            )}
            <Pager page={page} noun="event">
              , newest first
            </Pager>
          </>
        )}
      </Loaded>
    </div>
  );
}
