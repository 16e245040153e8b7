import type { ReactNode } from "react";
import { revealed } from "../../../src/model/hidden-characters.ts";
import type { Dataset } from "../../../src/model/schemas/dataset.ts";
import { useList } from "../../api/queries.ts";
import { useRights } from "../../api/rights.ts";
import { Page, Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { ManyTags } from "../../ui/many-tags.tsx";
import { Pager } from "../../ui/pager.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Grants } from "./grants.tsx";
import { keyOf, ownerOf } from "./owned.tsx";

const COLUMNS_AT_FIRST = 12;

const COLUMNS: readonly Column<Dataset>[] = [
  { name: "Dataset", kind: "name strong", cell: ({ metadata }) => metadata.name },
  { name: "Owner", cell: ownerOf },
  { name: "Type", needs: "wide", cell: ({ spec: { type } }) => type && revealed(type) },
  { name: "Columns", kind: "fill wrap", needs: "wide", cell: columnsOf },
  {
    name: "Location",
    kind: "wrap",
    needs: "wider",
    cell: ({ spec: { location } }) => location && <code className="exact">{revealed(location)}</code>,
  },
  { name: "Grants", kind: "number", cell: ({ status }) => status.grants.length },
];

export function DatasetsPage(): ReactNode {
  const { administer } = useRights();
  const datasets = useList("datasets", { limit: 50 }, "datasets");
  return (
    <Page title="Datasets" summary="Data stays with its owner. A grant lets another party's jobs read it there.">
      <Panel title="Datasets">
        <Loaded query={datasets}>
          {(page) => (
            <>
              {page.items.length > 0 ? (
                <Table label="Datasets" columns={COLUMNS} rows={page.items} keyOf={keyOf} />
              ) : (
                <Empty title="There is no dataset">
                  {administer && <pre className="command">muster apply dataset.yaml</pre>}
                </Empty>
              )}
              <Pager name="datasets" page={page} noun="dataset" />
            </>
          )}
        </Loaded>
      </Panel>
      <Grants />
    </Page>
  );
}

function columnsOf({ spec: { columns = [] } }: Dataset): ReactNode {
  const tags = columns.map(({ name, type }) => (type ? `${name}: ${type}` : name));
  return tags.length > 0 && <ManyTags tags={tags} atFirst={COLUMNS_AT_FIRST} />;
}
