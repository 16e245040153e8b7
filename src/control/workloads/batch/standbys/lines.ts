import type { Placement } from "../../../../scheduler/types.ts";
import type { JobDefinition } from "../../../../store/records.ts";
import type { Connection, Operation } from "../../../clusters/index.ts";
import type { IsDue, Jobs, LiveJob, LiveTask } from "../../../jobs/index.ts";
import type { Kernel } from "../../../kernel/index.ts";
import { Pace } from "./pace.ts";
import { addStandbys, dismissStandbys, nodeForStandbys, placeLastStandbys } from "./tasks.ts";

/** A line must last while the executor holds its reports back, and the server commits and does other work. */
const MOST_STANDBYS = 512;
/** Each standby is sent with its command and its variables. */
const MOST_BYTES = 4 * 2 ** 20;

export type LineDeps = Pick<Kernel, "committer" | "scheduler"> & { readonly jobs: Jobs };

/** One job's standbys at an executor. The line is recalled as soon as anything that it was begun with has changed. */
interface Line {
  readonly connection: Connection;
  readonly node: string;
  readonly tenure: number;
  readonly definition: JobDefinition;
  readonly pace: Pace;
  readonly mostStandbys: number;
  /** The standbys that are stored, and that the executor does not have yet. */
  readonly unsent: LiveTask[];
  isRecalled: boolean;
  /** The standby that was placed last had started already, so what it was allocated is still idle. */
  wasOvertaken?: boolean;
}

/** Keeps a line of standbys for each array of short tasks that has tenure, so that no start waits for a commit. */
export class Lines implements Operation {
  readonly workers = 32;
  readonly #lines = new Map<LiveJob, Line>();
  readonly #paces = new WeakMap<LiveJob, Pace>();
  /** The jobs that this turn's pass has placed. */
  readonly #placed = new Set<LiveJob>();

  constructor(private readonly deps: LineDeps) {}

  /**
   * Returns the placements that are left for the job's next tasks. A line that has overtaken one placement would overtake
   * each that follows, so those go to its last standbys.
   */
  notePlacements(job: LiveJob, placements: readonly Placement[]): readonly Placement[] {
    if (this.#paces.has(job)) this.#placed.add(job);
    const line = this.#lines.get(job);
    if (!line?.wasOvertaken || line.isRecalled) return placements;
    line.wasOvertaken = false;
    return placeLastStandbys(job, placements);
  }

  noteOvertaken({ job }: LiveTask): void {
    const line = this.#lines.get(job);
    if (line) line.wasOvertaken = true;
  }

  noteEnd({ job, state, record }: LiveTask): void {
    if (!job.isArray || !job.cluster?.executor?.standbys) return;
    if (state !== "Completed" || record.logSize !== undefined) return void this.#paces.delete(job);
    const pace = this.#paces.get(job) ?? new Pace();
    pace.noteSuccess(job.nowMs);
    this.#paces.set(job, pace);
  }

  /** Whether the executor may yet start tasks of the job as they were before it was changed. */
  isOutdated(job: LiveJob): boolean {
    return (this.#lines.get(job)?.definition ?? job.definition) !== job.definition;
  }

  /** Tasks that stand by for long would be in doubt after a power cut, for no gain. */
  checkPace(job: LiveJob, isDue: IsDue): void {
    const line = this.#lines.get(job);
    if (line && isDue(line.pace.slowAtMs)) this.#paces.delete(job);
  }

  /** Begins, fills and recalls lines. Call it after each pass. */
  review(): void {
    for (const job of this.#placed) if (!this.#lines.has(job)) this.#begin(job);
    this.#placed.clear();
    for (const [job, line] of this.#lines) {
      if (line.connection.isClosed || job.record.finishedAtMs !== undefined) this.#lines.delete(job);
      else if (line.isRecalled) continue;
      else if (this.#holds(job, line)) this.#fill(job, line);
      else this.#recall(job, line);
    }
  }

  /** The job's line is gone from its executor, and all that started from it has been reported. */
  end(job: LiveJob): void {
    if (this.#lines.delete(job)) job.touch();
    dismissStandbys(job);
  }

  async run(id: string, connection: Connection): Promise<void> {
    const { jobs } = this.deps;
    const { standbys } = connection.executor;
    const job = jobs.get(id);
    const line = job && this.#lines.get(job);
    if (!job || !standbys || line?.connection !== connection) return;
    if (line.isRecalled) {
      await standbys.recall(id);
      if (!connection.isClosed) this.end(job);
    } else if (!this.isOutdated(job)) {
      const count = line.unsent.length;
      const tasks = line.unsent.filter(({ state, record }) => state === "Scheduling" && record.standbyOn !== undefined);
      if (tasks.length > 0) await standbys.add(jobs.dispatcher.launchesOf(tasks));
      line.unsent.splice(0, count);
    }
  }

  #begin(job: LiveJob): void {
    const [connection, pace] = [job.cluster?.connection, this.#paces.get(job)];
    if (!connection || !pace?.isFast(job.nowMs)) return;
    const tenure = this.deps.scheduler.tenure(job.id);
    const node = tenure === undefined ? undefined : nodeForStandbys(job);
    if (tenure === undefined || node === undefined) return;
    const { definition } = job;
    const mostStandbys = Math.min(Math.floor(MOST_BYTES / JSON.stringify(job.group(0)).length), MOST_STANDBYS);
    this.#lines.set(job, { connection, node, tenure, definition, pace, mostStandbys, unsent: [], isRecalled: false });
  }

  #holds(job: LiveJob, { tenure, pace }: Line): boolean {
    if (this.#paces.get(job) !== pace || this.isOutdated(job)) return false;
    return this.deps.scheduler.tenure(job.id) === tenure && job.tasksIn("Killing").length === 0;
  }

  #fill(job: LiveJob, line: Line): void {
    const added = addStandbys(job, line.node, Math.min(line.pace.standbys(job.nowMs), line.mostStandbys));
    if (added.length === 0) return;
    this.deps.committer.afterCommit(() => {
      line.unsent.push(...added);
      line.connection.enqueue(this, job.id);
    });
  }

  /** A recall waits for no commit, since a standby that is stored may or may not be at its executor. */
  #recall(job: LiveJob, line: Line): void {
    line.isRecalled = true;
    line.connection.enqueue(this, job.id);
  }
}
