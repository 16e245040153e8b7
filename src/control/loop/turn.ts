import { jobLifecycle } from "../../model/lifecycles/job.ts";
import { Alarms } from "../../runtime/alarms.ts";
import type { Steps } from "../../runtime/steps.ts";
import type { Displacement, Eviction, Placement } from "../../scheduler/types.ts";
import type { Budgets } from "../budgets/index.ts";
import type { Catalog, Cleanups, Clusters } from "../clusters/index.ts";
import type { Quarantines } from "../health/index.ts";
import {
  collectLater,
  dependencyEnded,
  dependencyStarted,
  type Eraser,
  type Jobs,
  type LiveJob,
  type Queues,
  recount,
  type ScaleUp,
  stopMore,
} from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import type { PastUsageSaver } from "./past-usage.ts";
import type { PlaceSaver } from "./places.ts";

/** How many tasks one turn places, so that requests are answered in between. */
const PASS_BUDGET = 100;
/**
 * Going through a long backlog costs the same after one change as after hundreds. So the scheduler then rests, for
 * about four times as long as it looked, and lets changes gather.
 */
const LOOKS = { free: 500, forAPlacement: 20, perMs: 25, mostMs: 500 };

const CAUSES = {
  priority: "which has a higher priority",
  reclaim: "whose queue is taking back its min",
  share: "whose queue has less than its share",
  idle: "which waited for the GPUs that this job left idle",
  budget: "since this job is over its budget and ran as a borrower",
} as const;

interface TurnDeps extends Pick<Kernel, "clock" | "committer" | "scheduler" | "meters"> {
  readonly jobs: Jobs;
  readonly catalog: Catalog;
  readonly clusters: Clusters;
  readonly queues: Queues;
  readonly cleanups: Cleanups;
  readonly eraser: Eraser;
  readonly scaleUp: ScaleUp;
  readonly quarantines: Quarantines;
  readonly pastUsage: PastUsageSaver;
  readonly places: PlaceSaver;
  readonly budgets: Budgets;
}

/** What happens before each commit: jobs that have changed are reconciled, and the scheduler makes a pass. */
export class Turns {
  readonly #nextPass: Alarms<"pass">;
  /** The arrays that have more tasks to stop. */
  readonly #stopping = new Set<LiveJob>();
  /** How much of the backlog the scheduler has looked through since it last decided anything. */
  #looks = 0;
  #restUntilMs = 0;
  #isTouchingAll = false;

  constructor(private readonly deps: TurnDeps) {
    this.#nextPass = new Alarms(deps.clock, () => deps.committer.wake());
  }

  /** Whether work waits for this server: to apply a cluster's listing, to reconcile every job, or to call an executor. */
  get isCatchingUp(): boolean {
    const clusters = [...this.deps.clusters.byName.values()];
    return this.#isTouchingAll || clusters.some((each) => each.isCatchingUp || each.connection?.isBackedUp);
  }

  /** Takes one turn, and says whether another has work to do. */
  *take(): Steps<boolean> {
    const { jobs, pastUsage, budgets, meters } = this.deps;
    const startedAt = performance.now();
    budgets.load();
    this.deps.quarantines.reviewChanged();
    for (const job of this.#stopping) if (!stopMore(job)) this.#stopping.delete(job);
    jobs.touched.beginTurn();
    yield* this.#reconcileTouched();
    // Nothing is placed until every job requests what it now may.
    this.#isTouchingAll = jobs.touchMore();
    if (this.#isTouchingAll) return true;
    const hasMoreToPlace = this.#pass();
    yield* this.#reconcileTouched();
    pastUsage.saveIfDue();
    this.deps.places.save();
    meters?.pass(performance.now() - startedAt);
    return hasMoreToPlace || jobs.touched.hasPutOff || this.#stopping.size > 0;
  }

  close(): void {
    this.#nextPass.clear();
  }

  /** Makes a pass and carries out its decisions, unless the scheduler is resting. Says whether there is more to place. */
  #pass(): boolean {
    const { jobs, scheduler, clock } = this.deps;
    if (clock.now() < this.#restUntilMs) {
      this.#nextPass.set("pass", this.#restUntilMs);
      return false;
    }
    const { placements, evictions, displacements, done, wakeAtMs, looks } = scheduler.pass(PASS_BUDGET);
    this.#looks += looks - LOOKS.forAPlacement * placements.length;
    // A search that was only cut short goes on at once.
    if (done || placements.length + evictions.length > 0) {
      if (this.#looks > LOOKS.free) this.#restUntilMs = clock.now() + Math.min(this.#looks / LOOKS.perMs, LOOKS.mostMs);
      this.#looks = 0;
    }
    const placed = this.#place(placements);
    for (const eviction of evictions) this.#evict(eviction);
    for (const displacement of displacements) this.#displace(displacement);
    for (const workload of jobs.workloads.all()) workload.passed?.();
    this.#nextPass.set("pass", wakeAtMs);
    return !done || placed.some(({ workload }) => workload.requestsInSteps);
  }

  *#reconcileTouched(): Steps {
    for (const job of this.deps.jobs.touched.take()) {
      // A job whose cluster is catching up may lack half of its pods. It is touched again afterwards.
      if (job.record.finishedAtMs !== undefined || job.cluster?.isCatchingUp) continue;
      this.#reconcile(job);
      if (job.record.startedAtMs !== undefined) yield* dependencyStarted(this.deps.jobs, job);
      if (jobLifecycle.isFinal(job.state)) yield* this.#retire(job);
      yield;
    }
  }

  #reconcile(job: LiveJob): void {
    this.#provideQueues();
    const { nowMs } = job;
    let nextMs: number | undefined;
    job.workload.reconcile(job, (atMs) => {
      if (atMs > nowMs) nextMs = Math.min(nextMs ?? atMs, atMs);
      return atMs <= nowMs;
    });
    this.#provideQueues();
    recount(job);
    this.deps.jobs.alarms.set(job, nextMs);
    if (job.record.stopping) this.#stopping.add(job);
  }

  /** A job is given its queue by a placement rule when it is made, or while it is reconciled. */
  #provideQueues(): void {
    const { catalog, queues } = this.deps;
    if (catalog.wanted.size > 0) queues.provide(catalog.wanted);
  }

  /** Gives each job its placements, and returns those jobs. */
  #place(placements: readonly Placement[]): LiveJob[] {
    const byJob = new Map<LiveJob, Placement[]>();
    for (const placement of placements) {
      // A job may have several demands, called JOB/N.
      const job = this.#live(placement.job.split("/")[0] ?? "");
      byJob.get(job)?.push(placement) ?? byJob.set(job, [placement]);
    }
    for (const [job, own] of byJob) {
      this.deps.scaleUp.end(job);
      job.update({ displaced: undefined });
      job.workload.placed(job, own);
    }
    return [...byJob.keys()];
  }

  /** Stops the victims, with their grace period. They are requeued as they end, and spend no retry. */
  #evict({ job: id, allocations, whole, by, cause }: Eviction): void {
    const { jobs } = this.deps;
    const job = this.#live(id);
    const message = `preempted by ${jobs.get(by)?.record.name} (${by}), ${CAUSES[cause]}`;
    job.update({ displaced: message });
    const victims = allocations.flatMap((allocation) => jobs.byAllocation.get(allocation) ?? []);
    job.workload.preempted?.(job, whole, message, victims);
    for (const task of victims) task.stop("Preempted", message);
  }

  #displace({ allocation, by }: Displacement): void {
    const { jobs, clusters } = this.deps;
    const cluster = clusters.get(allocation.cluster);
    const message = `displaced by ${jobs.get(by)?.record.name} (${by}), which has a higher priority`;
    cluster?.foreign.displace(allocation, message, cluster.connection);
  }

  /** Tells the dependents of a job that has reached a final state, and removes it from memory. */
  *#retire(job: LiveJob): Steps {
    const { jobs, scheduler, eraser, cleanups, catalog, queues } = this.deps;
    job.update({ finishedAtMs: job.nowMs });
    for (const dependent of jobs.takeDependentsOf(job.id)) {
      dependencyEnded(dependent, job.record);
      yield;
    }
    jobs.remove(job);
    scheduler.forget(job.id);
    const ttl = job.workload.retired?.(job);
    if (job.record.deleteWhenDone) eraser.erase(job.record);
    else collectLater(cleanups, catalog, job, ttl);
    queues.removeDrained(job.record.queue);
  }

  #live(id: string): LiveJob {
    const job = this.deps.jobs.get(id);
    if (!job) throw new Error(`the scheduler decided on ${id}, which is not a live job`);
    return job;
  }
}
