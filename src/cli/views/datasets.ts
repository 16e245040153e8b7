import type { Grant } from "../../model/schemas/dataset.ts";
import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import type { DetailView } from "./view.ts";

function fullName({ metadata: { name, owner } }: { metadata: { name: string; owner?: string } }): string {
  return owner === undefined ? name : `${owner}/${name}`;
}

function uses({ spec, status }: Grant): string {
  return `${status.used}${spec.uses === undefined ? "" : `/${spec.uses}`}${status.reserved ? `, ${status.reserved} reserved` : ""}`;
}

export const datasets: DetailView<"datasets"> = {
  filters: ["label"],
  columns: [
    { title: "NAME", cell: fullName },
    { title: "TYPE", cell: ({ spec }) => spec.type },
    { title: "COLUMNS", cell: ({ spec }) => spec.columns?.length },
    { title: "GRANTS", cell: ({ status }) => status.grants.join() },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "LOCATION", cell: ({ spec }) => spec.location },
  ],
  key: fullName,
  events: (dataset) => ({ kind: "Dataset", name: fullName(dataset) }),
  facts: ({ metadata, spec, status }) => [
    ["Name", metadata.name],
    ["Owner", metadata.owner],
    ["Labels", cell.pairs(metadata.labels)],
    ["Location", spec.location],
    ["Type", spec.type],
    ["Grants", status.grants.join(", ")],
    ["Created", cell.moment(metadata.createdAt)],
  ],
  sections: async ({ spec }) => ({
    Columns: new TextTable().lines(spec.columns?.map(({ name, type }) => [name, type]) ?? []),
  }),
};

export const grants: DetailView<"grants"> = {
  filters: ["label"],
  columns: [
    { title: "NAME", cell: fullName },
    { title: "DATASET", cell: ({ spec }) => spec.dataset },
    { title: "PARTY", cell: ({ spec }) => spec.party },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "USED", cell: uses },
    { title: "EXPIRES", cell: ({ spec }) => spec.expiresAt },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REVOKED", cell: ({ status }) => status.revokedAt && cell.age(status.revokedAt), optional: true },
    { title: "BY", cell: ({ status }) => status.revokedBy, optional: true },
    { title: "REASON", cell: ({ status }) => status.message, optional: true },
  ],
  key: fullName,
  events: (grant) => ({ kind: "Grant", name: fullName(grant) }),
  facts: (grant) => [
    ["Name", grant.metadata.name],
    ["Owner", grant.metadata.owner],
    ["Labels", cell.pairs(grant.metadata.labels)],
    ["Dataset", grant.spec.dataset],
    ["For", grant.spec.party],
    ["State", cell.state(grant.status.state)],
    ["Revoked", grant.status.revokedAt && cell.moment(grant.status.revokedAt)],
    ["Revoked by", grant.status.revokedBy],
    ["Reason", grant.status.message],
    ["Used", uses(grant)],
    ["Expires", grant.spec.expiresAt],
    ["Signature", grant.status.signature],
    ["Created", cell.moment(grant.metadata.createdAt)],
  ],
};
