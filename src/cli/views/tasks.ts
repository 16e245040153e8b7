import * as cell from "./cells.ts";
import type { ObjectView } from "./view.ts";

export const tasks: ObjectView<"tasks"> = {
  filters: ["job", "state", "node", "since"],
  columns: [
    { title: "ID", cell: ({ metadata }) => metadata.id, wide: true },
    { title: "JOB", cell: ({ metadata }) => metadata.job },
    { title: "TASK", cell: ({ metadata }) => metadata.name },
    { title: "ATTEMPT", cell: ({ status }) => status.attempt },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "CLUSTER", cell: ({ status }) => status.cluster, wide: true },
    { title: "NODE", cell: ({ status }) => status.node },
    { title: "GPUS", cell: ({ status }) => status.gpus?.join(), wide: true },
    { title: "EXIT", cell: ({ status }) => status.exitCode },
    { title: "TIME", cell: ({ status }) => cell.runTime(status) },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => metadata.id,
  events: ({ metadata }) => ({ kind: "Task", job: metadata.job, name: metadata.name }),
  facts: ({ metadata, status }) => [
    ["Name", metadata.name],
    ["Id", metadata.id],
    ["Job", metadata.job],
    ["Attempt", status.attempt],
    ["State", cell.state(status.state)],
    ["Reason", cell.reason(status)],
    ["Exit code", status.exitCode],
    ["Cluster", status.cluster],
    ["Node", status.node],
    ["GPUs", status.gpus?.join(", ")],
    ["Created", cell.moment(metadata.createdAt)],
    ["Started", cell.moment(status.startedAt)],
    ["Finished", cell.moment(status.finishedAt)],
  ],
};
