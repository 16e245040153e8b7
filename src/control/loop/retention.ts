import { messageOf } from "../../model/errors.ts";
import { sleep } from "../../runtime/clock.ts";
import type { Dated, Oldest } from "../../store/oldest.ts";
import type { TaskRecord } from "../../store/records.ts";
import type { Clusters } from "../clusters/index.ts";
import { type Eraser, type Jobs, refOf } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const PAGE = 100;
const LONGEST_GAP_MS = 3_600_000;
/** The pause between pages, so that a large backlog leaves the database to the work at hand. */
const PAUSE_MS = 20;

interface RetentionDeps extends Pick<Kernel, "clock" | "log" | "committer" | "history"> {
  readonly jobs: Jobs;
  readonly clusters: Clusters;
  readonly eraser: Eraser;
}

/** Deletes jobs that ended long ago, with their tasks, events and logs, and swarms' tasks and other events as old. */
export class Retention {
  readonly #closing = new AbortController();

  constructor(
    private readonly deps: RetentionDeps,
    private readonly oldest: Oldest,
    private readonly keepMs: number,
  ) {
    void this.#keepSweeping();
  }

  close(): void {
    this.#closing.abort();
  }

  async #keepSweeping(): Promise<void> {
    const { clock, log, jobs } = this.deps;
    for (let gapMs = 0; await this.#pause(gapMs); gapMs = Math.min(this.keepMs / 2, LONGEST_GAP_MS)) {
      try {
        await this.#sweepJobs(clock.now() - this.keepMs);
        for (const { id } of [...jobs.all()].filter(({ workload }) => workload.makesOwnTasks))
          await this.#sweepTasks(id, clock.now() - this.keepMs);
        await this.#sweepEvents(clock.now() - this.keepMs);
      } catch (error) {
        if (!this.#closing.signal.aborted) log.warn({ cause: messageOf(error) }, "cannot delete old history");
      }
    }
  }

  async #sweepJobs(beforeMs: number): Promise<void> {
    const { jobs, history, clusters, eraser, committer } = this.deps;
    for await (const record of this.#madeBefore(beforeMs, (cursor) => this.oldest.jobs(cursor, PAGE))) {
      if (!endedBefore(record, beforeMs)) continue;
      await jobs.lockEnded(async () => {
        // The job may have been retried or deleted since its page was read.
        const [current] = await history.jobsById([record.id], "outline");
        // Nothing would ever carry out the clean-up of a cluster that has been deleted.
        const clustersUsed = record.clustersUsed.filter((name) => clusters.get(name));
        if (current) await eraser.eraseEnded({ ...current.record, clustersUsed });
        // A whole page of large jobs would make a long commit.
        if (current?.record.retriedBy || record.made.some((tasks) => tasks > PAGE)) await committer.flush();
      });
    }
  }

  /** A swarm never ends, so its tasks go one by one. */
  async #sweepTasks(job: string, beforeMs: number): Promise<void> {
    const { history, committer } = this.deps;
    for await (const task of this.#madeBefore(beforeMs, (cursor) => history.tasks({ job, cursor, limit: PAGE }))) {
      if (endedBefore(task, beforeMs) && (await this.#purgeLog(task))) committer.changes.oldTasks.push(task.id);
    }
  }

  /** Says whether the log is gone. If not, the task's record must stay, since a later sweep finds the log by it. */
  async #purgeLog(task: TaskRecord): Promise<boolean> {
    const cluster = this.deps.clusters.get(task.cluster);
    if (!cluster) return true;
    if (!cluster.executor) return false;
    try {
      await cluster.executor.purgeTask?.(refOf(task));
      return true;
    } catch (error) {
      this.deps.log.warn({ task: task.id, cause: messageOf(error) }, "cannot delete an old log");
      return false;
    }
  }

  /** The newest event stays, so that ids never go back. */
  async #sweepEvents(beforeMs: number): Promise<void> {
    const { committer, jobs } = this.deps;
    const events = this.#madeBefore(beforeMs, (cursor) => this.oldest.events(cursor, PAGE));
    for await (const { arrival, kind, job } of events) {
      const goesByAge = job === undefined || (kind === "Task" && jobs.get(job)?.workload.makesOwnTasks);
      if (goesByAge && arrival < committer.storedEventId) committer.changes.oldEvents.push(arrival);
    }
  }

  /** Yields rows oldest first. What the caller has deleted is committed after each page. */
  async *#madeBefore<Row extends Dated>(
    beforeMs: number,
    read: (cursor: number) => Promise<Row[]>,
  ): AsyncGenerator<Row> {
    for (let cursor = 0; await this.#pause(PAUSE_MS); ) {
      const page = await read(cursor);
      yield* page.filter(({ createdAtMs }) => createdAtMs < beforeMs);
      await this.deps.committer.flush();
      const last = page[PAGE - 1];
      if (!last || last.createdAtMs >= beforeMs) return;
      cursor = last.arrival;
    }
  }

  /** Waits, and returns false if retention has been closed. */
  async #pause(ms: number): Promise<boolean> {
    await sleep(this.deps.clock, ms, this.#closing.signal);
    return !this.#closing.signal.aborted;
  }
}

function endedBefore({ finishedAtMs }: { readonly finishedAtMs?: number }, beforeMs: number): boolean {
  return finishedAtMs !== undefined && finishedAtMs < beforeMs;
}
