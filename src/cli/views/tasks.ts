import { formatDuration } from "../../model/duration.ts";
import { unlessNotFound } from "../../model/errors.ts";
import { showBytes } from "../../model/files.ts";
import { gpuMemoryText, percentText, UNKNOWN } from "../../model/measured-use.ts";
import type { TaskUsage } from "../../model/schemas/task.ts";
import { plural } from "../../model/wording.ts";
import { TextTable } from "../output/table.ts";
import * as cell from "./cells.ts";
import { sizingLines } from "./sizing.ts";
import { type DetailView, rows, type TextColumn } from "./view.ts";

const GPU_COLUMNS: TextColumn<NonNullable<TaskUsage["gpus"]>[number]>[] = [
  { title: "ID", cell: ({ id }) => id },
  { title: "UTILIZATION", cell: ({ utilization }) => percentText(utilization) },
  { title: "IDLE", cell: ({ idleSeconds }) => secondsText(idleSeconds) },
  { title: "PEAK MEMORY", cell: ({ peakMemory, memoryTotal }) => gpuMemoryText(peakMemory, memoryTotal) },
];

export const tasks: DetailView<"tasks"> = {
  filters: ["job", "state", "node", "since", "endedSince", "allAttempts"],
  columns: [
    { title: "ID", cell: ({ metadata }) => metadata.id, wide: true },
    { title: "JOB", cell: ({ metadata }) => metadata.job },
    { title: "TASK", cell: ({ metadata }) => metadata.name },
    { title: "NUMBER", cell: ({ metadata }) => metadata.number, optional: true },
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
    ["Number", metadata.number],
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
    ["CPU time", status.startedAt && secondsText(status.usage?.cpuSeconds)],
    ["Created", cell.moment(metadata.createdAt)],
    ["Started", cell.moment(status.startedAt)],
    ["Finished", cell.moment(status.finishedAt)],
  ],
  async sections(task, client) {
    const { metadata, status } = task;
    // The job may have been deleted, while a retry keeps its tasks.
    const job = status.startedAt && (await client.get("jobs", metadata.job).catch(unlessNotFound));
    return {
      Usage: job ? sizingLines(job, [task]) : [],
      GPUs: new TextTable().lines(rows(GPU_COLUMNS, status.usage?.gpus ?? [])),
    };
  },
};

function secondsText(seconds: number | undefined): string {
  return seconds === undefined ? UNKNOWN : formatDuration(Math.round(seconds * 1000), 2);
}
