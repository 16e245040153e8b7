import { constants } from "node:os";

export interface Process {
  readonly pid: number;
  readonly parent: number;
  /** The process's session, or its process group where the system does not tell sessions. */
  readonly session: number;
  /**
   * When the process started, in the table's own unit. With the pid it names one process for as long as the system is
   * up.
   */
  readonly birth: number;
  /** A value that changes when the process execs, uses CPU time or changes in size. */
  readonly stamp: string;
}

export interface ProcessUsage {
  readonly ownSeconds: number;
  /** The CPU time of the descendants that the process has reaped, or 0 where the system does not tell. */
  readonly childrenSeconds: number;
  /**
   * Private and shared memory, with a page counted in full for each process that shares it. Pages of files are left
   * out, since the system takes those back when it needs them.
   */
  readonly residentBytes: number;
  readonly fileBytes: number;
  /** The most that the process has held, with pages of files. */
  readonly peakBytes: number;
}

/** What decides whether a process is sent a warning. */
export interface SignalHandling {
  readonly executable: string;
  /** The name that the process has given itself, or else the start of its executable's. */
  readonly title: string;
  /** This and `ignored` are sets for `hasSignal`. */
  readonly caught: number;
  readonly ignored: number;
  /** True if standard input is what a script gives to a command that it starts with `&`. */
  readonly hasInputOfJob: boolean;
}

export function hasSignal(set: number, name: NodeJS.Signals): boolean {
  return (set & (1 << (constants.signals[name] - 1))) !== 0;
}

/** What decides how a process is asked to end. */
export interface Profile {
  readonly argv: readonly string[];
  readonly onTerm: "dies" | "handles" | "ignores";
  /** True if a script started the process with `&`, which makes it ignore SIGQUIT. */
  readonly isBackground: boolean;
  /** The process's standard input, if that is a pipe. */
  readonly input?: string;
  /** The process's standard output and error, where they are pipes. */
  readonly outputs: readonly string[];
}

/** What the system tells about its processes. */
export interface ProcessTable {
  /** Identifies the current boot, since pids and start times from one boot mean nothing in another. */
  readonly boot: string;
  /** The live processes. Given tasks' leaders that started a moment ago, it may leave out what cannot be theirs. */
  list(youngLeaders?: readonly number[]): Process[];
  /** The live processes, a few at a time, so that other work can be done in between. */
  listInSteps(): Iterable<Process[]>;
  /** The pid that the system gave out last, if it gives them out in order and tells. */
  lastPid(): number | undefined;
  /** Returns the start time of a child that was started a moment ago, and has not been reaped. */
  birthOf(pid: number): number;
  isAlive(pid: number, birth: number): boolean;
  /** Returns the state of a process that was listed. It may have ended and not been reaped. */
  stateOf(listed: Process): "running" | "paused" | "ended";
  profileOf(pid: number): Profile;
  handlingOf(pid: number): SignalHandling;
  /** Whether a process with no handler takes the signal all the same, as with sigwait or signalfd. */
  awaitsSignal(pid: number, name: NodeJS.Signals): boolean;
  /** Returns the text of the file that a shell runs, where the system tells. */
  scriptOf(pid: number): Promise<string>;
  /** Returns a variable that the process started with, where the system tells. */
  variableOf(pid: number, name: string): string | undefined;
  /**
   * Returns the marks in a process's environment and limits, and the names of its output pipes. It returns undefined
   * while the process is in the midst of an exec or an exit.
   */
  cluesOf(pid: number): string[] | undefined;
  /** Returns what still identifies a child that has ended and is not reaped yet. */
  remainsOf(pid: number): { readonly session?: number; readonly clue?: string };
  /** Measures a process quickly, or returns undefined if it has ended. */
  usageOf(listed: Process): ProcessUsage | undefined;
  /** Measures memory slowly, and divides a shared page among its users. */
  proportionalBytes(listed: Process): Promise<number>;
  /** Whether the system's account of a child's peak of memory may be no more than what it had from this process. */
  mayBeInherited(peakBytes: number): boolean;
}
