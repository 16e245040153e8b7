import type { Node } from "../../model/schemas/node.ts";
import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import { type DetailView, rows, type TextColumn } from "./view.ts";

const GPU_COLUMNS: TextColumn<Node["status"]["gpus"][number]>[] = [
  { title: "ID", cell: ({ id }) => id },
  { title: "USED", cell: ({ used }) => used },
  { title: "MODEL", cell: ({ model }) => model },
];

export const nodes: DetailView<"nodes"> = {
  filters: ["label", "cluster"],
  columns: [
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "CLUSTER", cell: ({ metadata }) => metadata.cluster },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "CPU", cell: ({ status }) => cell.usage(status, "cpu") },
    { title: "MEMORY", cell: ({ status }) => cell.usage(status, "memory") },
    { title: "GPU", cell: ({ status }) => cell.usage(status, "gpu") },
    { title: "MODELS", cell: ({ status }) => [...new Set(status.gpus.map(({ model }) => model))].join(), wide: true },
    { title: "RESOURCES", cell: ({ status }) => cell.allUsage(status), wide: true },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => `${metadata.cluster}/${metadata.name}`,
  events: ({ metadata }) => ({ kind: "Node", name: metadata.name }),
  facts: ({ metadata, status }) => [
    ["Name", metadata.name],
    ["Cluster", metadata.cluster],
    ["Labels", cell.pairs(metadata.labels)],
    ["State", cell.state(status.state)],
    ["Reason", cell.reason(status)],
    ["Used", cell.allUsage(status)],
  ],
  sections: async ({ status }) => ({ GPUs: new TextTable().lines(rows(GPU_COLUMNS, status.gpus)) }),
};
