import type { Cancel } from "../../runtime/clock.ts";
import type { ClusterLink } from "../loop/cluster-watcher.ts";
import type { World } from "../world.ts";
import { demandOf, isWholeGang } from "./demand.ts";
import { groupSpecOf } from "./launch.ts";
import type { LiveJob } from "./live-job.ts";

const SWEEP_MS = 1000;
/** Enough to keep any autoscaler busy. Later jobs get their turn as these start. */
const MOST_JOBS = 200;

interface Request {
  readonly link: ClusterLink;
  readonly sinceMs: number;
}

/**
 * Submitted jobs wait in Muster, where an autoscaler cannot see them. So for a job that lacks only nodes, its queue is
 * charged and one cluster is shown pods of its shapes.
 */
export class ScaleUp {
  readonly #requests = new Map<LiveJob, Request>();
  #cancel: Cancel | undefined;

  constructor(private readonly world: World) {}

  /** Sweeps for as long as any cluster autoscales. */
  start(): void {
    this.#cancel ??= this.world.clock.after(SWEEP_MS, () => {
      this.#cancel = undefined;
      this.#sweep();
      if (this.world.clusters.all().some(({ executor }) => executor?.autoscaling)) this.start();
    });
  }

  stop(): void {
    this.#cancel?.();
  }

  /** The cluster that is being asked to grow for the job. */
  askedFor(job: LiveJob): string | undefined {
    return this.#requests.get(job)?.link.name;
  }

  end(job: LiveJob): void {
    const request = this.#requests.get(job);
    if (!request) return;
    this.#requests.delete(job);
    this.world.scheduler.releaseQuota(job.id);
    this.world.ledger.wake();
    request.link.executor?.showDemand?.(job.id, [], "");
  }

  #sweep(): void {
    for (const job of this.#requests.keys()) this.#review(job);
    const others = [...this.world.jobs.all()].filter((job) => !this.#requests.has(job) && !job.definition.source);
    for (const job of others.sort((a, b) => b.spec.priority - a.spec.priority)) {
      if (this.#requests.size >= MOST_JOBS) return;
      this.#review(job);
    }
  }

  #review(job: LiveJob): void {
    const { world } = this;
    const why = world.scheduler.explain(job.id);
    if (!why?.lacksNodes) return this.end(job);
    const demand = demandOf(world, job, isWholeGang(job));
    const links = demand.clusters.flatMap((name) => world.clusters.link(name) ?? []).filter(canGrow);
    const old = this.#requests.get(job);
    const link = whomToAsk(links, old, world.clock.now());
    if (link !== old?.link) this.end(job);
    if (!link || !(this.#requests.has(job) || world.scheduler.holdQuota(job.id, link.name))) return;
    if (!this.#requests.has(job)) this.#requests.set(job, { link, sinceMs: world.clock.now() });
    // As much as its queue was charged for: the gang, or else the next task.
    const next = isWholeGang(job) ? undefined : demand.groups.findIndex(({ waiting }) => waiting > 0);
    const groups = demand.groups
      .map(({ together }, at) => ({ group: groupSpecOf(job, at), count: at === next ? 1 : together }))
      .filter(({ count }) => count > 0);
    link.executor?.showDemand?.(job.id, groups, why.message);
  }
}

/** The cluster that was asked before, until its time is up, and then the next in turn. */
function whomToAsk(links: readonly ClusterLink[], old: Request | undefined, nowMs: number): ClusterLink | undefined {
  if (!old || !links.includes(old.link)) return links[0];
  const isOverdue = nowMs >= old.sinceMs + (old.link.executor?.autoscaling?.timeoutMs ?? 0);
  return isOverdue ? links[(links.indexOf(old.link) + 1) % links.length] : old.link;
}

function canGrow({ executor, record }: ClusterLink): boolean {
  return executor?.autoscaling !== undefined && record.spec.state === "open";
}
