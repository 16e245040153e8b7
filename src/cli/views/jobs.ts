import { DEFAULT_MAX_REQUEUES, requeuesByPolicy } from "../../model/restarts.ts";
import type { Group, Job, JobSpec } from "../../model/schemas/job.ts";
import type { Policy } from "../../model/schemas/job-policy.ts";
import { topologyText } from "../../model/topology.ts";
import { abridged, list, plural } from "../../model/wording.ts";
import { firstFailureLines } from "../jobs/first-failure.ts";
import { taskTotal } from "../jobs/progress.ts";
import { TextTable } from "../output/table.ts";
import { printable } from "../output/terminal.ts";
import * as cell from "./cells.ts";
import { partyLines } from "./links.ts";
import { jobSizingLines } from "./sizing.ts";
import { tasks } from "./tasks.ts";
import { type DetailView, factLines, rows, type TextColumn } from "./view.ts";

const MOST_TASKS = 20;

const GROUP_COLUMNS: TextColumn<Group>[] = [
  { title: "NAME", cell: ({ name }) => name },
  { title: "TASKS", cell: ({ replicas, minReplicas }) => (minReplicas ? `${minReplicas}-${replicas}` : replicas) },
  { title: "RESOURCES", cell: ({ resources }) => cell.resources(resources) },
  { title: "IMAGE", cell: ({ image }) => image },
  { title: "COMMAND", cell: ({ command }) => abridged(cell.commandLine(command)) },
];

/** Each of these columns is shown only if a group has something in it. */
const OPTIONAL_COLUMNS: TextColumn<Group>[] = [
  {
    title: "WAITS FOR",
    cell: ({ dependsOn }) => dependsOn?.groups.join(dependsOn.condition === "any" ? " or " : ", "),
  },
  { title: "TOPOLOGY", cell: ({ topology }) => topology && topologyText(topology) },
  { title: "POLICIES", cell: ({ policies }) => policies?.map(policyText).join("; ") },
  { title: "MAX FAILURES", cell: ({ maxFailures }) => maxFailures },
];

function policyText({ event, exitCodes, reasons, action, counted, retries, timeout }: Policy): string {
  const causes = [reasons && list(reasons, "or"), exitCodes && `exit ${list(exitCodes.map(String), "or")}`];
  const how = [retries !== undefined && `x${retries}`, counted === false && "uncounted", timeout && `after ${timeout}`];
  return `${causes.filter(Boolean).join(" with ") || event}: ${[action, ...how].filter(Boolean).join(" ")}`;
}

function requeueText({ spec, status }: Job): string | undefined {
  if (spec.onTimeLimit !== "requeue" && !requeuesByPolicy(spec)) return undefined;
  const most = spec.maxRequeues ?? DEFAULT_MAX_REQUEUES;
  return spec.gang === "none" ? `up to ${most} for each task` : `${status.requeues ?? 0} of ${most}`;
}

function sweepText({ matrix = {}, eachLine, eachRow }: JobSpec): string {
  const lines = typeof eachLine === "object" && "count" in eachLine ? [plural(eachLine.count, "line")] : [];
  const rows = typeof eachRow === "object" ? [`${plural(eachRow.count ?? 0, "row")} of ${list(eachRow.columns)}`] : [];
  return [...rows, ...lines, ...Object.entries(matrix).map(([name, values]) => `${name}=${values.join()}`)].join(" × ");
}

const JOINT_COLUMNS: TextColumn<Group>[] = [
  { title: "PARTY", cell: ({ party }) => party },
  { title: "INPUTS", cell: ({ inputs }) => inputs?.join() },
];

const VOLUME_COLUMNS: TextColumn<NonNullable<JobSpec["volumes"]>[number]>[] = [
  { title: "NAME", cell: ({ name }) => name },
  { title: "SIZE", cell: ({ size }) => size },
  { title: "CLAIM", cell: ({ claim }) => claim },
  { title: "PATH", cell: ({ mountPath, readOnly }) => (readOnly ? `${mountPath}:ro` : mountPath) },
];

export const jobs: DetailView<"jobs"> = {
  filters: ["label", "queue", "state", "node", "since", "allUsers"],
  columns: [
    { title: "ID", cell: ({ metadata }) => metadata.id },
    { title: "NUMBER", cell: ({ metadata }) => metadata.number },
    { title: "NAME", cell: ({ metadata }) => metadata.name },
    { title: "OWNER", cell: ({ metadata }) => metadata.owner, wide: true },
    { title: "SOURCE", cell: ({ metadata }) => metadata.source?.kind, wide: true },
    { title: "QUEUE", cell: ({ spec }) => spec.queue },
    { title: "PRIORITY", cell: ({ spec }) => spec.priority, wide: true },
    { title: "CLUSTER", cell: ({ status }) => status.cluster, wide: true },
    { title: "STATE", cell: ({ status }) => cell.state(status.state) },
    { title: "DONE", cell: (job) => `${job.status.tasks.Completed ?? 0}/${taskTotal(job)}` },
    { title: "AGE", cell: ({ metadata }) => cell.age(metadata.createdAt) },
    { title: "TIME", cell: ({ status }) => cell.runTime(status) },
    { title: "LABELS", cell: ({ metadata }) => cell.pairs(metadata.labels), wide: true },
    { title: "REASON", cell: ({ status }) => cell.reason(status) + cell.expectedStart(status) },
  ],
  key: ({ metadata }) => metadata.id,
  events: ({ metadata }) => ({ kind: "Job", job: metadata.id }),
  facts(job) {
    const { metadata, spec, status } = job;
    const { source } = metadata;
    return [
      ["Name", metadata.name],
      ["Id", metadata.id],
      ["Number", metadata.number],
      ["Owner", metadata.owner],
      [
        "Source",
        source &&
          `${[source.kind, source.name].join(" ").trim()} in namespace ${source.namespace} of ${source.cluster}`,
      ],
      ["Parent", metadata.parent],
      ["Children", status.children?.join(", ")],
      ["Labels", cell.pairs(metadata.labels)],
      ["Part of", metadata.joint && `${metadata.joint.job} at ${metadata.joint.host}`],
      ["Retry of", metadata.retryOf],
      ["Retried by", status.retriedBy],
      ["State", cell.state(status.state)],
      ["Reason", cell.reason(status)],
      ["Held", status.held ? "yes" : undefined],
      ["Raw status", status.rawStatus],
      ["Roles", cell.pairs(status.roles)],
      ["Exit code", status.exitCode],
      ["Task states", cell.taskCounts(status.tasks)],
      ["Attempt", status.attempt],
      ["Queue", spec.queue],
      ["Priority", spec.priority],
      ["Priority class", spec.priorityClass?.name && `${spec.priorityClass.name} (${spec.priorityClass.kind})`],
      ["Preempts own jobs", spec.preemptOwn ? "yes" : undefined],
      ["Cluster", status.cluster],
      ["Gang", spec.gang],
      ["Gang timeout", spec.gangTimeout],
      ["Topology", spec.topology && topologyText(spec.topology)],
      ["Indexes", spec.indexes],
      ["Waiting indexes", status.waitingIndexes],
      ["Cancelled indexes", status.cancelledIndexes],
      ["Sweep", sweepText(spec)],
      ["Parallelism", spec.parallelism],
      ["Time limit", spec.timeLimit],
      ["Requeues", requeueText(job)],
      ["Signal", spec.signal],
      ["Hang timeout", spec.hangTimeout],
      ["Retries", spec.retries],
      ["Policies", spec.policies?.map(policyText).join("; ")],
      [
        "Notifies",
        spec.notify?.map(({ channel, events }) => [channel, events?.join() ?? []].flat().join(":")).join(", "),
      ],
      ["Runs all tasks", spec.runAll ? "yes" : undefined],
      ["Completes with", spec.completeWith && [spec.completeWith].flat().join(" or ")],
      ["Min success", spec.minSuccess],
      ["Max failures", spec.maxFailures],
      ["SSH key", spec.ssh && `in ${spec.ssh.path}, for port ${spec.ssh.port}`],
      ["Files", spec.files && `a snapshot, which this fetches: muster cp --snapshot ${metadata.id}: FOLDER`],
      ["Inputs", spec.inputs?.map(({ job, path, to }) => [job, path ?? "", to ?? []].flat().join(":")).join(", ")],
      ["Outputs", spec.outputs?.join(", ")],
      ["Pending TTL", spec.pendingTtl],
      ["TTL", spec.ttl],
      ["After", spec.after?.map(({ job, condition }) => `${job} (${condition})`).join(", ")],
      ["Created", cell.moment(metadata.createdAt)],
      ["Likely start", cell.futureMoment(status.likelyStartAt)],
      ["Estimated start", cell.futureMoment(status.estimatedStartAt)],
      ["Started", cell.moment(status.startedAt)],
      ["Finished", cell.moment(status.finishedAt)],
    ];
  },
  async sections(job, client) {
    const { metadata, spec, status } = job;
    // When there are too many tasks to show, the failed ones matter most.
    const onlyFailed = status.tasks.Failed !== undefined && taskTotal({ spec }) > MOST_TASKS;
    const query = { job: metadata.id, state: onlyFailed ? "Failed" : undefined, limit: MOST_TASKS };
    const { items, next } = await client.list("tasks", query);
    const extras = [...(metadata.source ? ["ROLE", "POD"] : []), items.some(({ status }) => status.rawStatus) && "RAW"];
    const columns = tasks.columns.filter(({ title, wide }) => (wide ? extras.includes(title) : title !== "JOB"));
    const more = next === undefined ? [] : [`For the rest: muster get tasks --job ${metadata.id}`];
    const used = OPTIONAL_COLUMNS.filter((column) => spec.groups.some((group) => column.cell(group) !== undefined));
    const groupColumns = [...(status.parties ? JOINT_COLUMNS : []), ...GROUP_COLUMNS.toSpliced(-1, 0, ...used)];
    return {
      "First failure": (await firstFailureLines(client, job)).map(printable),
      Annotations: factLines(Object.entries(metadata.annotations ?? {}).map(([key, text]) => [key, abridged(text)])),
      Parties: partyLines(status.parties),
      Groups: new TextTable().lines(rows(groupColumns, spec.groups)),
      Usage: await jobSizingLines(client, job),
      Volumes: new TextTable().lines(rows(VOLUME_COLUMNS, spec.volumes ?? [])),
      [onlyFailed ? "Failed tasks" : "Tasks"]: [...new TextTable().lines(rows(columns, items)), ...more],
    };
  },
};
