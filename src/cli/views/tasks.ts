import { showBytes } from "../../model/files.ts";
import { plural } from "../../model/wording.ts";
import * as cell from "./cells.ts";
import type { DetailView } from "./view.ts";

export const tasks: DetailView<"tasks"> = {
  filters: ["job", "state", "node", "since", "allAttempts"],
  columns: [
    { title: "ID", cell: ({ metadata }) => metadata.id, wide: true },
    { title: "JOB", cell: ({ metadata }) => metadata.job },
    { title: "TASK", cell: ({ metadata }) => metadata.name },
    { title: "ROLE", cell: ({ status }) => status.role, wide: true },
    { title: "POD", cell: ({ status }) => status.pod, wide: true },
    { title: "ATTEMPT", cell: ({ status }) => status.attempt },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "RAW", cell: ({ status }) => status.rawStatus, wide: true },
    { title: "CLUSTER", cell: ({ status }) => status.cluster, wide: true },
    { title: "NODE", cell: ({ status }) => status.node ?? (status.party && `at ${status.party}`) },
    {
      title: "GPUS",
      cell: ({ status }) => (status.gpus ?? status.devices?.map((id) => id.split("/").at(-1)))?.join(),
      wide: true,
    },
    { title: "EXIT", cell: ({ status }) => status.exitCode },
    { title: "TIME", cell: ({ status }) => cell.runTime(status) },
    {
      title: "PARAMETERS",
      cell: ({ metadata: { parameters } }) => parameters && cell.parameterList(parameters),
      optional: true,
    },
    { title: "REASON", cell: ({ status }) => cell.reason(status) },
  ],
  key: ({ metadata }) => metadata.id,
  events: ({ metadata }) => ({ kind: "Task", job: metadata.job, name: metadata.name }),
  facts: ({ metadata, status }) => [
    ["Name", metadata.name],
    ["Id", metadata.id],
    ["Job", metadata.job],
    ["Parameters", cell.pairs(metadata.parameters)],
    ["Role", status.role],
    ["Pod", status.pod],
    ["Attempt", status.attempt],
    ["State", cell.state(status.state)],
    ["Reason", cell.reason(status)],
    ["Raw status", status.rawStatus],
    ["Exit code", status.exitCode],
    ["Outputs", status.outputs && `${plural(status.outputs.files, "file")} (${showBytes(status.outputs.bytes)})`],
    ["Party", status.party],
    ["Cluster", status.cluster],
    ["Node", status.node],
    ["GPUs", status.gpus?.join(", ")],
    ["Devices", status.devices?.join(", ")],
    ["Created", cell.moment(metadata.createdAt)],
    ["Started", cell.moment(status.startedAt)],
    ["Finished", cell.moment(status.finishedAt)],
  ],
};
