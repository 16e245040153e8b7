import type { BlobStore } from "../blobs/blob-store.ts";
import type { Capability } from "../model/capabilities.ts";
import type { ExecStreams, PortStreams } from "../model/exec.ts";
import type { GapCause } from "../model/log-gaps.ts";
import type { WarningSignal } from "../model/warning.ts";
import type { Logger } from "../runtime/logger.ts";
import type { GpuReading, Reading, Totals } from "./measuring.ts";
import type { NodeDescription, Observation, TaskEnd } from "./observations.ts";
import type { TaskFiles, Workspace } from "./task-files.ts";

export type { FileEntries, FileEntry } from "../model/files.ts";
export type { GpuReading, NodeDescription, Observation, Reading, TaskEnd, TaskFiles, Totals, WarningSignal, Workspace };

/** A way to run tasks. Each Cluster that names the kind gets an executor of its own. */
export interface ExecutorKind<Options = unknown> {
  /** The name that a Cluster gives in `spec.executor`. */
  readonly name: string;
  readonly capabilities: readonly Capability[];
  /** Options whose values are never shown again. */
  readonly secretOptions?: readonly string[];
  /** Checks a Cluster's `spec.options`, and throws an error that names what is wrong. */
  parseOptions(options: Readonly<Record<string, unknown>>): Options;
  /** Makes an executor, and does no I/O. Muster makes a new one each time it connects to the cluster. */
  create(context: ExecutorContext<Options>): Executor;
}

export interface ExecutorContext<Options = unknown> {
  readonly cluster: string;
  readonly options: Options;
  /** A private folder for this cluster, the same after a restart. It may not exist yet. */
  readonly dataDir: string;
  /** @internal */
  readonly blobs: BlobStore;
  /** An id that all clusters of one database share. It tells this Muster's work from another's. */
  readonly installation: string;
  /** A number that rises each time that a server takes the database over. */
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
  /** Returns a gang's addresses, if the executor knows them before `prepare`. It does no I/O. */
  rendezvous?(group: GroupSpec): Rendezvous;
  /**
   * Readies a whole gang and starts none of it. Throwing releases the gang's allocation, and the job tries again later.
   * Unless there is `rendezvous`, the tasks' `env` does not have the gang's addresses yet.
   */
  prepare?(tasks: readonly TaskLaunch[]): Promise<Preparation>;
  /** Starts the task unless it was started before. A task that cannot start is reported as ended; throw to be retried. */
  start(task: TaskLaunch): Promise<void>;
  /** @internal */
  readonly standbys?: Standbys;
  /**
   * Asks the task to end, and ends it by force after the grace period. A task that never started is reported as ended.
   */
  stop(task: TaskRef, gracePeriodMs: number): Promise<void>;
  /**
   * Sends a signal to the programs of a running task that handle it, with the `signals` capability, and says whether
   * there were any. No process is harmed by a signal that it does not expect. The call is repeated only if it throws.
   */
  signal?(task: TaskRef, signal: WarningSignal): Promise<boolean>;
  /**
   * Says for how many milliseconds a running task has printed nothing, with the `silence` capability. Time in which its
   * output was held up does not count. If that cannot be told, it throws.
   */
  silence?(task: TaskRef): Promise<number>;
  /**
   * Measures running tasks, and returns a reading for the id of each that could be measured. It is called every few
   * seconds with all of the cluster's tasks, and never twice at once.
   */
  measure?(tasks: readonly TaskRef[]): Promise<ReadonlyMap<string, Reading>>;
  /**
   * Describes a task that `watch` has reported, after the database has been restored from a backup. A task that the
   * backup lacks is adopted if this returns a description, and is stopped otherwise.
   */
  describeTask?(task: TaskRef): Promise<TaskDescription | undefined>;
  /** Tells the executor that the task's end is stored and need not be reported again. The task's log stays. */
  forget?(taskId: string): void;
  /**
   * Yields a task's output, with the `logs` capability. `follow` waits for a task that is about to start, and reads
   * until it has ended.
   */
  logs?(task: TaskRef, options: LogOptions): AsyncIterable<Output>;
  /**
   * An executor that drops parts of logs should provide this. Without it, an attached `muster run` that falls behind
   * has gaps.
   */
  readonly holds?: OutputHolds;
  /**
   * Runs a command in a running task, with the `exec` capability. It returns the exit code once all output has been
   * taken. A program that cannot be started says so in its output, with a shell's 126 or 127. The call is never
   * repeated, and may overlap other calls about the task.
   */
  exec?(task: TaskRef, options: ExecOptions): Promise<number>;
  /**
   * Carries one TCP connection to a port of a running task, with the `portForward` capability. It resolves when the task
   * has closed the connection. Like `exec`, it is never repeated and may overlap other calls.
   */
  forwardPort?(task: TaskRef, options: PortOptions): Promise<void>;
  /** Present with the `files` capability. */
  readonly files?: TaskFiles;
  /**
   * With the `swarms` capability, this gives a swarm's members their addresses, and makes its service match `ports`. It
   * is called before any member starts, after each change of size or ports, and on each new connection. `purge` undoes
   * it.
   */
  hostSwarm?(swarm: HostedSwarm): Promise<SwarmSite>;
  /** Removes the pods and volumes of a job whose `ttl` has passed since its end, and keeps its logs. */
  collect?(jobId: string): Promise<void>;
  /** Changes a node, with the `nodeChanges` capability. It resolves once the changed node has been reported. */
  changeNode?(name: string, change: NodeChange): Promise<void>;
  /** Removes all that is left of a job that was deleted. */
  purge?(jobId: string): Promise<void>;
  /** Removes the log of a live swarm's task that ended longer ago than history is kept. */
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
  /** True if the task is a swarm's member. */
  readonly isMember?: boolean;
  /** True if the task has been told to stop, whether or not it has ended. */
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
  /** Each task's request, in thousandths: one cpu is 1000n, and so is one byte of memory. */
  readonly resources: ReadonlyMap<string, bigint>;
  readonly nodeSelector?: Readonly<Record<string, string>>;
  readonly image?: string;
  readonly command?: readonly string[];
  readonly workingDir?: string;
  readonly gracePeriodMs: number;
  /** The namespace that the job's queue had at submission. If it is absent, the cluster's namespace applies. */
  readonly namespace?: string;
  /** Variables whose values are the cluster's secrets. They need the `secrets` capability. */
  readonly secretEnv?: Readonly<Record<string, { readonly secret: string; readonly key: string }>>;
  /** Volumes need the `volumes` or `claims` capability. */
  readonly volumes?: readonly Volume[];
  /**
   * The earlier job whose volumes a retry reuses. No volume is made for this job, `collect` is called with that job's
   * id to remove them, and if one is missing the task is Refused.
   */
  readonly volumesOf?: string;
  /** True if the job may come to have more tasks than `jobSize`. */
  readonly mayGrow?: boolean;
  /**
   * Present if the tasks are a swarm's members, which needs the `swarms` capability. Each member must be reported as
   * `taskReady`.
   */
  readonly swarm?: {
    readonly name: string;
    /** A value that differs between the templates of one swarm. */
    readonly revision: string;
    readonly ports: readonly Port[];
    /** The readiness probe. Without one, a member is ready once it has started. */
    readonly ready?: Probe;
  };
  /** True if other groups wait for this one's tasks to be ready. See `taskReady`. */
  readonly isAwaited?: boolean;
  /** Present if the job's tasks log in to each other. It needs the `ssh` capability. */
  readonly ssh?: SshAccess;
  /** Present if the job has files, inputs or outputs, which need the `files` capability. */
  readonly workspace?: Workspace;
  /** A pod template needs the `podTemplates` capability. */
  readonly podTemplate?: Readonly<Record<string, unknown>>;
}

/** All of a job's tasks get one key pair, which is made for the job, and settings that let `ssh` reach each of them. */
export interface SshAccess {
  /** The folder for `id_rsa`, `id_rsa.pub`, `authorized_keys` and `config`. */
  readonly path: string;
  readonly port: number;
  /** The names of all the job's groups. */
  readonly groups: readonly string[];
}

/**
 * A volume is either made for the job (`name` and `size`), or is a `claim` that exists. A task finds the first kind's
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
  /** Present if the task's gang has a rendezvous. */
  readonly rendezvous?: Rendezvous;
  /** Present if the task is a swarm's member. */
  readonly member?: {
    readonly address: string;
    /** The executor gives this to the task as a JSON file, whose path is in MUSTER_ASSIGNMENT. It may be megabytes. */
    readonly assignment: object;
    /**
     * True if the task must reach the server: by MUSTER_SERVER_URL, or on the server's own machine by
     * MUSTER_SERVER_URL_FILE.
     */
    readonly isLive: boolean;
    readonly urlFile?: string;
  };
  /** The submitter's directory and environment. Only tasks that run on the server's own machine have them. */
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
  /** How many failed checks in a row make a ready member not ready. */
  readonly failures: number;
}

export interface HostedSwarm {
  readonly jobId: string;
  readonly name: string;
  readonly namespace?: string;
  /** How many addresses the swarm needs. */
  readonly size: number;
  readonly ports: readonly Port[];
}

export interface SwarmSite {
  /** The members' addresses, by index. An index must get the same address every time. */
  readonly addresses: readonly string[];
  /** The host at which the ports lead to ready members. */
  readonly service?: string;
  /** Why there is no service. Members start all the same, and `hostSwarm` is called again. */
  readonly problem?: string;
}

/**
 * Lets a cluster of one node start an array's next task the moment that one ends, without waiting for the server. No
 * standby outlasts the connection on which it was added.
 * @internal
 */
export interface Standbys {
  /**
   * Adds tasks of one job to its line. Whenever a task of that job exits with 0 and was not told to stop, the first in
   * the line may start in its place. That start and then that end are reported in one tick. After any other end the line
   * stands still. `start` and `stop` take a task out of the line.
   */
  add(tasks: readonly TaskLaunch[]): Promise<void>;
  /** Empties the job's line, and resolves once every task that has started from it has been reported. */
  recall(jobId: string): Promise<void>;
}

/** Keeps all of a job's output, for `logs` to yield, until its attached reader has taken it. Tasks may be made to wait. */
export interface OutputHolds {
  /**
   * Starts or extends the keeping of a job's output. It is called before the job's first task starts, and then every 15
   * s. The output is released 90 s after the last call.
   */
  renew(jobId: string): void;
  /**
   * Says that the reader has the task's output up to this offset. The task may be another cluster's, or none at all.
   */
  taken(task: TaskRef, offset: number): void;
  /** Releases the job's output, because its reader has gone. */
  release(jobId: string): void;
}

export interface LogOptions {
  readonly follow: boolean;
  /** The task is known to have started, so if there is no trace of it, its log has been lost. */
  readonly hasStarted?: boolean;
  /** The container to read, with the `images` capability. The default is the main container. */
  readonly container?: string;
  readonly signal: AbortSignal;
}

export interface ExecOptions extends ExecStreams {
  readonly command: readonly string[];
  /** The container to enter, with the `images` capability. The default is the main container. */
  readonly container?: string;
  /** Aborts when nobody is listening any more. The call then rejects, and the command is ended if it can be. */
  readonly signal: AbortSignal;
}

export interface PortOptions extends PortStreams {
  readonly port: number;
  /** Aborts when the other end has gone. */
  readonly signal: AbortSignal;
}

export interface NodeChange {
  /** Null removes a label. */
  readonly labels?: Readonly<Record<string, string | null>>;
  /** Whether the node takes no new work. Nothing is evicted. */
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

/** A piece of a task's standard output and error. `offset` counts from its first byte, dropped ones too. */
export interface Output {
  readonly offset: number;
  /** The data may be empty, to show a gap that nothing follows. */
  readonly data: Uint8Array;
  /** Why the output between the last piece and this one is missing. */
  readonly gap?: GapCause;
}
