import type { Socket } from "node:net";
import type { Observation, Reading, TaskRef, WarningSignal } from "../contract.ts";
import type { TaskEnvironment } from "./exec/protocol.ts";

/** A supervisor outlives an upgrade of the server. Raise this when the two could no longer understand each other. */
export const PROTOCOL_VERSION = 1;

export interface Launch extends TaskRef {
  readonly command: readonly string[];
  readonly workingDir: string;
  readonly env: Record<string, string>;
  readonly memoryBytes?: number;
  readonly gracePeriodMs: number;
  readonly maxLogBytes: number;
}

export type TaskObservation = Extract<Observation, { readonly taskId: string }> & {
  /** This is set on the `taskStarted` that `watch` reports for a task that has been told to stop. */
  readonly wasStopped?: boolean;
};

/** A running task that has GPUs, and the processes by which nvidia-smi may know it. */
export interface GpuHolder {
  readonly taskId: string;
  readonly gpus: readonly string[];
  readonly pids: readonly number[];
}

export interface Measurements {
  readonly readings: readonly (readonly [taskId: string, reading: Reading])[];
  /** These include tasks that were not asked about, since they may share a GPU with one that was. */
  readonly gpuHolders: readonly GpuHolder[];
}

/** What a server may ask of its supervisor. */
export interface Operations {
  /** Reports every task that is not forgotten, and from then on each change. */
  watch(): void;
  start(launch: Launch): Promise<void>;
  /** `standBy` and `recall` implement the contract's `Standbys`. Each launch's `env` adds to `inherited`. */
  standBy(launches: readonly Launch[], inherited: Launch["env"]): void;
  recall(jobId: string): void;
  stop(task: TaskRef, gracePeriodMs: number): Promise<void>;
  /** `warn`, `silence` and `measure` implement the contract's `signal`, `silence` and `measure`. */
  warn(taskId: string, signal: WarningSignal): Promise<boolean>;
  silence(taskId: string): Promise<number>;
  measure(taskIds: readonly string[]): Promise<Measurements>;
  /** A supervisor that has no standbys takes only one id. */
  forget(...taskIds: string[]): void;
  purge(jobId: string): Promise<void>;
  freePort(): Promise<number>;
  /** Answers with the log's size when it has grown past `size` or after a while, or when the task has ended. */
  awaitOutput(task: TaskRef, size: number): Promise<number | "ended">;
  /** `renewHold`, `outputTaken` and `releaseHold` implement the contract's `OutputHolds`. */
  renewHold(jobId: string): void;
  outputTaken(task: TaskRef, offset: number): void;
  releaseHold(jobId: string): void;
  /** Returns the task's directory and variables, or undefined unless its main process runs. */
  surroundings(taskId: string): TaskEnvironment | undefined;
  /** Answers once the task's main process does not run. */
  awaitExit(taskId: string): Promise<void>;
}

export interface SupervisorRequest {
  /** The number of the call. It is absent when no answer is wanted. */
  readonly call?: number;
  readonly operation: keyof Operations;
  readonly args: readonly unknown[];
}

export type SupervisorMessage =
  /** The hello always comes first, and every version can read it. */
  | { readonly type: "hello"; readonly version: number; readonly pid: number; readonly hasStandbys?: boolean }
  /** Reports that are to be passed on in one tick. They come only while there are standbys. */
  | { readonly type: "reports"; readonly reports: readonly TaskObservation[] }
  | { readonly type: "answer"; readonly call: number; readonly value?: unknown; readonly error?: string }
  | TaskObservation;

const unsent = new WeakMap<Socket, string>();

/** Writes one line of JSON. The lines of one tick share a write. */
export function send(socket: Socket, message: SupervisorRequest | SupervisorMessage): void {
  const before = unsent.get(socket);
  if (before === undefined) process.nextTick(sendNow, socket);
  unsent.set(socket, `${before ?? ""}${JSON.stringify(message)}\n`);
}

export function sendNow(socket: Socket): void {
  const lines = unsent.get(socket);
  unsent.delete(socket);
  if (lines && socket.writable) socket.write(lines);
}

export function receive<T extends SupervisorRequest | SupervisorMessage>(
  socket: Socket,
  handle: (message: T) => void,
): void {
  let unfinished = "";
  socket.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const message = parseLine<T>(line);
      if (!message) return void socket.destroy(new Error("a message could not be read"));
      handle(message);
    }
  });
}

/** Drops the parser's own error, which quotes the text, and the text may hold secrets. */
export function parseLine<T>(line: string): T | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
