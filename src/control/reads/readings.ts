// The current figures of queues and clusters. They are worked out on request, so they cost nothing in between.

import type { WatchHealth } from "../../executors/pods.ts";
import { GPU, modelResource } from "../../model/gpus.ts";
import { toNumber } from "../../model/quantity.ts";
import { lineage } from "../../model/queue-path.ts";
import { type Amounts, toAmounts } from "../../model/resources.ts";
import type { QueueSpec } from "../../model/schemas/queue.ts";
import type { Pace } from "../../store/pace.ts";
import type { Clusters, LiveCluster } from "../clusters/index.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { countJobs } from "./insights/summary.ts";
import { paced } from "./reading.ts";

/** The queues nearest the top of the tree are reported. The others still count in the figures of those above them. */
export const MOST_QUEUES = 500;

/** Amounts by resource, each in its plain unit, such as cores or bytes. */
export type ResourceLevels = ReadonlyMap<string, number>;

interface JobCounts {
  runningJobs: number;
  waitingJobs: number;
  /** The longest wait among the jobs that wait for resources. */
  longestWaitMs: number;
}

interface QueueReading
  extends Readonly<JobCounts>,
    Readonly<Record<"used" | "pending" | "min" | "max", ResourceLevels>> {
  readonly name: string;
}

interface ClusterReading extends Readonly<Record<"capacity" | "used", ResourceLevels>> {
  readonly name: string;
  readonly isUp: boolean;
  readonly nodes: number;
  readonly watches: readonly WatchHealth[];
}

export interface Readings {
  readonly canStore: boolean;
  readonly queues: readonly QueueReading[];
  readonly queuesLeftOut: number;
  readonly clusters: readonly ClusterReading[];
}

export interface ReadingDeps extends Pick<Kernel, "clock" | "committer" | "scheduler"> {
  readonly clusters: Clusters;
  readonly jobs: Jobs;
}

export async function takeReadings(deps: ReadingDeps, pace: Pace): Promise<Readings> {
  const { clusters, scheduler, committer } = deps;
  const resources = resourcesOf(clusters.all());
  const counts = await countByQueue(deps, pace);
  await pace.pause();
  const all = [...clusters.catalog.queues.values()].map(({ name, spec }) => ({
    name,
    spec,
    depth: name.split(".").length,
  }));
  const shown = all.sort((a, b) => a.depth - b.depth || (a.name < b.name ? -1 : 1)).slice(0, MOST_QUEUES);
  const limitsOf = (limits: QueueSpec["max"]): ResourceLevels => {
    const amounts = toAmounts(limits);
    const limited = resources.filter((each) => amounts.has(each));
    return levelsOf(amounts, limited);
  };
  return {
    canStore: committer.failure === undefined,
    queuesLeftOut: all.length - shown.length,
    queues: shown.map(({ name, spec }) => {
      const { used, pending } = scheduler.queueUsage(name);
      return {
        name,
        ...(counts.get(name) ?? noJobs()),
        used: levelsOf(used, resources),
        pending: levelsOf(pending, resources),
        min: limitsOf(spec.min),
        max: limitsOf(spec.max),
      };
    }),
    clusters: clusters.all().map(readCluster),
  };
}

/** A job may ask for a resource of any name, so only those that nodes have are shown. */
function resourcesOf(clusters: readonly LiveCluster[]): string[] {
  const products = new Set<string>();
  for (const { nodes } of clusters) {
    for (const { spec } of nodes.known.values())
      for (const { resource, model } of spec?.devices ?? []) if (model && resource === GPU) products.add(model);
  }
  return [...new Set(["cpu", "memory", "gpu", ...[...products].map(modelResource)])];
}

function readCluster({ name, state, nodes, executor }: LiveCluster): ClusterReading {
  const { capacity, used } = nodes.totals();
  const resources = ["cpu", "memory", "gpu"];
  return {
    name,
    isUp: state === "Running",
    nodes: nodes.known.size,
    capacity: levelsOf(capacity, resources),
    used: levelsOf(used, resources),
    watches: executor?.watches?.() ?? [],
  };
}

/** A queue's counts include those of the queues under it, as its usage does. */
async function countByQueue({ jobs, clock }: ReadingDeps, pace: Pace): Promise<Map<string, JobCounts>> {
  const nowMs = clock.now();
  const since = new Map<string, number>();
  await paced(pace, jobs.all(), (job) => {
    const { state, queue, acceptedAtMs = nowMs } = job.record;
    if (state === "Accepted" && acceptedAtMs < (since.get(queue) ?? nowMs) && job.isListed)
      since.set(queue, acceptedAtMs);
  });
  const counts = new Map<string, JobCounts>();
  await paced(pace, jobs.census.holdings(), (holding) => {
    const { runningJobs, waitingJobs } = countJobs([holding]);
    for (const queue of lineage(holding.queue)) {
      const each = counts.get(queue) ?? noJobs();
      counts.set(queue, each);
      each.runningJobs += runningJobs;
      each.waitingJobs += waitingJobs;
      each.longestWaitMs = Math.max(each.longestWaitMs, nowMs - (since.get(holding.queue) ?? nowMs));
    }
  });
  return counts;
}

function noJobs(): JobCounts {
  return { runningJobs: 0, waitingJobs: 0, longestWaitMs: 0 };
}

function levelsOf(amounts: Amounts, resources: readonly string[]): ResourceLevels {
  return new Map(resources.map((resource) => [resource, toNumber(amounts.get(resource))]));
}
