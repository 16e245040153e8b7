import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import type { DetailView } from "./view.ts";

export const clusters: DetailView<"clusters"> = {
  filters: ["label"],
  columns: [
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "EXECUTOR", cell: ({ spec }) => spec.executor },
    { title: "STATE", cell: ({ spec, status }) => cell.state(status.state + (spec.state === "open" ? "" : ",Paused")) },
    { title: "NODES", cell: ({ status }) => status.nodes },
    { title: "CPU", cell: ({ status }) => cell.usage(status, "cpu") },
    { title: "MEMORY", cell: ({ status }) => cell.usage(status, "memory") },
    { title: "GPU", cell: ({ status }) => cell.usage(status, "gpu") },
    { title: "CAPABILITIES", cell: ({ status }) => status.capabilities.join(), wide: true },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => metadata.name,
  events: ({ metadata }) => ({ kind: "Cluster", name: metadata.name }),
  facts: ({ metadata, spec, status }) => [
    ["Name", metadata.name],
    ["Labels", cell.pairs(metadata.labels)],
    ["Executor", spec.executor],
    ["State", cell.state(status.state)],
    ["Reason", cell.reason(status)],
    ["New work", spec.state],
    ["Capabilities", status.capabilities.join(", ")],
    ["Topology", spec.topology?.map(({ name, label }) => `${name} (${label})`).join(", ")],
    ["Nodes", status.nodes],
    ["Used", cell.allUsage(status)],
    ["Created", cell.moment(metadata.createdAt)],
  ],
  sections: async ({ spec }) => ({
    Options: new TextTable().lines(
      Object.entries(spec.options).map(([name, value]) => [
        name,
        typeof value === "string" ? value : JSON.stringify(value),
      ]),
    ),
  }),
};
