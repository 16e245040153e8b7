import type { ReactNode } from "react";
import type { Dataset, Grant } from "../../../src/model/schemas/dataset.ts";
import { client } from "../../api/client.ts";
import { useList } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { Action } from "../../ui/action.tsx";
import { count } from "../../ui/amounts.ts";
import { Page, Panel, Tags } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { Pager } from "../../ui/pager.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";

const MOST_COLUMNS = 12;

const keyOf = ({ metadata: { owner, name } }: Dataset | Grant): string => `${owner}/${name}`;
const ownerOf = ({ metadata }: Dataset | Grant): ReactNode =>
  metadata.owner ?? <span className="muted">this site</span>;

const DATASETS: readonly Column<Dataset>[] = [
  { name: "Dataset", kind: "name strong", cell: ({ metadata }) => metadata.name },
  { name: "Owner", cell: ownerOf },
  { name: "Type", needs: "wide", cell: ({ spec }) => spec.type },
  {
    name: "Columns",
    kind: "fill wrap",
    needs: "wide",
    cell: ({ spec: { columns = [] } }) => <Tags tags={columnNames(columns)} />,
  },
  {
    name: "Location",
    kind: "name",
    needs: "wide",
    cell: ({ spec: { location } }) => location && <code title={location}>{location}</code>,
  },
  { name: "Grants", kind: "number", cell: ({ status }) => status.grants.length },
];

const GRANTS: readonly Column<Grant>[] = [
  { name: "Grant", kind: "name strong", cell: ({ metadata }) => metadata.name },
  { name: "State", cell: ({ status }) => <State state={status.state} /> },
  { name: "Dataset", needs: "wide", cell: ({ spec }) => spec.dataset },
  { name: "From", needs: "wide", cell: ownerOf },
  { name: "To", kind: "fill", needs: "wide", cell: ({ spec }) => spec.party },
  {
    name: "Jobs started",
    kind: "number",
    needs: "wide",
    cell: ({ spec, status }) => `${count(status.used)}${spec.uses ? ` of ${count(spec.uses)}` : ""}`,
  },
  {
    name: "Expires",
    kind: "number",
    needs: "wide",
    cell: ({ spec: { expiresAt } }) => (expiresAt ? <Relative at={expiresAt} /> : "never"),
  },
];

const REVOKE: Column<Grant> = {
  name: "Action",
  kind: "number",
  cell: ({ metadata: { name, owner }, spec, status }) =>
    owner === undefined &&
    status.state === "Valid" && (
      <Action
        name="Revoke"
        kind="danger"
        question={{ title: `Revoke ${name}?`, yes: "Revoke it" }}
        run={() => client.delete("grants", name)}
      >
        <p>
          No more jobs of {spec.party} can start with {spec.dataset} under this grant.
        </p>
      </Action>
    ),
};

export function DatasetsPage(): ReactNode {
  const { administer } = useRights();
  const datasets = useList("datasets", { limit: 50 }, "datasets");
  const grants = useList("grants", { limit: 50 }, "grants");
  return (
    <Page title="Datasets" summary="Data stays with its owner. A grant lets another party's jobs read it there.">
      <Panel title="Datasets">
        <Loaded query={datasets}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table label="Datasets" columns={DATASETS} rows={page.items} keyOf={keyOf} />
              ) : (
                <Empty title="There is no dataset">
                  <pre className="command">muster apply dataset.yaml</pre>
                </Empty>
              )}
              <Pager name="datasets" page={page} noun="dataset" />
            </>
          )}
        </Loaded>
      </Panel>
      <Panel title="Grants">
        <Loaded query={grants}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table
                  label="Grants"
                  columns={administer ? [...GRANTS, REVOKE] : GRANTS}
                  rows={page.items}
                  keyOf={keyOf}
                />
              ) : (
                <Empty title="No grant has been given or received" />
              )}
              <Pager name="grants" page={page} noun="grant" />
            </>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

function columnNames(columns: NonNullable<Dataset["spec"]["columns"]>): string[] {
  const names = new Set(columns.slice(0, MOST_COLUMNS).map(({ name, type }) => (type ? `${name}: ${type}` : name)));
  return columns.length > MOST_COLUMNS ? [...names, `and ${columns.length - MOST_COLUMNS} more`] : [...names];
}
