import type { Cancel } from "../../runtime/clock.ts";
import type { Clusters, LiveCluster } from "../clusters/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { demandOf, isWholeGang } from "./demand.ts";
import type { Jobs } from "./jobs.ts";
import { groupSpecOf } from "./launch.ts";
import type { LiveJob } from "./live-job.ts";

const SWEEP_MS = 1000;
/** So many jobs keep any autoscaler busy. Later jobs get their turn as these start. */
const MOST_JOBS = 200;

interface NodeRequest {
  readonly cluster: LiveCluster;
  readonly sinceMs: number;
}

/**
 * Submitted jobs wait in Muster, where an autoscaler cannot see them. So for a job that lacks only nodes, its queue is
 * charged and one cluster is shown pods of its shapes.
 */
export class ScaleUp {
  readonly #requests = new Map<LiveJob, NodeRequest>();
  #cancel: Cancel | undefined;

  constructor(
    private readonly deps: Pick<Kernel, "clock" | "committer" | "scheduler"> & { clusters: Clusters; jobs: Jobs },
  ) {}

  /** Sweeps for as long as any cluster autoscales. */
  start(): void {
    this.#cancel ??= this.deps.clock.after(SWEEP_MS, () => {
      this.#cancel = undefined;
      this.#sweep();
      if (this.deps.clusters.all().some(({ executor }) => executor?.autoscaling)) this.start();
    });
  }

  stop(): void {
    this.#cancel?.();
  }

  /** The cluster that is being asked to grow for the job. */
  askedFor(job: LiveJob): string | undefined {
    return this.#requests.get(job)?.cluster.name;
  }

  end(job: LiveJob): void {
    const request = this.#requests.get(job);
    if (!request) return;
    this.#requests.delete(job);
    this.deps.scheduler.releaseQuota(job.id);
    this.deps.committer.wake();
    request.cluster.executor?.showDemand?.(job.id, [], "");
  }

  #sweep(): void {
    for (const job of this.#requests.keys()) this.#review(job);
    const others = [...this.deps.jobs.all()].filter((job) => !this.#requests.has(job) && !job.workload.hasPendingPods);
    for (const job of others.sort((a, b) => b.spec.priority - a.spec.priority)) {
      if (this.#requests.size >= MOST_JOBS) return;
      this.#review(job);
    }
  }

  #review(job: LiveJob): void {
    const { scheduler, clusters, clock } = this.deps;
    const why = scheduler.explain(job.id);
    if (!why?.lacksNodes) return this.end(job);
    const demand = demandOf(clusters, job);
    const old = this.#requests.get(job);
    const cluster = whomToAsk(
      demand.clusters.flatMap((name) => clusters.get(name) ?? []).filter(canGrow),
      old,
      clock.now(),
    );
    if (cluster !== old?.cluster) this.end(job);
    if (!cluster || !(this.#requests.has(job) || scheduler.reserveQuota(job.id, cluster.name))) return;
    if (!this.#requests.has(job)) this.#requests.set(job, { cluster, sinceMs: clock.now() });
    // The cluster is shown as much as the queue was charged for: the gang, or else the next task.
    const next = isWholeGang(job) ? undefined : demand.groups.findIndex(({ waiting }) => waiting > 0);
    const groups = demand.groups
      .map(({ together }, at) => ({ group: groupSpecOf(job, at), count: at === next ? 1 : together }))
      .filter(({ count }) => count > 0);
    cluster.executor?.showDemand?.(job.id, groups, why.message);
  }
}

/** The cluster that was asked before, until its time is up, and then the next in turn. */
function whomToAsk(all: readonly LiveCluster[], old: NodeRequest | undefined, nowMs: number): LiveCluster | undefined {
  if (!old || !all.includes(old.cluster)) return all[0];
  const isOverdue = nowMs >= old.sinceMs + (old.cluster.executor?.autoscaling?.timeoutMs ?? 0);
  return isOverdue ? all[(all.indexOf(old.cluster) + 1) % all.length] : old.cluster;
}

function canGrow({ executor, record }: LiveCluster): boolean {
  return executor?.autoscaling !== undefined && record.spec.state === "open";
}
