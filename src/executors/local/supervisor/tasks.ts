import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { TaskEnd, TaskRef, WarningSignal } from "../../contract.ts";
import { HeldOutput } from "../../logs/held-output.ts";
import { jobFolder, logSeries, logStem, segmentsOf } from "../../logs/layout.ts";
import type { Launch, Measurements, TaskObservation } from "../protocol.ts";
import { Journal, type JournalEntry } from "./journal.ts";
import { Launcher } from "./launcher.ts";
import { Lines } from "./lines.ts";
import { Ports } from "./ports.ts";
import { processTable } from "./processes/system-table.ts";
import { Reports, type Watcher } from "./reports.ts";
import type { SupervisedTask } from "./run.ts";
import { refusalFor } from "./spawn.ts";
import { Waiters } from "./waiters.ts";

const REMEMBERED_IDS = 10_000;
const IN_DOUBT = "the machine restarted when it was about to start, and it may have";

type Start = Extract<TaskObservation, { type: "taskStarted" }>;

/** Every task that this supervisor answers for. A task is in the journal before it has a process. */
export class Tasks {
  readonly ports = new Ports();
  readonly held = new HeldOutput(".");
  readonly #journal = new Journal();
  readonly #readers = new Waiters();
  readonly #launcher = new Launcher(this.held, {
    printed: (id) => this.#readers.wake(id),
    identified: ({ id, jobId }, traits) => this.#journal.update({ ...this.#journal.get(id), id, jobId, traits }),
  });
  /** Nothing is reported that the death of the supervisor could undo. */
  readonly #reports = new Reports(() => this.#journal.flush());
  readonly #lines = new Lines(this.#journal, processTable.boot);
  /** Only the latest server to watch may have standbys, since it takes it that no earlier one's are left. */
  #latestWatcher: Watcher | undefined;
  /** Tasks that wait for their record to reach the disk. */
  readonly #starts = new Map<string, Promise<void>>();
  readonly #runs = new Map<string, SupervisedTask>();
  /** For each task that has not ended, a promise that settles once its end is recorded. */
  readonly #endings = new Map<string, Promise<void>>();
  /**
   * The ids of the latest forgotten tasks, which keep a request that was already on its way from starting one again.
   */
  #forgotten = { newer: new Set<string>(), older: new Set<string>() };
  #abandoned = false;

  constructor() {
    this.held.recover();
    for (const record of this.#journal.records()) {
      if (record.standbyIn === processTable.boot) this.#journal.remove(record.id);
      else if (record.standbyIn !== undefined) this.#end(record, { reason: "Lost", message: IN_DOUBT });
      else if (!record.end) this.#track(record, this.#clearOrphan(record));
    }
  }

  /** True if nothing would be lost if the supervisor left now. */
  get idle(): boolean {
    return this.#starts.size + this.#endings.size === 0 && (this.#journal.flush() || this.#abandoned);
  }

  watch(watcher: Watcher): void {
    this.#endLines();
    this.#latestWatcher = watcher;
    this.#reports.watchers.add(watcher);
    for (const { id: taskId, startedAtMs, wasStopped, end } of this.#journal.records()) {
      if (startedAtMs !== undefined) watcher([{ type: "taskStarted", taskId, atMs: startedAtMs, wasStopped }]);
      if (end) watcher([{ type: "taskEnded", taskId, ...end }]);
    }
  }

  unwatch(watcher: Watcher): void {
    this.#reports.watchers.delete(watcher);
    if (watcher === this.#latestWatcher) this.#endLines();
  }

  async start(launch: Launch): Promise<void> {
    const { id } = launch;
    this.#lines.remove(launch);
    // The server may not have heard yet that the task has started from its line, or was in doubt after a power cut.
    const { startedAtMs, end } = this.#journal.get(id) ?? {};
    if (startedAtMs !== undefined) this.#reports.flush();
    else if (end) this.#reports.send({ type: "taskEnded", taskId: id, ...end });
    if (this.#knows(id)) return this.#starts.get(id);
    const started = this.#start(launch).finally(() => this.#starts.delete(id));
    this.#starts.set(id, started);
    return started;
  }

  standBy(watcher: Watcher, launches: readonly Launch[], inherited: Launch["env"]): void {
    if (watcher !== this.#latestWatcher) throw new Error("another server has connected to the supervisor");
    this.#lines.add(
      launches.filter(({ id }) => !this.#knows(id)),
      inherited,
    );
  }

  recall(jobId: string): void {
    this.#lines.recall(jobId);
    this.#reports.flush();
  }

  async stop(task: TaskRef, gracePeriodMs: number): Promise<void> {
    this.#lines.remove(task);
    if (this.#starts.has(task.id)) await Promise.allSettled([this.#starts.get(task.id)]);
    const record = this.#journal.get(task.id);
    if (record && !record.end && !record.wasStopped) this.#journal.update({ ...record, wasStopped: true });
    this.#journal.flush();
    if (this.#knows(task.id)) this.#runs.get(task.id)?.stop(gracePeriodMs);
    else this.#end(task, { reason: "Lost", message: "it was stopped before it started" });
  }

  async warn(id: string, signal: WarningSignal): Promise<boolean> {
    return (await this.#runs.get(id)?.warn(signal)) ?? false;
  }

  async silenceOf(id: string): Promise<number> {
    // If the supervisor was held up, output may be waiting in the pipe.
    await sleep(systemClock, 0);
    const run = this.#runs.get(id);
    if (!run) throw new Error("the task is not running");
    return run.silenceMs;
  }

  async measure(ids: readonly string[]): Promise<Measurements> {
    await this.#launcher.sampleAll();
    return {
      readings: ids.flatMap((id) => {
        const reading = this.#runs.get(id)?.reading;
        return reading?.cpuSeconds === undefined ? [] : [[id, reading] as const];
      }),
      gpuHolders: [...this.#runs.values()].flatMap((run) => run.gpuHolder ?? []),
    };
  }

  forget(id: string): void {
    if (!this.#journal.get(id)?.end) return;
    this.#journal.remove(id);
    const { newer } = this.#forgotten;
    if (newer.add(id).size >= REMEMBERED_IDS) this.#forgotten = { newer: new Set(), older: newer };
  }

  async purge(jobId: string): Promise<void> {
    const folder = jobFolder(".", jobId);
    this.recall(jobId);
    const ids = this.#journal.records().flatMap((record) => (record.jobId === jobId ? [record.id] : []));
    await Promise.allSettled(ids.map((id) => this.#starts.get(id)));
    for (const id of ids) this.#runs.get(id)?.stop(0);
    await Promise.all(ids.map((id) => this.#endings.get(id)));
    for (const id of ids) this.forget(id);
    this.held.release(jobId);
    await rm(folder, { recursive: true, force: true });
  }

  async awaitOutput(task: TaskRef, size: number): Promise<number | "ended"> {
    const progress = (): number | "ended" => (this.#hasEnded(task) ? "ended" : (this.#runs.get(task.id)?.logSize ?? 0));
    if (progress() === size) await this.#readers.wait(task.id);
    return progress();
  }

  runOf(id: string): SupervisedTask | undefined {
    return this.#runs.get(id);
  }

  /** Stops every task, as Lost, and starts no more. */
  abandon(why: string, gracePeriodMs?: number): void {
    this.#abandoned = true;
    for (const run of this.#runs.values()) run.stop(gracePeriodMs, { reason: "Lost", message: why });
  }

  async #start(launch: Launch): Promise<void> {
    const { id, jobId } = launch;
    const mark = randomUUID();
    await this.#journal.add({ id, jobId, traits: { mark } });
    try {
      const startedAtMs = Date.now();
      this.#launch(launch, mark, false);
      this.#journal.update({ ...this.#journal.get(id), id, jobId, startedAtMs });
      this.#reports.send({ type: "taskStarted", taskId: id, atMs: startedAtMs });
    } catch (error) {
      const refusal = await refusalFor(launch, error);
      if (refusal) return this.#end({ id, jobId }, refusal);
      this.#journal.remove(id);
      throw error;
    }
  }

  /** Starts the next in the job's line, if there is one and it can. Otherwise it is left for the server to start. */
  #startStandby({ id: inPlaceOf, jobId }: TaskRef): Start | undefined {
    const launch = this.#lines.takeNext(jobId);
    if (!launch) return undefined;
    const [{ id }, mark, startedAtMs] = [launch, randomUUID(), Date.now()];
    try {
      this.#journal.update({ id, jobId, traits: { mark }, startedAtMs });
      this.#journal.write();
      this.#launch(launch, mark, true);
      return { type: "taskStarted", taskId: id, atMs: startedAtMs, inPlaceOf };
    } catch {
      this.#journal.remove(id);
      return undefined;
    }
  }

  /** Throws only if no process was made. */
  #launch(launch: Launch, mark: string, isStandby: boolean): void {
    if (this.#abandoned) throw new Error("the supervisor is shutting down");
    const run = this.#launcher.launch(launch, mark, isStandby);
    const port = Number(launch.env.MASTER_PORT);
    this.#runs.set(launch.id, run);
    this.#track(launch, port ? run.ended.finally(this.ports.markInUse(port)) : run.ended);
  }

  /** Kills what is left of a task whose supervisor died. Nobody can learn its exit code now. */
  async #clearOrphan({ traits }: JournalEntry): Promise<TaskEnd> {
    if (traits) await this.#launcher.clearOrphan(traits);
    const rebooted = traits?.leader && traits.leader.boot !== processTable.boot;
    return { reason: "Lost", message: `${rebooted ? "the machine restarted" : "its supervisor died"} while it ran` };
  }

  #track(task: TaskRef, ended: Promise<TaskEnd>): void {
    const recorded = ended.then((end) => {
      this.#runs.delete(task.id);
      this.#endings.delete(task.id);
      this.#end(task, end);
    });
    this.#endings.set(task.id, recorded);
  }

  #end(task: TaskRef, how: TaskEnd): void {
    const { id, jobId } = task;
    const end = { ...how, atMs: Date.now() };
    const { startedAtMs, wasStopped } = this.#journal.get(id) ?? {};
    this.#journal.update({ id, jobId, startedAtMs, wasStopped, end });
    if (how.exitCode !== 0 || how.reason || how.logSize !== undefined || wasStopped) this.#lines.halt(jobId);
    const successor = this.#startStandby(task);
    const report = { type: "taskEnded", taskId: id, ...end } as const;
    if (successor) this.#reports.sendSoon(successor, report);
    else this.#reports.send(report);
    this.#readers.wake(id);
  }

  #endLines(): void {
    this.#lines.recallAll();
    this.#reports.flush();
  }

  #knows(id: string): boolean {
    return this.#journal.get(id) !== undefined || this.#forgotten.newer.has(id) || this.#forgotten.older.has(id);
  }

  #hasEnded(task: TaskRef): boolean {
    const record = this.#journal.get(task.id);
    return record
      ? record.end !== undefined
      : this.#knows(task.id) || segmentsOf(logSeries(logStem(".", task))).length > 0;
  }
}
