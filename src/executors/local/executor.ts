import { messageOf } from "../../model/errors.ts";
import type { Resources } from "../../model/resources.ts";
import type {
  ExecOptions,
  Executor,
  ExecutorContext,
  HostedSwarm,
  NodeChange,
  Observation,
  Output,
  OutputHolds,
  PortOptions,
  Preparation,
  Reading,
  Standbys,
  SwarmSite,
  TaskDescription,
  TaskLaunch,
  TaskRef,
  WarningSignal,
} from "../contract.ts";
import { heldSeries, logSeries, logStem, removeSeries } from "../logs/layout.ts";
import { LogReader } from "../logs/reader.ts";
import { reachSupervisor } from "./connect.ts";
import type { SupervisorConnection } from "./connection.ts";
import { execBeside } from "./exec/exec.ts";
import { inheritedBy, toLaunch } from "./launch.ts";
import { gpuReadings } from "./machine/gpu-readings.ts";
import { describeNode } from "./machine/node.ts";
import { NvidiaSmi } from "./machine/nvidia-smi.ts";
import { AdjustedNode } from "./machine/settings.ts";
import { findObstacle } from "./obstacle.ts";
import { connectToPort } from "./port.ts";
import { LocalSwarms } from "./swarms/swarms.ts";
import { ownerOfVolumes, provideVolumes, removeVolumes, whyVolumesAreGone } from "./volumes.ts";
import { hasOwnFolder, LocalWorkspaces } from "./workspaces.ts";

const LOOPBACK = "127.0.0.1";
const MOST_FORGOTTEN_AT_ONCE = 1000;

export interface LocalOptions {
  /** These amounts override the capacity that is detected. */
  readonly capacity: Resources;
  readonly maxLogBytes: number;
}

/** The server's side of the local executor. Whatever must outlive the server belongs to the supervisor. */
export class LocalExecutor implements Executor {
  readonly holds: OutputHolds = {
    renew: (jobId) => this.#connection?.tell("renewHold", jobId),
    taken: (task, offset) => this.#connection?.tell("outputTaken", task, offset),
    release: (jobId) => this.#connection?.tell("releaseHold", jobId),
  };
  readonly files: LocalWorkspaces;
  readonly #standbys: Standbys = {
    add: (tasks) => this.#standBy(tasks),
    recall: (jobId) => this.#supervisor.call("recall", jobId),
  };
  readonly #context: ExecutorContext<LocalOptions>;
  readonly #closing = new AbortController();
  readonly #swarms: LocalSwarms;
  readonly #nvidiaSmi: NvidiaSmi;
  /** The tasks that had been told to stop before this executor connected. */
  readonly #foundStopped = new Set<string>();
  readonly #toForget: string[] = [];
  #connection: SupervisorConnection | undefined;
  #watch: { readonly node: AdjustedNode; readonly report: (observation: Observation) => void } | undefined;

  constructor(context: ExecutorContext<LocalOptions>) {
    this.#context = context;
    this.#swarms = new LocalSwarms(context, () => this.#supervisor.call("freePort"));
    this.#nvidiaSmi = new NvidiaSmi(context.log, this.#closing.signal);
    this.files = new LocalWorkspaces(context, {
      start: (task) => this.#launch(task),
      workingDirOf: async (id) => (await this.#supervisor.call("surroundings", id))?.workingDir,
    });
  }

  get standbys(): Standbys | undefined {
    return this.#connection?.hasStandbys ? this.#standbys : undefined;
  }

  get #supervisor(): SupervisorConnection {
    if (!this.#connection) throw new Error("the local executor is not connected");
    return this.#connection;
  }

  async register(): Promise<void> {
    this.#connection ??= await reachSupervisor(this.#context.dataDir, this.#closing.signal);
  }

  async watch(report: (observation: Observation) => void): Promise<void> {
    const { cluster, options, dataDir, log } = this.#context;
    // The node is named after the cluster, since a laptop's host name changes with its network.
    const node = new AdjustedNode(await describeNode(cluster, options.capacity, log), dataDir);
    this.#closing.signal.throwIfAborted();
    this.#watch = { node, report };
    report({ type: "node", node: node.description });
    const passOn = await this.#swarms.watch(this.files.watch(report));
    await this.#supervisor.watch((observation) => {
      if ("wasStopped" in observation) this.#foundStopped.add(observation.taskId);
      passOn(observation);
    });
  }

  async prepare(tasks: readonly TaskLaunch[]): Promise<Preparation> {
    // The tasks of a group differ only in Muster's own variables.
    const checked = new Set<string>();
    for (const task of tasks) {
      // A folder of the task's own does not exist yet, and its program may be in there.
      if (checked.has(task.group) || hasOwnFolder(task)) continue;
      checked.add(task.group);
      const obstacle = await findObstacle(toLaunch(task, this.#context.options.maxLogBytes));
      if (obstacle) return { type: "refused", taskId: task.id, ...obstacle };
    }
    return { type: "ready", rendezvous: { host: LOOPBACK, port: await this.#supervisor.call("freePort") } };
  }

  async start(task: TaskLaunch): Promise<void> {
    return task.workspace ? this.files.expect(task) : this.#launch(task);
  }

  async #launch(task: TaskLaunch): Promise<void> {
    const { dataDir, options } = this.#context;
    const message = whyVolumesAreGone(dataDir, task);
    if (message)
      return this.#watch?.report({ type: "taskEnded", taskId: task.id, reason: "Refused", message, atMs: Date.now() });
    const launch = toLaunch(task, options.maxLogBytes, { volumes: await provideVolumes(dataDir, task) });
    await this.#supervisor.call("start", await this.#swarms.provide(task, launch));
  }

  /** The tasks are of one job, so what they inherit, which is most of an environment, is sent once. */
  async #standBy(tasks: readonly TaskLaunch[]): Promise<void> {
    const { dataDir, options } = this.#context;
    const [first] = tasks;
    if (!first) return;
    const volumes = await provideVolumes(dataDir, first);
    const launches = tasks.map((task) => toLaunch(task, options.maxLogBytes, { inherited: {}, volumes }));
    await this.#supervisor.call("standBy", launches, inheritedBy(first));
  }

  hostSwarm(swarm: HostedSwarm): Promise<SwarmSite> {
    return this.#swarms.host(swarm);
  }

  async stop({ id, jobId }: TaskRef, gracePeriodMs: number): Promise<void> {
    this.#swarms.retire(id);
    await this.#supervisor.call("stop", { id, jobId }, gracePeriodMs);
  }

  async signal({ id }: TaskRef, signal: WarningSignal): Promise<boolean> {
    return this.#supervisor.call("warn", id, signal);
  }

  async silence({ id }: TaskRef): Promise<number> {
    return this.#supervisor.call("silence", id);
  }

  async measure(tasks: readonly TaskRef[]): Promise<ReadonlyMap<string, Reading>> {
    const ids = tasks.map(({ id }) => id);
    const { readings: measured, gpuHolders } = await this.#supervisor.call("measure", ids);
    const readings = new Map(measured);
    if (!gpuHolders.some(({ taskId }) => readings.has(taskId))) return readings;
    for (const [id, gpus] of gpuReadings(gpuHolders, await this.#nvidiaSmi.read())) {
      if (readings.has(id) && gpus.length > 0) readings.set(id, { ...readings.get(id), gpus });
    }
    return readings;
  }

  /** Describes a task from its environment, which only a running task has, and which says nothing of cpu and memory. */
  async describeTask({ id }: TaskRef): Promise<TaskDescription> {
    const { env = {} } = (await this.#supervisor.call("surroundings", id)) ?? {};
    const gpus = env.CUDA_VISIBLE_DEVICES ? env.CUDA_VISIBLE_DEVICES.split(",") : undefined;
    return {
      node: this.#context.cluster,
      gpus,
      resources: gpus && { gpu: `${gpus.length}` },
      rendezvous: env.MASTER_PORT ? { host: LOOPBACK, port: Number(env.MASTER_PORT) } : undefined,
      isMember: env.MUSTER_SWARM !== undefined,
      wasStopped: this.#foundStopped.has(id),
      volumesOf: ownerOfVolumes(env),
    };
  }

  forget(taskId: string): void {
    this.#swarms.forget(taskId);
    if (!this.#connection?.hasStandbys) return this.#connection?.tell("forget", taskId);
    if (this.#toForget.push(taskId) === 1) queueMicrotask(() => this.#sendForgotten());
    else if (this.#toForget.length === MOST_FORGOTTEN_AT_ONCE) this.#sendForgotten();
  }

  #sendForgotten(): void {
    if (this.#toForget.length > 0) this.#connection?.tell("forget", ...this.#toForget.splice(0));
  }

  async *logs(
    { id, jobId }: TaskRef,
    { follow, signal }: { readonly follow: boolean; readonly signal: AbortSignal },
  ): AsyncIterable<Output> {
    const { dataDir } = this.#context;
    const reader = new LogReader([heldSeries(dataDir, { id, jobId }), logSeries(logStem(dataDir, { id, jobId }))]);
    try {
      let progress: number | "ended" | undefined = follow ? 0 : "ended";
      while (progress !== undefined) {
        for await (const output of reader.readOn({ isLast: progress === "ended" })) {
          if (signal.aborted) return;
          yield output;
        }
        if (progress === "ended") return;
        progress = await unlessAborted(this.#supervisor.call("awaitOutput", { id, jobId }, progress), signal);
      }
    } catch (error) {
      throw new Error(`cannot read the log of ${id}: ${messageOf(error)}`, { cause: error });
    }
  }

  async exec(task: TaskRef, options: ExecOptions): Promise<number> {
    return execBeside(this.#supervisor, task, options);
  }

  forwardPort(_task: TaskRef, options: PortOptions): Promise<void> {
    return connectToPort(options);
  }

  async changeNode(name: string, change: NodeChange): Promise<void> {
    if (!this.#watch || this.#closing.signal.aborted) throw new Error("the local executor is not connected");
    const { node, report } = this.#watch;
    if (name !== node.description.name) throw new Error(`there is no node ${JSON.stringify(name)}`);
    node.change(change);
    report({ type: "node", node: node.description });
  }

  collect(jobId: string): Promise<void> {
    return removeVolumes(this.#context.dataDir, jobId);
  }

  async purge(jobId: string): Promise<void> {
    await this.#supervisor.call("purge", jobId);
    await this.#swarms.purge(jobId);
    await this.files.purge(jobId);
    await this.collect(jobId);
  }

  async purgeTask(task: TaskRef): Promise<void> {
    await removeSeries(logSeries(logStem(this.#context.dataDir, task)));
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("the local executor is closed"));
    this.#sendForgotten();
    await this.#connection?.close();
    await this.#swarms.close();
    await this.files.close();
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
