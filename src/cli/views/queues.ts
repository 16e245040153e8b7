import * as cell from "./cells.ts";
import type { ObjectView } from "./view.ts";

export const queues: ObjectView<"queues"> = {
  filters: ["label"],
  columns: [
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "WEIGHT", cell: ({ spec }) => spec.weight },
    { title: "MIN", cell: ({ spec }) => cell.resources(spec.min) },
    { title: "MAX", cell: ({ spec }) => cell.resources(spec.max) },
    { title: "USED", cell: ({ status }) => cell.resources(status.used) },
    { title: "PENDING", cell: ({ status }) => cell.resources(status.pending) },
    { title: "QUOTA", cell: ({ status }) => status.quotaType, wide: true },
    { title: "OWNER", cell: ({ status }) => status.owner, wide: true },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
  ],
  key: ({ metadata }) => metadata.name,
  events: ({ metadata }) => ({ kind: "Queue", name: metadata.name }),
  facts: ({ metadata, spec, status }) => [
    ["Name", metadata.name],
    ["Labels", cell.pairs(metadata.labels)],
    ["State", cell.state(status.state)],
    ["Owner", status.owner],
    ["Weight", spec.weight],
    ["Min", cell.resources(spec.min)],
    ["Max", cell.resources(spec.max)],
    ["Quota type", status.quotaType],
    ["Used", cell.resources(status.used) || "nothing"],
    ["Pending", cell.resources(status.pending) || "nothing"],
    ["Clusters", spec.clusters?.join(", ")],
    ["Namespace", spec.namespace],
    ["Allows", spec.allow?.join(", ")],
    ["Default time limit", spec.defaultTimeLimit],
    ["Max time limit", spec.maxTimeLimit],
    ["Max grace period", spec.maxGracePeriod],
    ["Created", cell.moment(metadata.createdAt)],
  ],
};
