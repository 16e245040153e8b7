import { highest, mean } from "../../../model/measured-use.ts";
import { lineage } from "../../../model/queue-path.ts";
import { toResources } from "../../../model/resources.ts";
import type { RunningTask, Top, TopQuery } from "../../../model/schemas/top.ts";
import { toTime } from "../../../model/time.ts";
import type { Pace } from "../../../store/pace.ts";
import type { KnownNode } from "../../clusters/index.ts";
import { type Jobs, type LiveTask, taskName } from "../../jobs/index.ts";
import { paced } from "../reading.ts";
import { rounded } from "../usage-view.ts";

const FIGURES: Record<TopQuery["sort"], (task: LiveTask, nowMs: number) => number | undefined> = {
  cpu: ({ gauge }, nowMs) => gauge?.current(nowMs)?.cpu,
  memory: ({ gauge }, nowMs) => gauge?.current(nowMs)?.memory,
  gpu: ({ gauge }, nowMs) => mean(gauge?.current(nowMs)?.gpus?.map(({ utilization }) => utilization) ?? []),
  idle: ({ gpusIdleSinceMs }, nowMs) => gpusIdleSinceMs && nowMs - gpusIdleSinceMs,
};

/** Lists what running tasks use just now. The query's `job` must be an id. */
export async function listTop(
  pace: Pace,
  jobs: Jobs,
  query: Omit<TopQuery, "node"> & { node?: KnownNode },
  nowMs: number,
): Promise<Top> {
  const ranked: { task: LiveTask; figure: number }[] = [];
  const keepHighest = (): void => void ranked.sort((a, b) => b.figure - a.figure).splice(query.limit);
  const tasks = query.job === undefined ? jobs.tasks.values() : (jobs.get(query.job)?.tasks ?? []);
  let total = 0;
  await paced(pace, [...tasks], (task) => {
    const { owner, queue } = task.job.record;
    const { user = owner, node = task.node, queue: under } = query;
    const isWanted = user === owner && node === task.node && (under === undefined || lineage(queue).includes(under));
    if (!isWanted || !task.allocation || task.record.startedAtMs === undefined) return;
    total++;
    if (ranked.push({ task, figure: FIGURES[query.sort](task, nowMs) ?? -1 }) === 2 * query.limit) keepHighest();
  });
  keepHighest();
  const items: RunningTask[] = [];
  await paced(pace, ranked, ({ task }) => items.push(viewRunning(task, nowMs)));
  return { items, total };
}

function viewRunning(task: LiveTask, nowMs: number): RunningTask {
  const { record, job, allocation, gauge } = task;
  const { cpu, memory, gpus = [] } = gauge?.current(nowMs) ?? {};
  return {
    job: job.id,
    name: job.record.name,
    task: taskName(record),
    owner: job.record.owner,
    queue: job.record.queue,
    cluster: allocation?.cluster ?? "",
    node: record.node ?? "",
    resources: toResources(allocation?.shape.resources ?? new Map()),
    startedAt: toTime(record.startedAtMs ?? nowMs),
    cpu: rounded(cpu),
    memory,
    gpuUtilization: rounded(FIGURES.gpu(task, nowMs)),
    gpuMemory: highest(gpus.map((gpu) => gpu.memory)),
    gpuMemoryTotal: highest(gpus.map((gpu) => gpu.memoryTotal)),
    gpusIdleSince: toTime(task.gpusIdleSinceMs),
  };
}
