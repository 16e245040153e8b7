import { readQueues } from "../../src/formats/traces/queues.ts";
import { readNodes, readTrace } from "../../src/formats/traces/read.ts";
import { toResources } from "../../src/model/resources.ts";
import { simulate } from "../../src/simulator/simulate.ts";

export const source = (content: string | Uint8Array, name = "trace") => ({ name, bytes: Buffer.from(content) });
export const read = (content: string | Uint8Array, onNodes = false) => readTrace(source(content), onNodes);
export const lines = (...rows: string[]) => `${rows.join("\n")}\n`;

/** Each job is `[submit, run, size, limit, user, group]`, in seconds. */
export function swf(processors: number, ...jobs: number[][]) {
  const rows = jobs.map(
    ([submit, run, size, limit = run, user = 1, group = 1], at) =>
      `${at + 1} ${submit} -1 ${run} ${size} -1 -1 ${size} ${limit} -1 1 ${user} ${group} -1 1 -1 -1 -1`,
  );
  return lines(`; MaxProcs: ${processors}`, ...rows);
}

export const POD_HEADER =
  "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time";
export const nodeList = (...rows: string[]) => lines("sn,cpu_milli,memory_mib,gpu,model", ...rows);

export function run(trace: string, { nodes, queues, ...plan }: Record<string, unknown> = {}) {
  return simulate(read(trace, nodes !== undefined), {
    estimates: 0,
    ...plan,
    nodes: nodes && readNodes(source(nodes, "nodes")),
    queues: queues && readQueues(source(queues, "queues")),
  });
}

/** Seconds, by the job's name. */
export function waits({ replayed }) {
  return Object.fromEntries(replayed.finished.map(({ job, waitMs }) => [job.name, waitMs / 1000]));
}

export function shapes({ groups }) {
  return groups.map(({ count, needs }) => [count, toResources(needs.resources)]);
}

const time = (seconds?: number) => (seconds === undefined ? undefined : new Date(1e12 + seconds * 1000).toISOString());

/** A job as the API shows it, with `[created, started, finished]` in seconds. */
export function recordedJob(id: string, [created, started, finished]: number[], spec = {}, group = {}) {
  return {
    apiVersion: "muster.dev/v1",
    kind: "Job",
    metadata: { name: id, id, owner: "ada", createdAt: time(created) },
    spec: { groups: [{ name: "main", command: ["true"], ...group }], ...spec },
    status: { state: "Completed", attempt: 1, tasks: {}, startedAt: time(started), finishedAt: time(finished) },
  };
}

export function recordedTask(job: string, index: number, seconds: number, attempt = 1) {
  return {
    apiVersion: "muster.dev/v1",
    kind: "Task",
    metadata: { name: `main-${index}`, id: `${job}-${index}`, job, group: "main", index, createdAt: time(0) },
    status: { state: "Completed", attempt, startedAt: time(0), finishedAt: time(seconds) },
  };
}

export const page = (...items: unknown[]) => `${JSON.stringify({ items }, null, 2)}\n`;
/** Jobs are listed newest first. */
export const history = (...jobs: unknown[]) => page(...jobs.toReversed());
