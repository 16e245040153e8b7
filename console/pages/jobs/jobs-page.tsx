import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { insights } from "../../api/client.ts";
import { useAll, useList, useSummary } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { type QueryChanges, useAddress } from "../../ui/address.ts";
import { count } from "../../ui/amounts.ts";
import { Search, Segments, Select } from "../../ui/controls.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Table } from "../../ui/table.tsx";
import { JOB_COLUMNS } from "./job-columns.tsx";

const PAGE = 50;
/** The page's address uses the API's own names for the filters. */
const FILTERS = ["search", "state", "queue", "owner", "since", "label", "node"] as const;
const STATES = new Map([
  ["", "All"],
  ["queued", "Waiting"],
  ["active", "Running"],
  ["suspended", "Suspended"],
  ["failed,rejected", "Failed"],
  ["finished", "Finished"],
]);

export function JobsPage(): ReactNode {
  const [params, change] = useAddress();
  const { submit } = useRights();
  const filters = Object.fromEntries(
    FILTERS.flatMap((name) => (params.get(name) ? [[name, params.get(name)?.trim()]] : [])),
  );
  const jobs = useList("jobs", { ...filters, allUsers: true, brief: true, limit: PAGE });
  const actions = (
    <>
      <Search
        label="Search jobs"
        placeholder="Name, owner, number or id"
        value={params.get("search") ?? ""}
        onChange={(search) => change({ search, cursor: undefined }, { replace: true })}
      />
      {submit && (
        <Link href="/submit" className="button primary">
          <Icon name="plus" /> Submit a job
        </Link>
      )}
    </>
  );
  return (
    <Page title="Jobs" actions={actions}>
      <Filters />
      <div className="panel" aria-busy={jobs.isPlaceholderData}>
        <Loaded query={jobs}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table label="Jobs" columns={JOB_COLUMNS} rows={page.items} keyOf={({ metadata }) => metadata.id} />
              ) : params.size > 0 ? (
                <Empty title="No job matches">
                  <Link href="/jobs">Clear the filters</Link>
                </Empty>
              ) : (
                <Empty title="No job has been submitted yet">
                  {submit && <pre className="command">muster run -- echo hello</pre>}
                </Empty>
              )}
              <Pager page={page} noun="job">
                , newest first
              </Pager>
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function Filters(): ReactNode {
  const [params, change] = useAddress();
  const { user } = useRights();
  const summary = useSummary().data;
  const queues = useAll("queues").data?.map(({ metadata }) => metadata.name) ?? [];
  const owners = useQuery({ queryKey: ["owners"], queryFn: () => insights.owners() }).data ?? [];
  // The counts are of all jobs, so they would be wrong beside another filter.
  const isFiltered = FILTERS.some((name) => name !== "state" && params.get(name));
  const counts = new Map([
    ["queued", summary?.waitingJobs],
    ["active", summary?.runningJobs],
    ["suspended", summary?.jobs.Suspended],
  ]);
  const set = (changes: QueryChanges, replace = false): void => change({ ...changes, cursor: undefined }, { replace });
  const bound = (name: (typeof FILTERS)[number], replace?: boolean) => ({
    value: params.get(name) ?? "",
    onChange: (value: string) => set({ [name]: value }, replace),
  });
  const stateName = (state: string): ReactNode => (
    <>
      {STATES.get(state) ?? state}{" "}
      {!isFiltered && Boolean(counts.get(state)) && <small>{count(counts.get(state) ?? 0)}</small>}
    </>
  );
  return (
    <search className="row filters">
      <Segments
        label="State"
        choices={[...new Set([...STATES.keys(), params.get("state") ?? ""])]}
        nameOf={stateName}
        {...bound("state")}
      />
      <Select label="Queue" choices={["", ...queues]} nameOf={(name) => name || "All queues"} {...bound("queue")} />
      <Select
        label="Owner"
        choices={["", ...(user ? [user] : []), ...owners]}
        nameOf={(name) => (name === user ? `${name} (you)` : name || "All owners")}
        {...bound("owner")}
      />
      <Select
        label="Submitted"
        choices={["", "1h", "24h", "7d", "30d"]}
        nameOf={(since) => (since ? `Last ${since}` : "Any time")}
        {...bound("since")}
      />
      <Search label="Labels" placeholder="label=value" {...bound("label", true)} />
      {params.has("node") && (
        <button type="button" className="chip" onClick={() => set({ node: undefined })}>
          On {params.get("node")} <Icon name="close" />
        </button>
      )}
    </search>
  );
}
