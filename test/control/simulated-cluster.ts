import type {
  ExecOptions,
  Executor,
  NodeDescription,
  Observation,
  Reading,
  TaskEnd,
  TaskLaunch,
} from "../../src/executors/contract.ts";
import { toResources } from "../../src/model/resources.ts";
import { type Clock, sleep } from "../../src/runtime/clock.ts";
import type { SimulatedLines } from "./simulated-lines.ts";

/** A cluster whose tasks run until a test ends them. Like a real one, it outlives the servers that connect to it. */
export class SimulatedCluster {
  readonly runs = new Map<string, { task?: TaskLaunch; startedAtMs?: number; end?: TaskEnd & { atMs: number } }>();
  /** What was asked of `exec`. Each runs until a test ends it. */
  readonly commands: { options: ExecOptions; exit(code: number): void; fail(error: Error): void }[] = [];
  readonly removed: string[] = [];
  /** Tasks that were told to stop. They end at once unless `lingers`. */
  readonly stopping = new Set<string>();
  lingers = false;
  /** The signals that were sent, as "TASK-ID SIGNAL", and whether programs handle them. */
  readonly signals: string[] = [];
  handlesSignals = true;
  /** Is called, and awaited, before a call to signal a task is answered. */
  onSignal: (() => unknown) | undefined;
  /** When each task last printed. While `isLogUnreadable`, silence cannot be told. */
  readonly printedAtMs = new Map<string, number>();
  isLogUnreadable = false;
  /** If it is set before a server connects, that server measures tasks with it. */
  meter: ((task: TaskLaunch) => Reading | undefined) | undefined;
  /** Hears of each task that starts. */
  onStart: ((task: TaskLaunch) => void) | undefined;
  /** While set, `prepare` fails with it. */
  refusal: string | undefined;
  /** While set, `start` puts tasks off with it. */
  deferral: string | undefined;
  /** What `prepare` waits for. */
  preparing: Promise<void> | undefined;
  /** If it is set before a server connects, the cluster takes standbys. */
  lines: SimulatedLines | undefined;
  /** While set, news of standbys is held back here, until other news or a recall comes. */
  heldNews: Observation[] | undefined;
  #isReachable = true;
  #report: ((observation: Observation) => void) | undefined;
  readonly #stopped = new Set<string>();
  readonly #forgotten = new Set<string>();

  constructor(
    private readonly clock: Clock,
    readonly nodes: NodeDescription[],
  ) {}

  get running() {
    return [...this.runs.values()].flatMap(({ task, end }) => (task && !end ? [task] : []));
  }

  end(taskId: string, end: TaskEnd & { atMs?: number } = { exitCode: 0 }) {
    const run = this.runs.get(taskId) ?? {};
    const atMs = this.clock.now();
    const next = run.end ? undefined : this.lines?.after(taskId, end.exitCode === 0 && !this.#stopped.has(taskId));
    run.end ??= { atMs, ...end };
    this.runs.set(taskId, run);
    this.stopping.delete(taskId);
    const ended = { type: "taskEnded", taskId, ...run.end } as const;
    if (!next) return this.#tell(ended);
    this.runs.set(next.id, { task: next, startedAtMs: atMs });
    const news = [{ type: "taskStarted", taskId: next.id, atMs, inPlaceOf: taskId } as const, ended];
    if (this.heldNews) this.heldNews.push(...news);
    else this.#tell(...news);
  }

  #tell(...news: Observation[]) {
    for (const each of [...(this.heldNews?.splice(0) ?? []), ...news]) this.#report?.(each);
  }

  /** Reports something that only a real cluster would come to by itself. */
  report(observation: Observation) {
    this.#report?.(observation);
  }

  setReachable(isReachable: boolean) {
    this.#isReachable = isReachable;
    if (!isReachable) this.#report?.({ type: "unreachable", message: "the cable is out" });
  }

  connect(): Executor {
    let mine: ((observation: Observation) => void) | undefined;
    return {
      register: async () => {
        if (!this.#isReachable) throw new Error("the cable is out");
      },
      watch: async (report) => {
        this.#report = mine = report;
        this.lines?.recallAll();
        this.heldNews?.splice(0);
        for (const node of this.nodes) report({ type: "node", node });
        for (const [taskId, { startedAtMs, end }] of this.runs) {
          if (this.#forgotten.has(taskId)) continue;
          if (startedAtMs !== undefined) report({ type: "taskStarted", taskId, atMs: startedAtMs });
          if (end) report({ type: "taskEnded", taskId, ...end });
        }
      },
      prepare: async () => {
        await this.preparing;
        if (this.refusal) throw new Error(this.refusal);
        return { type: "ready", rendezvous: { host: "{task}.sim", port: 7000 } };
      },
      standbys: this.lines && {
        add: async (tasks) => this.lines.add(tasks),
        recall: async (jobId) => {
          this.lines.recall(jobId);
          // The answer comes in a later tick, as it does from another process.
          await sleep(this.clock, 0);
          this.#tell();
        },
      },
      start: async (task) => {
        this.lines?.remove(task);
        if (this.#forgotten.has(task.id)) throw new Error(`${task.id} was started after its end was stored`);
        if (this.runs.has(task.id)) return this.#tell();
        if (this.deferral) return this.end(task.id, { reason: "Deferred", message: this.deferral });
        this.runs.set(task.id, { task, startedAtMs: this.clock.now() });
        this.#tell({ type: "taskStarted", taskId: task.id, atMs: this.clock.now() });
        this.onStart?.(task);
      },
      signal: async ({ id }, signal) => {
        if (this.handlesSignals) this.signals.push(`${id} ${signal}`);
        await this.onSignal?.();
        return this.handlesSignals;
      },
      silence: async ({ id }) => {
        if (this.isLogUnreadable) throw new Error("the log cannot be read");
        return this.clock.now() - (this.printedAtMs.get(id) ?? this.runs.get(id).startedAtMs);
      },
      measure:
        this.meter && (async (tasks) => new Map(tasks.map(({ id }) => [id, this.meter(this.runs.get(id).task)]))),
      stop: async ({ id, jobId }) => {
        this.lines?.remove({ id, jobId });
        this.#stopped.add(id);
        // Exits 0, as a program that saves a checkpoint does.
        if (this.lingers && this.runs.has(id) && !this.runs.get(id)?.end) this.stopping.add(id);
        else this.end(id);
      },
      describeTask: async ({ id }) => {
        const { node, gpus, resources, rendezvous, member, volumesOf } = this.runs.get(id)?.task ?? {};
        const [isMember, wasStopped] = [member !== undefined, this.#stopped.has(id)];
        return node && { node, gpus, resources: toResources(resources), rendezvous, isMember, wasStopped, volumesOf };
      },
      exec: (_, options) => new Promise((exit, fail) => this.commands.push({ options, exit, fail })),
      forget: (taskId) => void this.#forgotten.add(taskId),
      collect: async (jobId) => void this.removed.push(`collect ${jobId}`),
      purge: async (jobId) => void this.removed.push(`purge ${jobId}`),
      purgeTask: async ({ id }) => {
        if (this.refusal) throw new Error(this.refusal);
        this.removed.push(`purge ${id}`);
      },
      close: async () => {
        if (this.#report === mine) this.#report = undefined;
      },
    };
  }
}
