import type { Capability } from "../model/capabilities.ts";
import type { ExecStreams } from "../model/exec.ts";
import type { GapCause } from "../model/log-gaps.ts";
import type { Logger } from "../runtime/logger.ts";

/** A way to run tasks. Each Cluster that names the kind gets an executor of its own. */
export interface ExecutorKind<Options = unknown> {
  /** What a Cluster's `spec.executor` says. */
  readonly name: string;
  readonly capabilities: readonly Capability[];
  /** Options whose values are never shown again. */
  readonly secretOptions?: readonly string[];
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
  /** The same for all clusters of one database. It tells this Muster's work from another's. */
  readonly installation: string;
  /** Rises each time that a server takes the database over. */
  readonly epoch?: number;
  /** Whether this Muster has a Cluster of that name that it is not connected to just now. */
  readonly isDisconnected?: (cluster: string) => boolean;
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
  /** For an executor that knows a gang's addresses before `prepare`. It does no I/O. */
  rendezvous?(group: GroupSpec): Rendezvous;
  /**
   * Readies a whole gang and starts none of it. Throwing gives the room back, and the job tries again later.
   * Unless there is `rendezvous`, the tasks' `env` does not have the gang's addresses yet.
   */
  prepare?(tasks: readonly TaskLaunch[]): Promise<Preparation>;
  /** Starts the task unless it was started before. A task that cannot start is reported as ended; throw to be retried. */
  start(task: TaskLaunch): Promise<void>;
  /** Asks the task to end, and ends it by force after the grace period. One that never started is reported as ended. */
  stop(task: TaskRef, gracePeriodMs: number): Promise<void>;
  /**
   * Of a task that `watch` has reported, once the database has been restored from a backup. If the backup does not have
   * the task, it is adopted with an answer, and stopped without one.
   */
  describeTask?(task: TaskRef): Promise<TaskDescription | undefined>;
  /** The task's end is stored, so it need not be reported again. Its log stays. */
  forget?(taskId: string): void;
  /** With the `logs` capability. `follow` waits for a task that is about to start, and reads until it has ended. */
  logs?(task: TaskRef, options: LogOptions): AsyncIterable<Output>;
  /** For an executor that drops parts of logs. Without it, an attached `muster run` that falls behind has gaps. */
  readonly holds?: OutputHolds;
  /**
   * With the `exec` capability. Runs a command in a running task, and answers with its exit code once all of its output
   * has been taken. A program that cannot be started says so in its output, with a shell's 126 or 127. It is never asked
   * for again, and may overlap other calls about the task.
   */
  exec?(task: TaskRef, options: ExecOptions): Promise<number>;
  /**
   * With the `swarms` capability. Gives a swarm's members their addresses, and makes its service match `ports`. It is
   * called before any member starts, after each change of size or ports, and on each new connection. `purge` undoes it.
   */
  hostSwarm?(swarm: HostedSwarm): Promise<SwarmSite>;
  /** The job ended and its `ttl` has passed: removes its pods and volumes, and keeps its logs. */
  collect?(jobId: string): Promise<void>;
  /** With the `nodeChanges` capability. Resolves once the changed node has been reported. */
  changeNode?(name: string, change: NodeChange): Promise<void>;
  /** The job was deleted: removes all that is left of it. */
  purge?(jobId: string): Promise<void>;
  /** A swarm goes on, and this task of it ended longer ago than history is kept: removes its log. */
  purgeTask?(task: TaskRef): Promise<void>;
  /** Stops reporting and lets go of connections, at any stage. Tasks go on running. */
  close(): Promise<void>;
}

export interface TaskRef {
  /** `JOB-GROUP-INDEX-ATTEMPT`: at most 63 lower-case letters, digits and dashes. */
  readonly id: string;
  readonly jobId: string;
}

/** What a task was given when it started, as far as its cluster can still tell. */
export interface TaskDescription {
  readonly node: string;
  readonly gpus?: readonly string[];
  /** Quantities, such as `{cpu: "8", gpu: "2"}`. */
  readonly resources?: Readonly<Record<string, string>>;
  readonly rendezvous?: Rendezvous;
  /** It is a swarm's member. */
  readonly isMember?: boolean;
  /** It has been told to stop, whether or not it has ended. */
  readonly wasStopped?: boolean;
  readonly volumesOf?: string;
}

/** What all tasks of one group have in common. */
export interface GroupSpec {
  readonly jobId: string;
  readonly jobName: string;
  readonly group: string;
  /** How many tasks the whole job has. */
  readonly jobSize: number;
  /** In thousandths: one cpu is 1000n, and so is one byte of memory. */
  readonly resources: ReadonlyMap<string, bigint>;
  readonly nodeSelector?: Readonly<Record<string, string>>;
  readonly image?: string;
  readonly command?: readonly string[];
  readonly workingDir?: string;
  readonly gracePeriodMs: number;
  /** Its queue's, as of its submission. Absent means the cluster's. */
  readonly namespace?: string;
  /** Variables whose values are the cluster's secrets. With the `secrets` capability. */
  readonly secretEnv?: Readonly<Record<string, { readonly secret: string; readonly key: string }>>;
  /** With the `volumes` or `claims` capability. */
  readonly volumes?: readonly Volume[];
  /**
   * Of a retry: the earlier job whose volumes it goes on with. None is made for this job, `collect` is called with that
   * job's id to remove them, and if one is missing the task is Refused.
   */
  readonly volumesOf?: string;
  /** Its tasks may come to be more than `jobSize`. */
  readonly mayGrow?: boolean;
  /** With the `swarms` capability: its tasks are a swarm's members, and each must be reported as `taskReady`. */
  readonly swarm?: {
    readonly name: string;
    /** Differs between the templates of one swarm. */
    readonly revision: string;
    readonly ports: readonly Port[];
    /** With none, a member is ready once it has started. */
    readonly ready?: Probe;
  };
  /** With the `podTemplates` capability. */
  readonly podTemplate?: Readonly<Record<string, unknown>>;
}

/**
 * Either one that is made for the job (`name` and `size`), or a `claim` that exists. A task finds the first kind's
 * path in MUSTER_VOLUME_NAME, which is `mountPath` unless the executor changes it.
 */
export interface Volume {
  readonly name?: string;
  readonly size?: string;
  readonly storageClass?: string;
  readonly accessMode?: "ReadWriteOnce" | "ReadWriteMany";
  readonly claim?: string;
  readonly mountPath: string;
  readonly readOnly?: boolean;
}

export interface TaskLaunch extends TaskRef, GroupSpec {
  readonly index: number;
  readonly attempt: number;
  readonly node: string;
  /** The ids of the node's GPUs that are this task's. With the `gpuShares` capability, others may have one too. */
  readonly gpus: readonly string[];
  /** The group's variables, and Muster's own. */
  readonly env: Readonly<Record<string, string>>;
  /** Present if it is one of a gang that has one. */
  readonly rendezvous?: Rendezvous;
  /** Present if it is a swarm's member. */
  readonly member?: {
    readonly address: string;
    /** To be given to the task as a JSON file, whose path is in MUSTER_ASSIGNMENT. It may be megabytes. */
    readonly assignment: object;
    /** It must reach the server: by MUSTER_SERVER_URL, or on the server's own machine by MUSTER_SERVER_URL_FILE. */
    readonly isLive: boolean;
    readonly urlFile?: string;
  };
  /** The submitter's directory and environment. Only for tasks that run on the server's own machine. */
  readonly caller?: { readonly workingDir: string; readonly env: Readonly<Record<string, string>> };
}

export interface Port {
  readonly name?: string;
  readonly port: number;
}

export interface Probe {
  readonly check:
    | { readonly type: "http"; readonly port: number; readonly path: string }
    | { readonly type: "tcp"; readonly port: number }
    | { readonly type: "command"; readonly command: readonly string[] };
  readonly periodMs: number;
  readonly timeoutMs: number;
  /** How many in a row make a ready member not ready. */
  readonly failures: number;
}

export interface HostedSwarm {
  readonly jobId: string;
  readonly name: string;
  readonly namespace?: string;
  /** How many addresses it needs. */
  readonly size: number;
  readonly ports: readonly Port[];
}

export interface SwarmSite {
  /** By index. An index must get the same one every time. */
  readonly addresses: readonly string[];
  /** The host at which the ports lead to ready members. */
  readonly service?: string;
  /** Why there is no service. Members start all the same, and `hostSwarm` is called again. */
  readonly problem?: string;
}

/** Keeps all of a job's output, for `logs` to yield, until its attached reader has taken it. Tasks may be made to wait. */
export interface OutputHolds {
  /** It is called before the job's first task starts, and then every 15 s. A hold lapses 90 s after the last call. */
  renew(jobId: string): void;
  /** The reader has the task's output up to this offset. The task may be another cluster's, or none at all. */
  taken(task: TaskRef, offset: number): void;
  /** The reader has gone. */
  release(jobId: string): void;
}

export interface LogOptions {
  readonly follow: boolean;
  /** The task is known to have started, so if there is no trace of it, its log has been lost. */
  readonly hasStarted?: boolean;
  /** With the `images` capability; default: the main one. */
  readonly container?: string;
  readonly signal: AbortSignal;
}

export interface ExecOptions extends ExecStreams {
  readonly command: readonly string[];
  /** With the `images` capability; default: the main one. */
  readonly container?: string;
  /** Nobody is listening any more: the call rejects, and the command is ended if it can be. */
  readonly signal: AbortSignal;
}

export interface NodeChange {
  /** Null removes a label. */
  readonly labels?: Readonly<Record<string, string | null>>;
  /** Whether it takes no new work. Nothing is evicted. */
  readonly drained?: boolean;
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
   * spends no retry. Refused: it can never start here, so its job fails. Deferred: it cannot start just now and has left
   * nothing behind, so its room is given back and its job backs off, which spends no retry.
   */
  readonly reason?: "OOMKilled" | "Lost" | "Evicted" | "Refused" | "Deferred";
  readonly message?: string;
  /** The offset at which its output ended, if some could not be saved. A full disk may have no room to note that. */
  readonly logSize?: number;
  /** The cluster's own word for its state. */
  readonly rawStatus?: string;
}

export type Observation =
  | { readonly type: "node"; readonly node: NodeDescription }
  | { readonly type: "nodeGone"; readonly name: string }
  /** It is on its node and has not started. If it stays `stuck` for its job's `pendingTtl`, the job fails. */
  | {
      readonly type: "taskWaiting";
      readonly taskId: string;
      readonly reason: string;
      readonly message: string;
      readonly stuck: boolean;
      readonly rawStatus?: string;
    }
  | { readonly type: "taskStarted"; readonly taskId: string; readonly atMs: number; readonly rawStatus?: string }
  /** Of a swarm's member that has started. It is taken to be as it was last reported, also by an earlier connection. */
  | { readonly type: "taskReady"; readonly taskId: string; readonly isReady: boolean }
  | ({ readonly type: "taskEnded"; readonly taskId: string; readonly atMs: number } & TaskEnd)
  /** The executor can no longer tell what happens. Muster closes it and connects anew; tasks keep their room. */
  | { readonly type: "unreachable"; readonly message: string };

/** A piece of a task's standard output and error. `offset` counts from its first byte, dropped ones too. */
export interface Output {
  readonly offset: number;
  /** It may be empty, to show a gap that nothing follows. */
  readonly data: Uint8Array;
  /** Why the output between the last piece and this one is missing. */
  readonly gap?: GapCause;
}
