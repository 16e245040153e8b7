import type * as contract from "../executors/contract.ts";
import { MusterError, messageOf } from "../model/errors.ts";
import { validate } from "../model/schemas/validate.ts";
import type { Cancel } from "../runtime/clock.ts";
import type { RewoundClock } from "./rewound-clock.ts";
import { simulatedLog } from "./simulated-log.ts";
import { type ClusterOptions, clusterOptions, simulatedNodes } from "./simulated-nodes.ts";
import { simulatedOutputs } from "./simulated-outputs.ts";
import { planRun, type SimulatedRun } from "./simulated-run.ts";
import { simulatedUse } from "./simulated-use.ts";

const SIGTERM_EXIT = 143;
/** The demo starts sooner with fewer readings of its past, and so few still leave no gap. */
const ROUNDS_TO_A_PAST_READING = 3;

/** Nodes that do not exist, on which tasks only take time: `SIMULATED_RUNTIME` of it, and then `SIMULATED_EXIT`. */
export function simulatedExecutor(clock: RewoundClock): contract.ExecutorKind<ClusterOptions> {
  return {
    name: "simulated",
    capabilities: ["processes", "images", "logs", "files", "nodeChanges", "swarms"],
    parseOptions: (given) => validate(clusterOptions, given),
    create: (context) => new SimulatedCluster(clock, context.options),
  };
}

class SimulatedCluster implements contract.Executor {
  readonly #nodes: Map<string, contract.NodeDescription>;
  readonly #runs = new Map<string, SimulatedRun>();
  readonly #timers = new Map<string, Cancel>();
  /** For each task whose outputs are being saved, what lets the clock go on. */
  readonly #saving = new Map<string, () => void>();
  #rounds = 0;
  #report: (observation: contract.Observation) => void = () => {};

  /** A task reads no files, so it starts without waiting for them. */
  readonly files: contract.TaskFiles = {
    provide: async () => {},
    write: () => Promise.reject(new MusterError("Conflict", "a simulated task has nowhere to put files")),
    read: (id) => this.#outputsOf(id),
    release: async (id) => {
      this.#saving.get(id)?.();
      this.#saving.delete(id);
    },
  };

  constructor(
    private readonly clock: RewoundClock,
    private readonly options: ClusterOptions,
  ) {
    this.#nodes = new Map(simulatedNodes(options).map((node) => [node.name, node]));
  }

  async register(): Promise<void> {}

  async watch(report: (observation: contract.Observation) => void): Promise<void> {
    this.#report = report;
    for (const node of this.#nodes.values()) report({ type: "node", node });
  }

  async start(task: contract.TaskLaunch): Promise<void> {
    const { id: taskId, node, gpus, swarm } = task;
    if (this.#runs.has(taskId)) return;
    const atMs = this.clock.now();
    let run: SimulatedRun;
    try {
      run = planRun(task, atMs, gpus.length > 0 && this.options.faulty.includes(node));
    } catch (error) {
      return this.#report({ type: "taskEnded", taskId, atMs, reason: "Refused", message: messageOf(error) });
    }
    this.#runs.set(taskId, run);
    this.#report({ type: "taskStarted", taskId, atMs });
    if (swarm) return this.#report({ type: "taskReady", taskId, isReady: true });
    const { afterMs, end } = run.fate;
    this.#timers.set(
      taskId,
      this.clock.after(afterMs, () => this.#end(taskId, end)),
    );
  }

  async stop({ id }: contract.TaskRef): Promise<void> {
    this.#end(id, { exitCode: SIGTERM_EXIT });
  }

  async measure(tasks: readonly contract.TaskRef[]): Promise<Map<string, contract.Reading>> {
    if (this.clock.isInThePast && this.#rounds++ % ROUNDS_TO_A_PAST_READING > 0) return new Map();
    const runs = tasks.flatMap(({ id }) => this.#runs.get(id) ?? []);
    return new Map(runs.map((run) => [run.task.id, simulatedUse(run, this.clock.now())]));
  }

  async *logs({ id }: contract.TaskRef, options: contract.LogOptions): AsyncGenerator<contract.Output> {
    const run = this.#runs.get(id);
    if (run) yield* simulatedLog(this.clock, run, options);
  }

  async changeNode(name: string, { labels: changes, drained }: contract.NodeChange): Promise<void> {
    const old = this.#nodes.get(name);
    if (!old) return;
    const labels = Object.entries({ ...old.labels, ...changes }).flatMap(([key, value]) =>
      value === null ? [] : [[key, value]],
    );
    const unschedulable = drained === undefined ? old.unschedulable : drained ? "it was drained" : undefined;
    const node = { ...old, labels: Object.fromEntries(labels), unschedulable };
    this.#nodes.set(name, node);
    this.#report({ type: "node", node });
  }

  async hostSwarm({ name, size }: contract.HostedSwarm): Promise<contract.SwarmSite> {
    return {
      addresses: Array.from({ length: size }, (_, index) => `${name}-${index}.example`),
      service: `${name}.example`,
    };
  }

  async purge(jobId: string): Promise<void> {
    for (const [id, { task }] of this.#runs) if (task.jobId === jobId) this.#runs.delete(id);
  }

  async close(): Promise<void> {
    for (const cancel of this.#timers.values()) cancel();
  }

  #end(taskId: string, how: contract.TaskEnd): void {
    this.#timers.get(taskId)?.();
    this.#timers.delete(taskId);
    const end = { ...how, atMs: this.clock.now() };
    const run = this.#runs.get(taskId);
    if (run && !run.end && run.task.workspace?.outputs.length) this.#saving.set(taskId, this.clock.hold());
    if (run) run.end ??= end;
    this.#report({ type: "taskEnded", taskId, ...(run?.end ?? end) });
  }

  /** Every path is the same folder. */
  async *#outputsOf(taskId: string): AsyncGenerator<contract.FileEntry> {
    const run = this.#runs.get(taskId);
    if (!run) throw new MusterError("Conflict", "the task never started");
    yield* simulatedOutputs(run, this.clock.now());
  }
}
