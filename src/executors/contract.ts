import type { Capability } from "../model/capabilities.ts";
import type { Logger } from "../runtime/logger.ts";

/** A way to run tasks. Each Cluster that names the kind gets an executor of its own. */
export interface ExecutorKind<Options = unknown> {
  /** What a Cluster's `spec.executor` says. */
  readonly name: string;
  readonly capabilities: readonly Capability[];
  /** Checks a Cluster's `spec.options`, and throws an error that names what is wrong. */
  parseOptions(options: Readonly<Record<string, unknown>>): Options;
  /** Does no I/O. Muster makes a new executor each time it connects to the cluster. */
  create(context: ExecutorContext<Options>): Executor;
}

export interface ExecutorContext<Options = unknown> {
  readonly cluster: string;
  readonly options: Options;
  /** A private folder for this cluster, the same after a restart. It may not exist yet. */
  readonly dataDir: string;
  readonly log: Logger;
}

/**
 * Every action is stored before it is asked for, and asked for again after an error or a restart. So each must be
 * safe to repeat: a task's id names one run, for good. Calls about one task never overlap.
 */
export interface Executor {
  /** Connects, and checks permissions. */
  register(): Promise<void>;
  /**
   * Reports every node, and every task that has not been forgotten, and resolves. It then goes on reporting changes
   * until `close`. Reporting something twice does no harm.
   */
  watch(report: (observation: Observation) => void): Promise<void>;
  /**
   * Readies a whole gang and starts none of it. Throwing gives the room back, and the job tries again later.
   * The tasks' `env` does not have the rendezvous yet.
   */
  prepare?(tasks: readonly TaskLaunch[]): Promise<Preparation>;
  /** Starts the task unless it was started before. A task that cannot start is reported as ended; throw to be retried. */
  start(task: TaskLaunch): Promise<void>;
  /** Asks the task to end, and ends it by force after the grace period. One that never started is reported as ended. */
  stop(task: TaskRef, gracePeriodMs: number): Promise<void>;
  /** The task's end is stored, so it need not be reported again. Its log stays. */
  forget?(taskId: string): void;
  /** With the `logs` capability. `follow` waits for a task that is about to start, and reads until it has ended. */
  logs?(task: TaskRef, options: { readonly follow: boolean; readonly signal: AbortSignal }): AsyncIterable<Output>;
  /** The job was deleted: removes all that is left of it. */
  purge?(jobId: string): Promise<void>;
  /** Stops reporting and lets go of connections, at any stage. Tasks go on running. */
  close(): Promise<void>;
}

export interface TaskRef {
  /** `JOB-GROUP-INDEX-ATTEMPT`: at most 63 lower-case letters, digits and dashes. */
  readonly id: string;
  readonly jobId: string;
}

export interface TaskLaunch extends TaskRef {
  readonly group: string;
  readonly index: number;
  readonly attempt: number;
  readonly node: string;
  /** The ids of the node's GPUs that are this task's. */
  readonly gpus: readonly string[];
  /** In thousandths: one cpu is 1000n, and so is one byte of memory. */
  readonly resources: ReadonlyMap<string, bigint>;
  readonly image?: string;
  readonly command?: readonly string[];
  /** The group's variables, and Muster's own. */
  readonly env: Readonly<Record<string, string>>;
  readonly workingDir?: string;
  readonly gracePeriodMs: number;
  /** The submitter's directory and environment. Only for tasks that run on the server's own machine. */
  readonly caller?: { readonly workingDir: string; readonly env: Readonly<Record<string, string>> };
}

export type Preparation =
  | { readonly type: "ready"; readonly rendezvous?: Rendezvous }
  /** The task can never run here, so its job fails. */
  | { readonly type: "refused"; readonly taskId: string; readonly message: string; readonly exitCode?: number };

/** How a gang's tasks find each other. Muster stores it, and makes MASTER_ADDR and the like from it. */
export interface Rendezvous {
  /** Each task's host name, in which `{task}` stands for its `GROUP-INDEX`. */
  readonly host: string;
  readonly port: number;
}

export interface NodeDescription {
  readonly name: string;
  /** Quantities, such as `{cpu: "8", memory: "32Gi"}`. GPUs are counted from `gpus`. */
  readonly capacity: Readonly<Record<string, string | number>>;
  readonly gpus?: readonly { readonly id: string; readonly model?: string }[];
  readonly labels?: Readonly<Record<string, string>>;
  /** Why it takes no new work, if it does not. */
  readonly unschedulable?: string;
}

export interface TaskEnd {
  /** 128 plus the signal's number, if a signal ended it. */
  readonly exitCode?: number;
  /**
   * Absent when the exit code says it all. Lost: it vanished, or never ran. Evicted: its node was taken away, which
   * spends no retry. Refused: it can never start here, so its job fails.
   */
  readonly reason?: "OOMKilled" | "Lost" | "Evicted" | "Refused";
  readonly message?: string;
}

export type Observation =
  | { readonly type: "node"; readonly node: NodeDescription }
  | { readonly type: "nodeGone"; readonly name: string }
  | { readonly type: "taskStarted"; readonly taskId: string; readonly atMs: number }
  | ({ readonly type: "taskEnded"; readonly taskId: string; readonly atMs: number } & TaskEnd)
  /** The executor can no longer tell what happens. Muster closes it and connects anew; tasks keep their room. */
  | { readonly type: "unreachable"; readonly message: string };

/** A piece of a task's standard output and error. `offset` counts from its first byte, dropped ones too. */
export interface Output {
  readonly offset: number;
  readonly data: Uint8Array;
}
